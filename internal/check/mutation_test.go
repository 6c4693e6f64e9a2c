package check_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/receiver"
)

// plant is what happens to one delivery under the promises of fullStyle.
type plant struct {
	check, name string
	tell        func(*story)
}

func hang(a *history.Attempt) {
	a.Fault, a.HungUp, a.Ended = receiver.Timeout, true, a.Arrived+2*sec
}

var bugs = []plant{
	{"accepts", "declines", func(s *story) { s.refuse(history.Declined, 429) }},
	{"accepts", "fails", func(s *story) { s.refuse(history.Unknown, 500) }},
	{"accepts", "fails before a kill", func(s *story) { s.refuse(history.Unknown, 500); s.kill(10*ms, sec) }},
	{"accepts", "fails long after it was back", func(s *story) { s.refuse(history.Unknown, 500); s.kill(-4*sec, -3*sec) }},

	{"no-loss", "never attempts", func(*story) {}},
	{"no-loss", "never attempts, across three kills", func(s *story) { s.kill(0, sec); s.kill(2*sec, 3*sec); s.kill(4*sec, 5*sec) }},
	{"no-loss", "never retries", func(s *story) { s.try(0, 503) }},
	{"no-loss", "forgets a retry in a kill", func(s *story) { s.tries(500, 0, 1100*ms, 3200*ms); s.kill(4*sec, 5*sec) }},
	{"no-loss", "takes a timeout for success", func(s *story) { hang(s.try(0, 0)) }},
	{"no-loss", "loses an unknown event that it had begun on", func(s *story) { s.refuse(history.Unknown, 0); s.kill(0, sec); s.try(0, 500) }},
	{"no-loss", "takes up an early dead letter, then forgets it", func(s *story) { s.letter(0); s.try(sec, 500) }},
	{"no-loss", "loses what a refusal did not end", func(s *story) { a := s.try(0, 400); a.Ended += 3 * sec; s.try(5*sec, 500) }},

	{"no-phantom", "delivers what it declined", func(s *story) { s.refuse(history.Declined, 429); s.kill(0, sec); s.try(2*sec, 200) }},
	{"no-phantom", "delivers to a stranger too", func(s *story) { s.try(0, 200); s.try(0, 200).Endpoint = (s.endpoint + 1) % 5 }},

	{"payload-intact", "changes it", func(s *story) { s.try(0, 200).Payload = history.Wrong; s.kill(0, sec) }},
	{"payload-intact", "retries with an empty body", func(s *story) { s.try(0, 500); s.try(2*sec, 200).Payload = history.Missing }},

	{"signature-valid", "signs wrongly", func(s *story) { s.try(0, 200).Signature = history.Wrong; s.kill(0, sec) }},
	{"signature-valid", "does not sign a retry", func(s *story) { s.try(0, 500); s.try(2*sec, 200).Signature = history.Missing }},
	{"signature-valid", "keeps its first timestamp", func(s *story) {
		signed := s.try(0, 500).Signed
		s.try(1100*ms, 500).Signed, s.try(3200*ms, 200).Signed = signed, signed
		s.stop(sec, 2*sec)
	}},
	{"signature-valid", "keeps its timestamp through a timeout", func(s *story) {
		first := s.try(0, 0)
		hang(first)
		s.try(3100*ms, 200).Signed = first.Signed
	}},

	{"stable-id", "changes it in a kill", func(s *story) { s.try(0, 500); s.kill(0, sec); s.try(2*sec, 200).ID = "other" }},
	{"stable-id", "sends none", func(s *story) { s.try(0, 200).ID = "" }},
	{"stable-id", "uses an earlier event's", func(s *story) { s.try(0, 200).ID = eventID(s.event - 5) }},

	{"success-is-final", "repeats", func(s *story) { s.tries(200, 0, 3*sec) }},
	{"success-is-final", "repeats twice for one kill", func(s *story) { s.tries(200, 0, 1500*ms, 2500*ms); s.kill(0, sec) }},
	{"success-is-final", "repeats while another replica is down", func(s *story) { s.tries(200, 0, sec, 2*sec); s.kill(-sec, 5*sec) }},
	{"success-is-final", "repeats twice for one duplicate", func(s *story) { s.tries(200, 0, 10*ms, 20*ms); s.chaos(history.Queue, "duplicate", 0, sec) }},
	{"success-is-final", "repeats after SIGTERM", func(s *story) { s.tries(200, 0, 2*sec); s.stop(0, sec) }},
	{"success-is-final", "repeats after a much later kill", func(s *story) { s.tries(200, 0, 5*sec); s.kill(3*sec, 4*sec) }},
	{"success-is-final", "repeats before a kill", func(s *story) { s.tries(200, 0, 100*ms); s.kill(200*ms, sec) }},
	{"success-is-final", "repeats an event published after a kill", func(s *story) { s.tries(200, 0, sec); s.kill(-sec, -ms) }},
	{"success-is-final", "goes on repeating after deletes work again", func(s *story) {
		s.tries(200, 0, 2*sec, 4*sec)
		s.chaos(history.Queue, "drop-deletes", 0, sec)
	}},
	{"success-is-final", "repeats in a fault that touched nothing", func(s *story) {
		s.tries(200, 0, sec)
		s.chaos(history.Queue, "drop-deletes", 0, sec).Affected = 0
	}},
	{"success-is-final", "repeats after a short stall", func(s *story) { s.tries(200, 0, 3*sec); s.stall(100*ms, 300*ms) }},
	{"success-is-final", "overlaps", func(s *story) { s.try(0, 200).Ended += 500 * ms; s.try(200*ms, 200) }},
	{"success-is-final", "has a lease a little shorter than its timeout", func(s *story) { s.try(0, 200).Ended += 1800 * ms; s.try(1200*ms, 200) }},

	{"permanent-is-final", "retries", func(s *story) { s.tries(400, 0, 2*sec) }},
	{"permanent-is-final", "retries until it works", func(s *story) { s.try(0, 400); s.try(2*sec, 200); s.stop(0, sec) }},
	{"permanent-is-final", "retries twice for one kill", func(s *story) { s.tries(400, 0, 1500*ms, 3*sec); s.kill(0, sec) }},
	{"permanent-is-final", "retries after a much later kill", func(s *story) { s.tries(400, 0, 5*sec); s.kill(3*sec, 4*sec) }},

	{"attempt-limit", "tries once more", func(s *story) { s.exhaust(); s.try(8*sec, 200) }},
	{"attempt-limit", "starts over after SIGTERM", func(s *story) { s.exhaust(); s.try(8*sec, 200); s.stop(5300*ms, 6*sec) }},
	{"attempt-limit", "tries twice more for one kill", func(s *story) { s.exhaust(); s.try(8*sec, 500); s.try(11*sec, 200); s.kill(sec, 9*sec) }},
	{"attempt-limit", "starts over after a much later kill", func(s *story) { s.exhaust(); s.try(11*sec, 200); s.kill(9*sec, 10*sec) }},

	{"backoff", "retries early", func(s *story) { s.try(0, 500); s.try(900*ms, 200) }},
	{"backoff", "does not lengthen its waits", func(s *story) { s.tries(500, 0, 1100*ms); s.try(2200*ms, 200) }},
	{"backoff", "retries at once after a timeout", func(s *story) { hang(s.try(0, 0)); s.try(2*sec+ms, 200) }},
	{"backoff", "retries at once after a reset", func(s *story) { s.try(0, 0).Fault = receiver.Reset; s.try(2*ms, 200) }},
	{"backoff", "retries early after SIGTERM", func(s *story) { s.try(0, 500); s.stop(0, 200*ms); s.try(300*ms, 200) }},
	{"backoff", "retries early twice for one kill", func(s *story) { s.tries(500, 0, 300*ms); s.try(600*ms, 200); s.kill(0, 200*ms) }},

	{"retry-after", "ignores it", func(s *story) { s.try(0, 429).RetryAfter = 3 * sec; s.try(1100*ms, 200) }},
	{"retry-after", "forgets it in SIGTERM", func(s *story) { s.try(0, 503).RetryAfter = 3 * sec; s.stop(0, sec); s.try(2*sec, 200) }},
	{"retry-after", "ignores it twice for one kill", func(s *story) {
		s.try(0, 429).RetryAfter, s.try(1100*ms, 429).RetryAfter = 9*sec, 9*sec
		s.try(3200*ms, 200)
		s.kill(0, sec)
	}},

	{"no-redirect", "follows", func(s *story) {
		s.try(0, 307).Fault = receiver.Redirect
		s.try(2*ms, 200).Followed = true
		s.kill(0, sec)
	}},

	{"dlq-correct", "drops what is exhausted", func(s *story) { s.exhaust(); s.kill(5300*ms, 6*sec) }},
	{"dlq-correct", "gives up one early", func(s *story) { s.tries(500, 0, 1100*ms, 3200*ms); s.letter(4 * sec); s.stop(sec, 2*sec) }},
	{"dlq-correct", "gives up two early for one kill", func(s *story) { s.tries(500, 0, 1100*ms); s.letter(4 * sec); s.kill(2*sec, 3*sec) }},
	{"dlq-correct", "gives up early before a kill", func(s *story) { s.tries(500, 0, 1100*ms, 3200*ms); s.letter(4 * sec); s.kill(5*sec, 6*sec) }},
	{"dlq-correct", "gives up without trying", func(s *story) { s.letter(4 * sec); s.kill(0, sec) }},
	{"dlq-correct", "files a success", func(s *story) { s.try(0, 200); s.letter(4 * sec); s.kill(3*sec, 3500*ms) }},

	{"status-agrees", "says dead of a success", func(s *story) { s.try(0, 200); s.says(history.ClaimsDead); s.kill(3*sec, 4*sec) }},
	{"status-agrees", "never records a success", func(s *story) { s.try(0, 200); s.says(history.ClaimsOpen); s.kill(0, sec) }},
	{"status-agrees", "says delivered of a refusal", func(s *story) { s.try(0, 400); s.says(history.ClaimsDelivered); s.kill(0, sec) }},
	{"status-agrees", "never records giving up", func(s *story) { s.exhaust(); s.letter(6 * sec); s.says(history.ClaimsOpen) }},

	{"well-formed", "sends no Content-Type", func(s *story) { s.try(0, 200).Form = history.NoContentType; s.kill(0, sec) }},
	{"well-formed", "drops the query on a retry", func(s *story) { s.try(0, 500); s.try(2*sec, 200).Form = history.ChangedURL }},

	{"timeout", "waits three times as long", func(s *story) { a := s.try(0, 0); hang(a); a.Ended += 4 * sec; s.try(8*sec, 200) }},
	{"timeout", "waits out a slow answer", func(s *story) { s.try(0, 200).Ended += 8 * sec }},

	{"no-leak", "goes on without closing a request that timed out", func(s *story) {
		a := s.try(0, 0)
		a.Fault, a.Ended = receiver.Timeout, a.Arrived+30*sec
		s.try(3100*ms, 200).Number = 2
	}},
	{"no-leak", "never closes an endless answer", func(s *story) { a := s.try(0, 200); a.Fault, a.Ended = receiver.Drip, a.Arrived+30*sec }},
}

// alibis look like bugs, but a correct sender can produce them.
var alibis = []plant{
	{"accepts", "fails while killed", func(s *story) { s.refuse(history.Declined, 0); s.kill(-sec, sec) }},
	{"accepts", "fails while it restarts", func(s *story) { s.refuse(history.Declined, 0); s.stop(-sec, sec) }},
	{"accepts", "times out in a stall", func(s *story) { s.refuse(history.Unknown, 0); s.published.Answered += 3 * sec; s.stall(0, 3*sec) }},
	{"success-is-final", "repeats once for a kill", func(s *story) { s.tries(200, 0, 2*sec); s.kill(500*ms, sec) }},
	{"success-is-final", "repeats for each dropped delete", func(s *story) {
		s.tries(200, 0, sec, 2*sec, 3*sec)
		s.chaos(history.Queue, "drop-deletes", 0, 2500*ms)
	}},
	{"permanent-is-final", "keeps a refusal that a stray attempt followed", func(s *story) {
		s.try(0, 400)
		s.try(5*ms, 500)
		s.chaos(history.Queue, "duplicate", 0, sec)
	}},
	{"attempt-limit", "did not count an attempt in a kill", func(s *story) { s.exhaust(); s.try(8*sec, 200); s.kill(5300*ms, 6*sec) }},
	{"backoff", "wakes with a stale attempt", func(s *story) {
		s.tries(500, 0, 900*ms)
		s.try(1100*ms, 200)
		s.chaos(history.Service, "pause", -sec, 900*ms)
	}},
	{"dlq-correct", "used up an attempt in a kill", func(s *story) { s.tries(500, 0, 1100*ms, 3200*ms); s.letter(7 * sec); s.kill(5*sec, 6*sec) }},
	{"dlq-correct", "could not delete from a slow queue", func(s *story) { s.try(0, 200); s.letter(9 * sec); s.slow(history.Queue, 0, 8*sec) }},
	{"status-agrees", "died before it could record a success", func(s *story) { s.try(0, 200); s.says(history.ClaimsDead); s.kill(0, sec) }},
	{"", "retries a slow 200", func(s *story) { s.try(0, 200).Ended += 1990 * ms; s.try(3*sec, 200) }},
	{"", "hangs up late, since it was paused", func(s *story) {
		a := s.try(0, 0)
		hang(a)
		a.Ended += 6 * sec
		s.chaos(history.Service, "pause", sec, 8*sec)
		s.try(9100*ms, 200)
	}},
	{"", "retries a lost answer", func(s *story) { s.try(0, 200).Fault = receiver.LostAck; s.try(1100*ms, 200) }},
	{"", "takes up an early dead letter", func(s *story) { s.try(0, 500); s.letter(sec); s.try(2*sec, 200) }},
	{"", "files a refusal", func(s *story) { s.try(0, 400); s.letter(sec) }},
	{"", "timed out three times in one stall", func(s *story) {
		s.tries(500, 12*sec, 12*sec+2*ms, 12*sec+4*ms)
		s.try(14100*ms, 200)
		s.stall(0, 12*sec)
	}},
}

// crowd is a correct run of 10,000 deliveries to five endpoints, with chaos in its first seconds.
func crowd(seed uint64) (*world, []history.Record) {
	w := newWorld(seed, fullStyle(), 10_000, 100*sec, history.Group{Name: "shops", Count: 5, Weight: 5})
	w.misbehaves[0] = 0.1
	w.addFault(history.Service, "kill", 0, 2*sec, 3*sec)
	w.addFault(history.Service, "pause", 1, 5*sec, 8*sec)
	w.addFault(history.Queue, "duplicate", 0, 9*sec, 10*sec)
	w.stalls = []history.Stall{{From: 11 * sec, To: 13 * sec}}
	return w, w.run()
}

// judgeWith replaces one event of the crowd, chosen by its seed, with a story.
func judgeWith(t *testing.T, w *world, records []history.Record, p plant) (check.Result, *story) {
	t.Helper()
	event := 2000 + w.IntN(3000)
	s := newStory(event, event%5, time.Duration(event)*10*ms)
	p.tell(s)
	others := slices.DeleteFunc(slices.Clone(records), func(r history.Record) bool {
		return r.Publish != nil && r.Publish.Event == event || r.Attempt != nil && r.Attempt.Event == event ||
			r.Status != nil && r.Status.Event == event || r.DeadLetter != nil && r.DeadLetter.EventID == eventID(event)
	})
	return fold(t, w.header, append(s.records, others...)).Result(), s
}

func TestE2EOneBugInTenThousandIsNamed(t *testing.T) {
	t.Parallel()
	for seed := range max(*worlds/2000, 1) {
		w, records := crowd(seed)
		for _, bug := range bugs {
			result, s := judgeWith(t, w, records, bug)
			if c := named(result, bug.check); result.Verdict != check.Fail || c.Violations != 1 || c.Examples[0].Event != s.event {
				t.Errorf("a sender that %s: %s found %+v; the run: %s %q", bug.name, bug.check, c.Examples, result.Verdict, result.Reasons)
			}
			for _, c := range result.Checks {
				if c.Verdict == check.Fail && c.Name != bug.check {
					t.Errorf("a sender that %s is also failed by %s: %s", bug.name, c.Name, c.Examples[0].Detail)
				}
			}
		}
	}
	for _, name := range check.Names() {
		if !slices.ContainsFunc(bugs, func(bug plant) bool { return bug.check == name }) &&
			!slices.ContainsFunc(wholeRunBugs, func(c verdictCase) bool { return strings.HasPrefix(c.reason, name+" failed") }) {
			t.Errorf("no bug is planted for %s", name)
		}
	}
}

func TestWhatAFaultExplainsIsExcusedAndCounted(t *testing.T) {
	t.Parallel()
	w, records := crowd(0)
	for _, alibi := range alibis {
		result, _ := judgeWith(t, w, records, alibi)
		if result.Verdict != check.Pass {
			t.Errorf("a sender that %s: %s %q", alibi.name, result.Verdict, result.Reasons)
		}

		s := newStory(0, 0, 5*sec)
		alibi.tell(s)
		alone := fold(t, w.header, append(s.records, history.Record{End: &history.End{At: 100 * sec}})).Result()
		for _, c := range alone.Checks {
			if c.Name == alibi.check && (c.Excused == 0 || len(c.ExcusedExamples) != c.Excused) || alibi.check == "" && c.Excused > 0 {
				t.Errorf("a sender that %s: %s excused %d: %+v", alibi.name, c.Name, c.Excused, c.ExcusedExamples)
			}
		}
	}
}

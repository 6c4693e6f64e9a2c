package check_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/receiver"
)

// These histories are of senders that batch, keep order, wait for hours or have their endpoints changed.

func (r *trial) hurries(every time.Duration, failure string) {
	r.header.Sees.Hurry = true
	for at := every; at < r.end.At; at += every {
		r.records = append(r.records, history.Record{Hurry: &history.Hurry{From: at, To: at + 10*ms, Error: failure}})
	}
}

func (r *trial) waitsMinutes() {
	r.header.Promises.Backoff, r.header.Promises.RetryWithin = []time.Duration{5 * time.Minute}, time.Hour
}

func (r *trial) tellsWaiting() {
	r.header.Sees.Status, r.header.Sees.StatusWaiting = true, true
}

// change acts on the first group at 100 ms, and the load goes on for long after.
func (r *trial) change(action string) (step int) {
	r.header.Promises.ChangesWithin, r.header.LoadEnds = 5*sec, 20*sec
	r.second = newStory(1, 1, 19*sec)
	r.second.try(10*ms, 200)
	ended := r.chaos(history.Endpoints, action, 100*ms, 200*ms)
	for _, record := range r.records[len(r.records)-2:] {
		record.Chaos.Group, record.Chaos.Releases = "first", action == "delete"
	}
	return ended.Step + 1
}

// oneEndpoint sends both events to it, and the second is taken at 1.01s.
func (r *trial) oneEndpoint() {
	r.header.Groups, r.header.Promises.Ordered, r.second.records[1].Attempt.Endpoint = r.header.Groups[:1], true, 0
}

func (r *trial) badCertificate(handshakes int) {
	r.header.Groups[0].Certificate, r.header.Promises.VerifiesTLS, r.end.Handshakes = "expired", true, []int{handshakes, 0}
}

// storm fails 100 further events at once, and retries each after its own wait.
func (r *trial) storm(wait func(event int) time.Duration) {
	r.works()
	r.header.Planned, r.header.Promises.Jitter = 102, true
	for event := 2; event < r.header.Planned; event++ {
		s := newStory(event, event%2, sec)
		s.try(0, 503)
		s.try(wait(event), 200)
		r.records = append(r.records, s.records...)
	}
}

// wholeRunBugs take more than one delivery's story to plant.
var wholeRunBugs = []verdictCase{
	{"in-order failed once, first for event run-0", func(r *trial) { r.oneEndpoint(); r.try(0, 500); r.try(1100*ms, 200) }},
	{"in-order failed once", func(r *trial) { r.oneEndpoint(); r.try(10*ms+sec, 200).Place = 1 }},
	{"jitter failed", func(r *trial) { r.storm(func(event int) time.Duration { return 5*sec + time.Duration(event)*ms }) }},
	{"jitter failed", func(r *trial) { r.storm(func(int) time.Duration { return 5 * sec }); r.repeat(2 * sec) }},
	{"jitter failed", func(r *trial) { // the failures are spread out, and one tick finds them all due
		r.storm(func(int) time.Duration { return 5 * sec })
		for i, record := range r.records[2:] {
			if a := record.Attempt; a != nil && a.Status == 503 {
				a.Ended += time.Duration(i) * 2 * ms
			}
		}
	}},
	{"verifies-tls failed once", func(r *trial) { r.badCertificate(1); r.works() }},
	{"follows-changes failed once", func(r *trial) { step := r.change("rotate"); r.try(0, 500); r.try(6*sec, 200).Ignores = step }},
	{"follows-changes failed once", func(r *trial) { step := r.change("delete"); r.try(0, 500); r.try(6*sec, 500).Ignores = step }},
	{"no-leak failed once, first for event run-0", func(r *trial) { r.works(); r.end.Leaks = []history.Leak{{Connections: 240}} }},
}

func TestBugsThatTakeAWholeRunToShow(t *testing.T) { expectVerdicts(t, check.Fail, wholeRunBugs) }

func TestWhatOnlyLooksLikeThoseBugs(t *testing.T) {
	expectVerdicts(t, check.Pass, []verdictCase{
		{"", func(r *trial) { // the two publishes overlap
			r.oneEndpoint()
			r.published.Scheduled, r.published.Sent, r.published.Answered = sec-ms, sec-ms, sec+ms
			r.try(1100*ms, 200)
		}},
		{"", func(r *trial) { r.oneEndpoint(); r.try(0, 400) }},
		{"", func(r *trial) { r.storm(func(event int) time.Duration { return 5*sec + time.Duration(event)*5*ms }) }},
		{"", func(r *trial) { r.badCertificate(4); r.expect("first.rejected == 1") }},
		{"", func(r *trial) { step := r.change("move"); r.try(0, 500); r.try(4*sec, 200).Ignores = step }},
		{"", func(r *trial) { r.change("delete"); r.try(0, 500); r.expect("first.rejected == 1") }},
		{"", func(r *trial) { r.works(); r.end.Leaks = []history.Leak{{Connections: 64}} }},
		{"", func(r *trial) {
			r.works()
			r.end.Leaks, r.header.Promises.IdleConnections = []history.Leak{{Connections: 400}}, 400
		}},
		{"", func(r *trial) { a := r.try(0, 429); a.RetryAfter, a.Dated = 3900*ms, true; r.try(3*sec, 200) }},
	})
	expectVerdicts(t, check.Inconclusive, []verdictCase{
		{"it takes 60 retries", func(r *trial) { r.works(); r.header.Promises.Jitter, r.header.Needs = true, []string{"jitter"} }},
		{"never connected to group first", func(r *trial) { r.badCertificate(0) }},
		{"promises.changes_within", func(r *trial) { r.change("rotate"); r.works(); r.header.Promises.ChangesWithin = 30 * sec }},
		{"the sender was too slow", func(r *trial) {
			r.works()
			r.end.Leaks = []history.Leak{{Connections: 240}}
			r.slow(history.Service, sec, 5*sec)
		}},
	})
}

func TestARetryThatWasHurriedIsNotEarly(t *testing.T) {
	hurried := func(tell func(*trial)) func(*trial) {
		return func(r *trial) {
			r.waitsMinutes()
			r.header.Promises.RetryWithin = 5 * sec
			r.hurries(sec, "")
			tell(r)
		}
	}
	expectVerdicts(t, check.Pass, []verdictCase{
		{"", hurried(func(r *trial) { r.try(0, 429).RetryAfter = 9 * sec; r.try(1100*ms, 200) })},
		{"", hurried(func(r *trial) { r.tries(500, 0, 1100*ms, 2100*ms, 3100*ms); r.letter(4 * sec) })},
		{"", hurried(func(r *trial) { r.shut(20 * sec); r.letter(4 * sec) })},
	})
	expectVerdicts(t, check.Fail, []verdictCase{
		{"backoff failed once", hurried(func(r *trial) { r.try(0, 500); r.try(500*ms, 200) })},
		{"although the profile's hurry ran", hurried(func(r *trial) { r.try(0, 500) })},
	})
	expectVerdicts(t, check.Inconclusive, []verdictCase{
		{"hurry does not make them due", hurried(func(r *trial) { r.tellsWaiting(); r.try(0, 500); r.says(history.ClaimsWaiting) })},
		{"the profile's hurry failed: no such path", func(r *trial) { r.hurries(sec, "no such path"); r.try(0, 500) }},
		{"may still have been working", func(r *trial) { r.hurries(90*sec, ""); r.try(0, 500) }},
		{"lower it to seconds", func(r *trial) { r.waitsMinutes(); r.hurries(sec, ""); r.try(0, 500) }},
	})
}

func TestTheSendersRecordStandsInForARetryThatIsFarOff(t *testing.T) {
	says := func(status int, claim history.Claim, expect ...string) func(*trial) {
		return func(r *trial) {
			r.waitsMinutes()
			r.tellsWaiting()
			r.header.Promises.RetryWithin = 15 * sec
			r.try(0, status)
			r.says(claim)
			r.expect(expect...)
		}
	}
	expectVerdicts(t, check.Pass, []verdictCase{
		{"1 delivery is waiting for a retry after the run", says(500, history.ClaimsWaiting, "delivered == 100%", "attempts == 3", "pending == 0")},
		{"waiting for a retry", func(r *trial) { // its first two attempts were refused unseen
			r.waitsMinutes()
			r.tellsWaiting()
			r.header.Promises.Backoff, r.header.Promises.RetryWithin = []time.Duration{sec, 5 * time.Minute}, 15*sec
			r.shut(3 * sec)
			r.says(history.ClaimsWaiting)
		}},
		{"waiting for a retry", func(r *trial) {
			says(500, history.ClaimsWaiting)(r)
			r.header.Promises.Backoff, r.header.Promises.RetryWithin = []time.Duration{80 * sec, 5 * time.Minute}, 81*sec
		}},
	})
	expectVerdicts(t, check.Fail, []verdictCase{
		{"no-loss failed once", says(408, history.ClaimsDead)},
		{"no-loss failed once", says(500, history.ClaimsDelivered)},
		{"status-agrees failed once", says(202, history.ClaimsWaiting)},
		{"status-agrees failed once", says(400, history.ClaimsWaiting)},
		{"expected rejected == 2", says(500, history.ClaimsWaiting, "rejected == 2")},
	})
	expectVerdicts(t, check.Inconclusive, []verdictCase{
		{"lower it to seconds", func(r *trial) { says(500, history.ClaimsOpen)(r); r.header.Promises.RetryWithin = time.Hour }},
		{"takes promises.backoff", func(r *trial) {
			says(500, history.ClaimsWaiting)(r)
			r.header.Promises.Backoff, r.header.Promises.Assumed = nil, true
		}},
		{"to catch up", func(r *trial) { says(200, history.ClaimsWaiting)(r); r.records[2].Status.At = 11 * sec }},
		{"still pending", func(r *trial) { r.waitsMinutes(); r.tellsWaiting(); r.says(history.ClaimsWaiting) }}, // never attempted
		{"add hurry or status.waiting", func(r *trial) { r.waitsMinutes(); r.try(0, 500) }},
	})

	r := newTrial()
	says(500, history.ClaimsWaiting)(r)
	if result := fold(t, r.header, r.all()).Result(); named(result, "attempt-limit").Verdict != check.Skipped || named(result, "dlq-correct").Verdict != check.Skipped {
		t.Errorf("no last attempt was seen, yet: %+v", result.Checks)
	}
}

func TestGivingUpIsLossWhereAttemptsAreUnlimited(t *testing.T) {
	expectVerdicts(t, check.Fail, []verdictCase{{"unlimited attempts are promised", func(r *trial) {
		r.header.Promises.MaxAttempts, r.header.Promises.Unlimited = 0, true
		r.exhaust()
		r.letter(6 * sec)
	}}})
}

func TestACountThatABatchMovedIsSkipped(t *testing.T) {
	borrows := func(expect string) func(*trial) {
		return func(r *trial) { a := r.try(0, 500); a.Place, a.Borrowed = 1, true; r.try(2*sec, 200); r.expect(expect) }
	}
	expectVerdicts(t, check.Pass, []verdictCase{{"the sender batches", borrows("redeliveries == 0")}, {"", borrows("requests == 2")}})
	expectVerdicts(t, check.Fail, []verdictCase{
		{"expected second.redeliveries", borrows("second.redeliveries == 1")},
		{"expected delivered == 0", borrows("delivered == 0")},
		{"expected latency.max", borrows("latency.max < 1s")},
	})
}

func TestAHistoryFromBeforeACheckIsNotHeldToIt(t *testing.T) {
	r := newTrial()
	r.header.Revision = 1
	a := r.try(0, 0)
	a.Fault, a.HungUp, a.Ended = receiver.Timeout, true, 30*sec
	r.try(32*sec, 200)
	result := fold(t, r.header, r.all()).Result()
	if result.Verdict != check.Pass || len(result.Checks) != 14 || slices.ContainsFunc(result.Stories, func(s check.Story) bool { return strings.HasPrefix(s.Title, "Fails") }) {
		t.Errorf("%s %q %+v", result.Verdict, result.Reasons, result.Checks)
	}
}

func TestReorderedIsWhatComparingEveryPairGives(t *testing.T) {
	for seed := range uint64(200) {
		dice := rand.New(rand.NewPCG(seed, 3))
		header := &history.Header{Run: "run", Planned: 40, Groups: []history.Group{{Name: "g", Count: 2, Weight: 2}}}
		var records []history.Record
		var stories []*story
		for event := range header.Planned {
			s := newStory(event, event%2, time.Duration(event)*10*ms)
			s.published.Answered += time.Duration(dice.IntN(50)) * ms
			s.try(time.Duration(dice.IntN(100_000))*time.Microsecond, []int{200, 200, 500}[dice.IntN(3)])
			stories, records = append(stories, s), append(records, s.records...)
		}
		want := 0
		for _, s := range stories {
			if own := s.records[1].Attempt; own.Taken() && slices.ContainsFunc(stories, func(other *story) bool {
				a := other.records[1].Attempt
				return a.Endpoint == own.Endpoint && a.Taken() && other.published.Sent > s.published.Answered && ledger.Before(a, own)
			}) {
				want++
			}
		}
		dice.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
		if got := fold(t, header, records).Result().All.Reordered; got != want {
			t.Fatalf("seed %d: got %d, want %d", seed, got, want)
		}
	}
}

func TestARepeatThatIsNotDueYetIsNotMissed(t *testing.T) {
	lostAck := func(r *trial) { r.try(0, 200).Fault = receiver.LostAck; r.expect("duplicates == 1") }
	expectVerdicts(t, check.Fail, []verdictCase{{"expected duplicates == 1", lostAck},
		{"expected duplicates == 1", func(r *trial) { lostAck(r); r.waitsMinutes(); r.tellsWaiting(); r.says(history.ClaimsDead) }}})
	expectVerdicts(t, check.Inconclusive, []verdictCase{{"add hurry or status.waiting", func(r *trial) { lostAck(r); r.waitsMinutes() }}})
	expectVerdicts(t, check.Pass, []verdictCase{{"was skipped", func(r *trial) { lostAck(r); r.waitsMinutes(); r.tellsWaiting() }}})
}

func TestAShortSilenceLosesOnlyWhatIsNotWaiting(t *testing.T) {
	says := func(claims ...history.Claim) func(*trial) {
		return func(r *trial) {
			r.waitsMinutes()
			r.tellsWaiting()
			r.header.Promises.RetryWithin = 15 * sec
			r.try(0, 500)
			for _, claim := range claims {
				r.says(claim)
			}
		}
	}
	expectVerdicts(t, check.Pass, []verdictCase{{"waiting for a retry", says(history.ClaimsWaiting)}})
	expectVerdicts(t, check.Inconclusive, []verdictCase{{"still pending", says()}, {"still pending", says(history.ClaimUnreadable)}})
	expectVerdicts(t, check.Fail, []verdictCase{
		{"no-loss failed once", says(history.ClaimsOpen)},
		{"no-loss failed once", func(r *trial) {
			says(history.ClaimsWaiting)(r)
			r.end.At = time.Hour
			r.records[2].Status.At = time.Hour
		}},
	})
}

func TestTheRetriesOfAnExcusedRepeatAreExcusedToo(t *testing.T) {
	expectVerdicts(t, check.Inconclusive, []verdictCase{{"only through excused cases", func(r *trial) {
		r.try(0, 200).Ended += 100 * ms
		r.kill(50*ms, sec)
		r.try(2*sec, 503)
		r.try(5*sec, 200)
		r.expect("duplicates == 0")
	}}})
}

func TestAFailedRotationFailsNoSignature(t *testing.T) {
	expectVerdicts(t, check.Inconclusive, []verdictCase{{"failed: no capture", func(r *trial) {
		r.change("rotate")
		r.records[len(r.records)-1].Chaos.Error = "no capture"
		r.try(sec, 200).Signature = history.Wrong
	}}})
}

func TestAnEventStaysOpenUntilTheHurryThatItMetIsOnRecord(t *testing.T) {
	s := fullStyle()
	s.sees.Status, s.sees.Hurry, s.promises.Backoff = false, true, []time.Duration{time.Minute}
	header := &history.Header{Run: "run", Planned: 60, LoadEnds: 60 * sec, Promises: s.promises, Sees: s.sees, Groups: []history.Group{{Name: "all", Count: 1, Weight: 1}}}
	var records []history.Record
	for event := range header.Planned {
		story := newStory(event, 0, time.Duration(event)*sec)
		story.try(0, 500)
		story.try(500*ms, 200)
		if records = append(records, story.records...); event%20 == 19 {
			records = append(records, history.Record{Hurry: &history.Hurry{From: story.start - 19*sec, To: story.start + 900*ms}})
		}
	}
	if j := eager(t, header, records); named(j.Result(), "backoff").Violations > 0 || len(j.Open()) == header.Planned {
		t.Errorf("%d events are open: %+v", len(j.Open()), named(j.Result(), "backoff"))
	}
}

func TestASenderMayTakeLongerAfterAKill(t *testing.T) {
	forgets := func(r *trial) { r.try(0, 500).Ended += 100 * ms; r.header.Promises.RecoversWithin = 120 * sec }
	expectVerdicts(t, check.Inconclusive, []verdictCase{{"may still have been working", func(r *trial) { forgets(r); r.kill(50*ms, sec) }}})
	expectVerdicts(t, check.Fail, []verdictCase{
		{"no-loss", forgets},
		{"no-loss", func(r *trial) { forgets(r); r.kill(50*ms, sec); r.end.At = 122 * sec }},
	})
}

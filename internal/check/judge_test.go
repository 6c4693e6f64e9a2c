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

// trial is a run of two events, published at 0s and 1s. The second is delivered at once.
type trial struct {
	*story // of the first
	header *history.Header
	second *story
	end    *history.End
}

func newTrial() *trial {
	s := fullStyle()
	s.sees.Status = false
	r := &trial{
		story: newStory(0, 0, 0), second: newStory(1, 1, sec), end: &history.End{At: 100 * sec, Ending: history.Drained},
		header: &history.Header{
			Format: history.Format, Revision: history.Revision, Run: "run", Planned: 2, LoadEnds: 2 * sec, Promises: s.promises, Sees: s.sees,
			Groups: []history.Group{{Name: "first", Count: 1, Weight: 1}, {Name: "second", Count: 1, Weight: 1}},
		},
	}
	r.second.try(10*ms, 200)
	return r
}

func (r *trial) all() []history.Record {
	records := slices.Concat(r.records, r.second.records)
	if r.end != nil {
		records = append(records, history.Record{End: r.end})
	}
	return records
}

func (r *trial) works()                 { r.try(10*ms, 200) }
func (r *trial) expect(texts ...string) { r.header.Expect = texts }
func (r *trial) shut(to time.Duration) {
	r.header.Groups[0].Windows = []history.Window{{To: to, Shut: true}}
}

func (r *trial) missLetters() {
	r.records = append(r.records, history.Record{Note: &history.Note{Text: "no DLQ", Inconclusive: true, MissedLetters: true}})
}

type verdictCase struct {
	reason string // a part of the first one
	set    func(*trial)
}

func expectVerdicts(t *testing.T, want check.Verdict, cases []verdictCase) {
	t.Helper()
	for i, c := range cases {
		r := newTrial()
		c.set(r)
		result := fold(t, r.header, r.all()).Result()
		if first := append(result.Reasons, "")[0]; result.Verdict != want || !strings.Contains(first, c.reason) || c.reason == "" && first != "" {
			t.Errorf("case %d: got %s %q, want %s %q", i, result.Verdict, result.Reasons, want, c.reason)
		}
	}
}

func TestRunsThatPass(t *testing.T) {
	expectVerdicts(t, check.Pass, []verdictCase{
		// The end of a burst leaves long after it was due.
		{"", func(r *trial) { r.works(); r.second.published.Scheduled = 0 }},
		{"", (*trial).works},
		{"", func(r *trial) {
			r.works()
			r.expect("delivered == 100%", "first.delivered == 1", "latency.max <= 10ms", "planned == 1 scheduled 1s..", "lost != 1", "throughput == 1/s")
		}},
		{"", func(r *trial) { r.refuse(history.Declined, 429); r.expect("declined <= 50%") }},
		{"", func(r *trial) { r.shut(20 * sec); r.letter(9 * sec) }},
		{"", func(r *trial) { // a duplicate's letter overtakes the one attempt, which then meets a shut port
			r.header.Promises.MaxAttempts, r.header.Groups[0].Windows = 1, []history.Window{{From: 50 * ms, To: sec, Shut: true}}
			r.chaos(history.Queue, "duplicate", 0, sec)
			r.letter(20 * ms)
		}},
		{"", func(r *trial) {
			r.shut(20 * sec)
			r.header.Sees = history.Sees{Status: true, StatusDead: true}
			r.says(history.ClaimsDead)
		}},
		{"", func(r *trial) {
			r.header.Promises.GoneDisables, r.header.Planned = true, 3
			r.try(0, 410)
			third := newStory(2, 0, 2*sec)
			third.refuse(history.Declined, 409)
			r.records = append(r.records, third.records...)
		}},
		{"no-loss failed once, as this scenario exists to show", func(r *trial) { r.header.MustFail = []string{"no-loss"}; r.expect("lost == 1") }},
	})
}

func TestADuplicateFromTheQueueExcusesOneAttemptOfOneEvent(t *testing.T) {
	expectVerdicts(t, check.Pass, []verdictCase{
		{"", func(r *trial) { r.repeat(5 * ms); r.tries(200, 10*ms, 30*ms) }},
		{"", func(r *trial) { r.repeat(5 * ms); r.tries(400, 10*ms, 30*ms) }},
		{"", func(r *trial) { r.repeat(5 * ms); r.exhaust(); r.try(30*ms, 500); r.letter(6 * sec) }},
	})
	expectVerdicts(t, check.Fail, []verdictCase{
		{"success-is-final", func(r *trial) { r.repeat(5 * ms); r.tries(200, 10*ms, 30*ms, 50*ms) }},
		{"success-is-final", func(r *trial) { r.repeat(40 * ms); r.tries(200, 10*ms, 30*ms) }},
		{"success-is-final", func(r *trial) { r.repeat(5 * ms); r.works(); r.second.try(30*ms, 200) }},
		{"no-loss", func(r *trial) { r.repeat(5 * ms) }},
	})
	expectVerdicts(t, check.Inconclusive, []verdictCase{
		{"the queue duplicated only 1 message", func(r *trial) {
			r.second.repeat(5 * ms)
			r.tries(200, 1010*ms, 1030*ms)
			r.second.try(30*ms, 200)
		}},
	})
}

func TestRunsThatFail(t *testing.T) {
	expectVerdicts(t, check.Fail, []verdictCase{
		// A sender that was slow earlier has no such excuse later.
		{"success-is-final", func(r *trial) { r.published.Answered = 3 * sec; r.tries(200, 10*ms, 3100*ms, 6200*ms) }},
		{"no-loss failed once, first for event run-0: published at 0s and never attempted", func(*trial) {}},
		{"no-loss failed", func(r *trial) { r.end.Ending = history.Interrupted; r.header.Planned = 9 }},
		{"no-loss failed", func(r *trial) { r.shut(sec); r.header.Sees.Dead = false }}, // too short to hide four attempts
		{"no-loss failed", func(r *trial) {
			r.shut(20 * sec)
			r.header.Sees = history.Sees{Status: true, StatusDead: true}
			r.says(history.ClaimsOpen)
		}},
		{"followed a redirect without the payload", func(r *trial) {
			r.header.Promises.NoRedirects = false
			r.try(0, 302).Fault = receiver.Redirect
			follow := r.try(2*ms, 200)
			follow.Followed, follow.Payload = true, history.Missing
		}},
		{"success-is-final failed", func(r *trial) {
			r.header.Promises.NoRedirects = false
			r.try(0, 307).Fault = receiver.Redirect
			r.try(2*ms, 200).Followed = true
			r.try(2*sec, 200)
		}},
		{"accepts failed", func(r *trial) { r.refuse(history.Declined, 429); r.expect("second.declined == 0", "unknown < 9") }},
		{"expected first.latency.max < 5ms, but observed 10ms", func(r *trial) { r.works(); r.expect("first.latency.max < 5ms") }},
		{"expected delivered > 50%, but observed 1 (50%)", func(r *trial) { r.try(0, 400); r.expect("delivered > 50%") }},
		// An excused duplicate accounts for one attempt, in its own group and range, and for no outcome.
		{"expected attempts == 1,", func(r *trial) { r.tries(200, 0, 2*sec); r.kill(0, 500*ms); r.expect("attempts == 1") }},
		{"expected second.attempts", func(r *trial) { r.tries(200, 0, 2*sec); r.kill(0, 500*ms); r.expect("second.attempts == 2") }},
		{"expected attempts == 2 sch", func(r *trial) { r.tries(200, 0, 2*sec); r.kill(0, 500*ms); r.expect("attempts == 2 scheduled 1s..") }},
		{"expected exhausted", func(r *trial) { r.tries(200, 0, 2*sec); r.kill(0, 500*ms); r.expect("exhausted == 1") }},
		{"expected latency.max", func(r *trial) {
			r.published.Sent, r.published.Queued = 300*ms, true // the sender held the generator up
			r.try(310*ms, 200)
			r.expect("latency.max < 100ms")
		}},
		{"no-loss passed, but this scenario exists to see it fail", func(r *trial) { r.works(); r.header.MustFail = []string{"no-loss"} }},
		{"expected lost == 2", func(r *trial) { r.header.MustFail = []string{"no-loss"}; r.expect("lost == 2") }},
		{"stable-id failed", func(r *trial) { r.header.MustFail = []string{"no-loss"}; r.try(0, 500).ID = "" }},
	})
}

func TestRunsThatAreInconclusive(t *testing.T) {
	expectVerdicts(t, check.Inconclusive, []verdictCase{
		{"the history ends early", func(r *trial) { r.end = nil }},
		{"the run was interrupted", func(r *trial) { r.works(); r.end.Ending = history.Interrupted }},
		{"set-up failed: no canary", func(r *trial) { r.end.Ending, r.end.Reason = history.SetupFailed, "no canary" }},
		{"out of descriptors", func(r *trial) {
			r.works()
			r.records = append(r.records, history.Record{Note: &history.Note{Text: "out of descriptors", Inconclusive: true}})
		}},
		{"no DLQ", func(r *trial) { r.exhaust(); r.missLetters(); r.expect("dlq == 1") }},
		{"no DLQ", func(r *trial) { r.shut(20 * sec); r.missLetters() }},
		{"did not run for 1.5s of the load's 2s", func(r *trial) { r.works(); r.stall(100*ms, 1600*ms) }},
		{"did not run for 40s of the run's 1m40s", func(r *trial) { r.works(); r.stall(10*sec, 50*sec) }},
		{"without its stalls as an excuse backoff failed once", func(r *trial) {
			r.try(10*ms, 500)
			r.try(20*ms, 200)
			r.stall(100*ms, 1100*ms)
			r.end.At = 60 * sec
		}},
		{"it sent 1 of 2 events over 500ms late", func(r *trial) { r.published.Sent = 600 * ms; r.try(610*ms, 200) }},
		{"3 events were never sent", func(r *trial) { r.works(); r.header.Planned = 5; r.expect("delivered == 5") }},
		{"1 delivery was still pending", func(r *trial) { r.end.At = 5 * sec; r.expect("delivered == 100%") }},
		{"1 delivery was still pending", func(r *trial) { r.end.At, r.header.MustFail = 5*sec, []string{"no-loss"} }},
		{"1 delivery was still pending", func(r *trial) { r.shut(20 * sec); r.header.Sees.Dead = false }},
		{"the load has no events", func(r *trial) { r.records, r.second.records, r.header.Planned = nil, nil, 0 }},
		{"(service: kill) affected nothing", func(r *trial) { r.works(); r.kill(5*sec, 6*sec) }},
		{"(queue: slow) affected nothing", func(r *trial) { r.works(); r.chaos(history.Queue, "slow", 0, sec).Affected = 0 }},
		{"failed: no such container", func(r *trial) { r.works(); r.chaos(history.Command, "docker", 0, sec).Error = "no such container" }},
		{"1 chaos step never ran", func(r *trial) { r.works(); r.header.ChaosSteps = 1 }},
		{"it had no samples", func(r *trial) { r.works(); r.expect("dlq_latency.p50 < 1s") }},
		{"it had no samples", func(r *trial) { r.works(); r.expect("lost == 0 scheduled 5s..6s") }},
		{"it had no samples", func(r *trial) { r.works(); r.expect("nobody.lost == 0") }},
		{"it had no samples", func(r *trial) { r.works(); r.header.Sees.Dead = false; r.expect("dlq == 0") }},
		{"is not an expectation", func(r *trial) { r.works(); r.expect("from a later release") }},
		{"only through excused cases", func(r *trial) { r.tries(200, 0, 2*sec); r.kill(0, 500*ms); r.expect("duplicates == 0") }},
		{"only through excused cases", func(r *trial) {
			r.try(0, 0).HungUp = true
			r.try(2*sec, 200)
			r.kill(0, 500*ms)
			r.expect("attempts == 2")
		}},
		{"only through excused cases", func(r *trial) {
			r.tries(500, 0, 1100*ms, 3200*ms)
			r.kill(5*sec, 6*sec)
			r.letter(7 * sec)
			r.expect("delivered == 100%")
		}},
		{"the generator's own lag", func(r *trial) { r.published.Sent = 300 * ms; r.try(310*ms, 200); r.expect("latency.max < 100ms") }},
		{"the generator's own lag", func(r *trial) { r.stall(5*ms, 300*ms); r.try(310*ms, 200); r.expect("latency.max < 100ms") }},
		{"the generator's own lag", func(r *trial) { r.stall(2*sec, 2900*ms); r.try(3*sec, 200); r.expect("drain_time < 500ms") }},
		{"accepted no event at all", func(r *trial) {
			r.refuse(history.Declined, 0)
			r.second.refuse(history.Declined, 0)
			r.second.records = r.second.records[:1]
			r.kill(0, 2*sec)
		}},
		{"accepted nothing after", func(r *trial) {
			r.works()
			r.kill(5*ms, 100*ms)
			r.second = newStory(1, 1, 5*sec)
			r.second.refuse(history.Unknown, 500)
		}},
		{"may have timed out before reading it", func(r *trial) { r.published.Answered = 3 * sec; r.tries(200, 10*ms, 3100*ms) }},
		{"did not yet tally", func(r *trial) { r.exhaust(); r.end.At = 6 * sec }},
		{"dead.event_id", func(r *trial) { r.exhaust(); r.letter(6 * sec).EventID = "a job's ID"; r.expect("dlq == 1") }},
		{"the status call failed", func(r *trial) { r.works(); r.header.Sees.Status = true; r.says(history.ClaimUnreadable) }},
		{"retry_within to catch up", func(r *trial) { r.works(); r.header.Sees.Status = true; r.says(history.ClaimsOpen).At = 5 * sec }},
		{"has no status call", func(r *trial) { r.works(); r.header.MustFail = []string{"status-agrees"} }},
	})
}

func TestASkippedRunSaysWhy(t *testing.T) {
	expectVerdicts(t, check.Skipped, []verdictCase{{"needs a DLQ", func(r *trial) { r.end.Ending, r.end.Reason = history.Skipped, "needs a DLQ" }}})
}

func TestWhatIsNotPromisedIsSkippedNotPassed(t *testing.T) {
	r := newTrial()
	r.works()
	r.header.Promises, r.header.Sees = history.Promises{RetryWithin: sec}, history.Sees{}
	always := []string{"accepts", "no-loss", "no-phantom", "payload-intact", "success-is-final", "well-formed", "no-leak"}
	for _, c := range fold(t, r.header, r.all()).Result().Checks {
		if slices.Contains(always, c.Name) != (c.Verdict == check.Pass) || c.Verdict != check.Pass && (c.Verdict != check.Skipped || c.Reason == "") {
			t.Errorf("%s: %s %q", c.Name, c.Verdict, c.Reason)
		}
	}
}

func TestAForecastPassesNoCheckOfRealRequests(t *testing.T) {
	r := newTrial()
	r.works()
	r.header.Forecast = &history.Forecast{Scale: 1}
	result := fold(t, r.header, r.all()).Result()
	for _, name := range []string{"payload-intact", "signature-valid", "stable-id", "status-agrees"} {
		if c := named(result, name); c.Verdict != check.Skipped || !strings.Contains(c.Reason, "forecast") {
			t.Errorf("%s: %s %q", name, c.Verdict, c.Reason)
		}
	}
}

func TestAFailureIsKnownOnlyIfAllOfItIsListed(t *testing.T) {
	for listed, want := range map[string]bool{"": false, "no-loss": false, "expect": false, "no-loss expect": true} {
		r := newTrial()
		r.expect("lost == 0")
		r.header.KnownFailures = strings.Fields(listed)
		if result := fold(t, r.header, r.all()).Result(); result.Verdict != check.Fail || result.Known != want {
			t.Errorf("%q: %s, known %v", listed, result.Verdict, result.Known)
		}
	}
}

func TestStopConditionsSeeTheRunSoFar(t *testing.T) {
	r := newTrial()
	r.end = nil
	for text, want := range map[string]bool{
		"backlog > 0": true, "backlog > 1": false, "first.backlog >= 100%": true, "second.backlog > 0": false,
		"latency.max > 5ms": true, "first.latency.max < 1h": false, "nobody.backlog == 0": false,
	} {
		var e check.Expectation
		if err := e.UnmarshalText([]byte(text)); err != nil || fold(t, r.header, r.all(), e).Holds(e) != want {
			t.Errorf("%q: %v, %v", text, !want, err)
		}
	}
}

package check_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
)

// These are histories on which it is easy to fail a correct sender, or to pass one that has shown nothing.

func (s *story) slow(of history.Subject, from, to time.Duration) {
	s.records = append(s.records, history.Record{Stall: &history.Stall{From: s.start + from, To: s.start + to, Of: of}})
}

func (r *trial) timesOut() {
	r.refuse(history.Unknown, 0)
	r.published.Answered = 10 * sec
}

func (r *trial) cutOffAt(at time.Duration) { r.end.At, r.end.Ending = at, history.DrainLimit }

func TestASenderThatIsBusyElsewhereHasLostNothingYet(t *testing.T) {
	busy := func(r *trial) { r.second.records = r.second.records[:1]; r.second.try(90*sec, 200) }
	waiting := func(r *trial) {
		r.second.records[1].Attempt.Status, r.second.records[1].Attempt.RetryAfter = 503, 200*sec
	}
	expectVerdicts(t, check.Inconclusive, []verdictCase{
		{"may still have been working toward them", func(r *trial) { busy(r); r.cutOffAt(100 * sec) }},
		{"may still have been working toward them", func(r *trial) { waiting(r); r.cutOffAt(100 * sec) }},
	})
	expectVerdicts(t, check.Fail, []verdictCase{
		{"no-loss failed once", func(r *trial) { busy(r); r.end.At = 110 * sec }},
		{"no-loss failed once", func(r *trial) { busy(r); r.header.Sees.Status = true; r.says(history.ClaimsDelivered) }},
	})
}

func TestADefaultThatNobodyPromisedFailsNothing(t *testing.T) {
	assumed := func(tell func(*trial)) func(*trial) {
		return func(r *trial) {
			r.header.Promises.Assumed, r.header.Sees.Status = true, true
			tell(r)
		}
	}
	expectVerdicts(t, check.Inconclusive, []verdictCase{
		{"promises.retry_within", assumed(func(r *trial) { r.try(0, 500); r.expect("delivered == 100%", "pending == 0") })},
		{"promises.retry_within", assumed(func(r *trial) { r.try(0, 500); r.says(history.ClaimsOpen) })},
		{"promises.retry_within", assumed(func(r *trial) { r.exhaust() })},
		{"promises.retry_within", assumed(func(r *trial) { r.works(); r.says(history.ClaimsOpen) })},
		{"promises.retry_within", assumed(func(r *trial) {
			r.works()
			r.kill(10*ms, 100*ms)
			r.second = newStory(1, 1, 50*sec)
			r.second.refuse(history.Unknown, 500)
		})},
	})
	expectVerdicts(t, check.Fail, []verdictCase{
		{"no-loss failed once", assumed(func(r *trial) { r.try(0, 500); r.says(history.ClaimsDelivered) })},
		{"no-loss failed once", assumed(func(r *trial) { r.try(0, 500); r.says(history.ClaimsDead) })},
		{"status-agrees failed once", assumed(func(r *trial) { r.works(); r.says(history.ClaimsDead) })},
	})
}

func TestASlowSenderIsNamedAndNotFailed(t *testing.T) {
	const slow = "the sender was too slow"
	expectVerdicts(t, check.Inconclusive, []verdictCase{
		{slow, (*trial).timesOut},
		{slow, func(r *trial) { r.timesOut(); r.expect("accepted == 100%", "delivered == 2", "attempts == 150%") }},
		{slow, func(r *trial) { r.refuse(history.Unknown, 503); r.slow(history.Service, 0, 2*sec) }},
		{slow, func(r *trial) { r.tries(200, 0, 3*sec, 6*sec); r.slow(history.Service, 0, 5*sec) }},
		{slow, func(r *trial) { r.header.Promises.Timeout = 30 * sec; r.timesOut() }},
		{slow, func(r *trial) { // only a fourth attempt that never arrived would make this no loss
			r.header.Sees = history.Sees{Status: true, StatusDead: true}
			r.tries(500, 0, 1100*ms, 3200*ms)
			r.says(history.ClaimsDead)
			r.slow(history.Service, 4*sec, 6*sec)
		}},
		{slow, func(r *trial) { r.letter(6 * sec); r.slow(history.Service, 0, 5*sec) }},
		{"the scenario assumes", func(r *trial) {
			r.works()
			r.header.Assume = []string{"latency.max < 5ms"}
			r.expect("latency.max < 8ms")
		}},
	})
	expectVerdicts(t, check.Fail, []verdictCase{
		{"accepts failed", func(r *trial) { r.refuse(history.Declined, 400); r.slow(history.Service, 0, 2*sec) }},
		{"accepts failed", func(r *trial) { r.refuse(history.Unknown, 500); r.published.Answered = 5 * sec }},
		{"expected unknown == 0", func(r *trial) { r.timesOut(); r.expect("unknown == 0") }},
		{"no-loss failed", func(r *trial) { r.published.Answered = 5 * sec }},
		{"expected latency.max", func(r *trial) { r.works(); r.header.Assume = []string{"lost == 0"}; r.expect("latency.max < 8ms") }},
	})
}

func TestASlowQueueIsNotTheSendersFault(t *testing.T) {
	filed := func(r *trial) { r.works(); r.letter(9 * sec) }
	expectVerdicts(t, check.Fail, []verdictCase{
		{"dlq-correct", filed},
		{"dlq-correct", func(r *trial) { filed(r); r.slow(history.Queue, 5*sec, 8*sec) }},    // long after the answer
		{"dlq-correct", func(r *trial) { r.letter(6 * sec); r.slow(history.Queue, 0, sec) }}, // too short to use up four leases
	})
	// Among thousands it is excused. Here it would let any sender pass.
	expectVerdicts(t, check.Inconclusive, []verdictCase{{"the queue was slow", func(r *trial) { filed(r); r.slow(history.Queue, 0, 9*sec) }}})
}

func TestRefusalsThatTheScenarioAskedForAreExcused(t *testing.T) {
	expectVerdicts(t, check.Pass, []verdictCase{{"", func(r *trial) { r.header.Promises.RateLimit = 1; r.refuse(history.Declined, 429) }}})
	expectVerdicts(t, check.Fail, []verdictCase{
		{"accepts", func(r *trial) { r.header.Promises.RateLimit = 1; r.refuse(history.Unknown, 503) }},
		{"accepts", func(r *trial) { r.header.Promises.RateLimit = 1000; r.refuse(history.Declined, 429) }},
	})
}

func TestAKillOrStopMustMeetAnOpenRequest(t *testing.T) {
	for _, action := range []string{"kill", "stop"} {
		between := func(r *trial) { r.try(0, 500); r.chaos(history.Service, action, 500*ms, 700*ms); r.try(2*sec, 200) }
		expectVerdicts(t, check.Inconclusive, []verdictCase{{"met no open request", between}})
		expectVerdicts(t, check.Pass, []verdictCase{{"", func(r *trial) { between(r); r.records[1].Attempt.Ended = 600 * ms }}})
	}
}

func TestAPassSaysWhatItsReaderMustKnow(t *testing.T) {
	expectVerdicts(t, check.Pass, []verdictCase{
		{"nothing was seen to happen during chaos step 103 (run: true)", func(r *trial) { r.works(); r.chaos(history.Command, "true", 0, 500*ms) }},
		{"doubt whatever it is said to excuse", func(r *trial) { r.tries(200, 0, sec); r.chaos(history.Command, "true", 0, 500*ms) }},
		{"", func(r *trial) { r.try(1500*ms, 200); r.chaos(history.Command, "docker", 0, 500*ms) }},
		{"", func(r *trial) { r.refuse(history.Declined, 0); r.chaos(history.Command, "docker", 0, 500*ms) }},
		{"still had 3 requests open", func(r *trial) { r.works(); r.cutOffAt(100 * sec); r.end.Open = 3 }},
	})
}

func TestAClaimThatNothingBearsOutIsNotPassed(t *testing.T) {
	r := newTrial()
	r.header.Sees.Status, r.header.Promises.RetryWithin = true, time.Hour
	r.try(0, 500)
	if j := fold(t, r.header, r.all()); !j.WorthAsking(j.Find(0).At(0)) {
		t.Error("a pending delivery's status is not read")
	}
	r.says(history.ClaimsDelivered)
	if c := named(fold(t, r.header, r.all()).Result(), "status-agrees"); c.Verdict != check.Inconclusive {
		t.Errorf("%+v", c)
	}
}

func TestACheckWithNoEvidenceHasNotPassed(t *testing.T) {
	r := newTrial()
	r.refuse(history.Declined, 400)
	r.second.refuse(history.Declined, 400)
	r.second.records = r.second.records[:1]
	r.expect("declined == 100%")
	result := fold(t, r.header, r.all()).Result()
	if slices.ContainsFunc(result.Checks, func(c check.Check) bool { return c.Verdict == check.Pass }) || len(result.Reasons) != 1 {
		t.Errorf("%q: %+v", result.Reasons, result.Checks)
	}
}

func TestWhatArrivesInTheWrongPlaceOrFormIsShown(t *testing.T) {
	expectVerdicts(t, check.Fail, []verdictCase{
		{"no-phantom failed once, first for event run-0: it reached the canary's endpoint", func(r *trial) { r.works(); r.try(0, 200).Endpoint = history.Canary }},
	})
	r := newTrial()
	r.end.Strays = 1
	if reasons := fold(t, r.header, r.all()).Result().Reasons; len(reasons) != 2 || !strings.HasPrefix(reasons[1], "1 request reached the receiver in which no event") {
		t.Errorf("%q", reasons)
	}
}

package check

import (
	"cmp"
	"fmt"
	"math"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/totals"
)

// observeAll judges the expectations, and returns the assumptions that were not met. Without those, no miss is the sender's fault.
func (j *Judge) observeAll(r *Result, all *account) (unmet []string) {
	for _, e := range j.assumptions {
		if o := j.observe(e, r, all); o.Verdict != Pass {
			unmet = append(unmet, fmt.Sprintf("the scenario assumes %s, but observed %s, so it did not test what it was meant to; the sender or the machine may be too slow for it", o.Expect, o.Observed))
		}
	}
	for _, e := range j.expectations {
		o := j.observe(e, r, all)
		if o.Verdict == Fail && len(unmet) > 0 {
			o.Verdict, o.Reason = Inconclusive, "what the scenario assumes did not hold"
		}
		r.Expectations = append(r.Expectations, o)
	}
	return unmet
}

const unsettled = "it might have held if every event had been sent and had settled"

// observe judges an expectation. A missed bound only fails the sender if nothing else can account for it.
func (j *Judge) observe(e Expectation, r *Result, all *account) Observation {
	if e.unreadable != nil {
		return Observation{Expect: e.text, Verdict: Inconclusive, Reason: e.unreadable.Error()}
	}
	m := &totals.Metrics{}
	part, known := e.part(j.Header)
	if known {
		*m = all.totals.Of(part)
	}
	value, sampled := e.Read(m)
	if !sampled || e.base(m) == 0 {
		return Observation{Expect: e.text, Observed: "no samples", Verdict: Inconclusive, Reason: "it had no samples"}
	}

	o := Observation{Expect: e.text, Observed: e.Format(value), Verdict: Inconclusive}
	if e.share {
		o.Observed = fmt.Sprintf("%s (%.4g%%)", o.Observed, 100*value/e.base(m))
	}
	within := func(by int) bool {
		slack := float64(by) * j.Header.Scale()
		return by > 0 && e.holdsFor(value-slack, value+slack, m)
	}
	margin, traits := all.totals.MarginOf(part), e.metric.traits
	unfinished := m.Pending-m.Waiting+r.All.Unsent > 0 || j.End == nil
	mayRepeat := traits&perAttempt != 0 && e.holdsFor(value, value+float64(margin.Unrepeated), m)
	switch {
	case e.holdsFor(value, value, m):
		o.Verdict = Pass
	case m.Lost == 0 && e.reach(margin.Borrowed, m) > 0 && within(e.reach(margin.Borrowed, m)+e.excused(margin)):
		o.Verdict, o.Reason = Skipped, "the sender batches, so some events got the answer that the rules had for another"
	case m.Waiting > 0 && e.mayYetHold(value, m), mayRepeat && j.Header.Sees.StatusWaiting && !j.Header.Sees.Hurry:
		o.Verdict, o.Reason = Skipped, "it depends on retries that are due after the run"
	case within(e.excused(margin)):
		o.Reason = "it was missed only through excused cases"
	case within(e.excused(margin) + e.unaccepted(margin, m)):
		o.Reason = "it was missed only through the events that were not accepted in time"
	case (traits&growing != 0 || e.metric.unit == perSecond) && unfinished && e.holdsFor(value, math.Inf(1), m):
		o.Reason = unsettled
	case mayRepeat:
		o.Reason = "it depends on retries that had not come yet; if those take minutes, add hurry or status.waiting to the profile"
	case traits&waiting != 0 && within(margin.Unpromised):
		o.Reason = unpromised
	case e.metric.name == "dlq" && j.MissedLetters() && e.holdsFor(value, math.Inf(1), m):
		o.Reason = "the DLQ could not be watched"
	case e.metric.name == "dlq" && j.UnjoinedLetters() && *r.All.DLQ == 0 && e.holdsFor(value, math.Inf(1), m):
		o.Reason = "no dead letter matches an event of this run"
	case j.holdsWithoutHarness(e, value, m, all.totals):
		o.Reason = "it was missed only through the generator's own lag"
	case (traits&waiting != 0 || e.metric.name == "unsent") && (j.End == nil || j.End.Ending == history.Interrupted):
		o.Reason = "the run was cut short"
	default:
		o.Verdict = Fail
	}
	return o
}

// excused is how far the excused cases can have moved its metric.
func (e Expectation) excused(margin totals.Margin) int {
	switch {
	case e.metric.name == "max_attempts":
		return margin.MostAttempts
	case e.metric.traits&perAttempt != 0:
		return margin.Attempts
	case e.metric.traits&perOutcome != 0:
		return margin.Outcomes
	}
	return 0
}

// reach is how far some deliveries can move its metric by taking another course, with as many attempts as any other.
func (e Expectation) reach(deliveries int, m *totals.Metrics) int {
	switch {
	case e.metric.traits&perAttempt != 0:
		return deliveries * (cmp.Or(m.MaxAttempts, 1) + 1)
	case e.metric.traits&perOutcome != 0:
		return deliveries
	}
	return 0
}

// mayYetHold reports whether the deliveries that are waiting could still bring its metric to the bound.
func (e Expectation) mayYetHold(value float64, m *totals.Metrics) bool {
	switch traits := e.metric.traits; {
	case traits&perAttempt != 0:
		return e.holdsFor(value, math.Inf(1), m)
	case traits&waiting != 0:
		return e.holdsFor(value-float64(m.Waiting), value, m)
	}
	return e.holdsFor(value, value+float64(e.reach(m.Waiting, m)), m)
}

// unaccepted is how far the deliveries that never came about can have, each with as many attempts as any other.
func (e Expectation) unaccepted(margin totals.Margin, m *totals.Metrics) int {
	switch {
	case e.metric.traits&growing == 0 || e.metric.unit == number:
		return 0
	case e.metric.traits&perAttempt != 0:
		return e.reach(margin.Unaccepted, m)
	}
	return margin.Unaccepted
}

// holdsWithoutHarness takes out of a time, or of a rate, what a late generator and stalls added.
func (j *Judge) holdsWithoutHarness(e Expectation, value float64, m *totals.Metrics, all *totals.Totals) bool {
	header, settled := j.Header, all.LastSettled()
	switch traits := e.metric.traits; {
	case traits&timed != 0:
		part, _ := e.part(header)
		part.SendersShare = true
		value, _ = e.Read(new(all.Of(part)))
		return e.holdsFor(value, value, m)
	case traits&lagged != 0 && e.metric.unit == seconds:
		return e.holdsFor(value-j.HarnessShare(settled-totals.Seconds(value).Duration(), settled).Seconds(), value, m)
	case traits&lagged != 0:
		length := header.LoadEnds - header.Warmup
		return length > 0 && e.holdsFor(value, value*(1+j.HarnessShare(header.LoadEnds, settled).Seconds()/length.Seconds()), m)
	}
	return false
}

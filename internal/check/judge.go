package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// KnownExpectations is the name under which a profile lists a scenario's missed expectations as a known failure.
const KnownExpectations = "expect"

type judge struct {
	Result
	ledger      *ledger.Ledger
	findings    []*finding
	lag         ownLag
	reach       reach
	leeways     leeways
	lastSettled time.Duration
}

// Judge runs every check and expectation on a ledger.
func Judge(l *ledger.Ledger) Result {
	j := &judge{ledger: l, reach: newReach(l.Disturbances), leeways: leeways{limit: l.Header.Promises.MaxAttempts}}
	j.Measurement = l.Measure(ledger.Scope{})
	if l.End != nil && l.End.Ending == history.Skipped {
		return Result{Verdict: Skipped, Reasons: []string{l.End.Reason}, Measurement: j.Measurement}
	}
	if l.End != nil && l.End.Ending == history.SetupFailed {
		return Result{Verdict: Inconclusive, Reasons: []string{"set-up failed: " + l.End.Reason}, Measurement: j.Measurement}
	}

	var expectations []Expectation
	for _, text := range l.Header.Expect {
		var e Expectation
		if err := e.UnmarshalText([]byte(text)); err != nil {
			j.Expectations = append(j.Expectations, Observation{Expect: text, Verdict: Inconclusive, Reason: err.Error()})
			continue
		}
		expectations = append(expectations, e)
	}
	j.examine(expectations)
	j.discountStalls(expectations)
	j.discountRepeats(expectations)
	j.observeAll(expectations)
	j.decide()
	return j.Result
}

// examine shows every event to every rule, in one pass.
func (j *judge) examine(expectations []Expectation) {
	header := j.ledger.Header
	examiners := []examiner{each(noteSpoiled)(&finding{Ledger: j.ledger, leeways: &j.leeways})}
	for _, r := range rules {
		f := &finding{
			Check:  Check{Name: r.name, Examples: []Example{}, MustFail: slices.Contains(header.MustFail, r.name)},
			Ledger: j.ledger, expectations: expectations, leeways: &j.leeways,
		}
		j.findings = append(j.findings, f)
		if r.lacks != nil && r.lacks(header) != "" {
			f.Verdict, f.Reason = Skipped, r.lacks(header)
			continue
		}
		examiners = append(examiners, r.start(f))
	}
	for event, deliveries := range j.ledger.Events() {
		j.lag.add(event)
		j.noteSpan(event, deliveries)
		for _, e := range examiners {
			e.event(event, deliveries)
		}
	}
	for _, e := range examiners {
		if e.finish != nil {
			e.finish()
		}
	}
	for _, f := range j.findings {
		check := f.conclude()
		check.Known = check.Verdict == Fail && !check.MustFail && slices.Contains(header.KnownFailures, check.Name)
		j.Checks = append(j.Checks, check)
	}
}

// decide gives the run its verdict: a failure outranks a doubt.
func (j *judge) decide() {
	var failures, known, intended []string
	doubts := j.doubts()
	inDoubt := len(doubts) > 0
	for _, c := range j.Checks {
		switch {
		case c.Verdict == Fail && c.MustFail:
			intended = append(intended, fmt.Sprintf("%s failed %s, as this scenario exists to show", c.Name, times(c.Violations)))
		case c.Known:
			known = append(known, c.failure()+" (a known failure of this target)")
		case c.Verdict == Fail:
			failures = append(failures, c.failure())
		case c.MustFail && c.Verdict == Pass && !inDoubt:
			failures = append(failures, c.Name+" passed, but this scenario exists to see it fail")
		case c.Verdict == Inconclusive || c.MustFail && c.Verdict == Skipped:
			doubts = append(doubts, fmt.Sprintf("%s could not be decided: %s", c.Name, c.Reason))
		}
	}
	for _, o := range j.Expectations {
		missed := fmt.Sprintf("expected %s, but observed %s", o.Expect, o.Observed)
		switch {
		case o.Verdict == Fail && slices.Contains(j.ledger.Header.KnownFailures, KnownExpectations):
			known = append(known, missed+" (a known failure of this target)")
		case o.Verdict == Fail:
			failures = append(failures, missed)
		case o.Verdict == Inconclusive:
			doubts = append(doubts, fmt.Sprintf("%q could not be decided: %s", o.Expect, o.Reason))
		}
	}

	switch {
	case len(failures)+len(known) > 0:
		j.Verdict, j.Known, j.Reasons = Fail, len(failures) == 0, slices.Concat(failures, known, doubts)
	case len(doubts) > 0:
		j.Verdict, j.Reasons = Inconclusive, doubts
	default:
		j.Verdict, j.Reasons = Pass, intended
	}
}

func (c Check) failure() string {
	first := c.Examples[0]
	return fmt.Sprintf("%s failed %s, first for event %s: %s", c.Name, times(c.Violations), first.Marker, first.Detail)
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}

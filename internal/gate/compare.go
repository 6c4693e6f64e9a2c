// Package gate decides whether runs got worse than their baseline. Its answer is data, which report puts into words.
package gate

import (
	"slices"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/summary"
)

// Comparison holds runs against the runs of the same scenarios in a baseline.
type Comparison struct {
	Pairs   []Pair
	Missing []string // scenarios that only the baseline has
	Added   []string // scenarios that the baseline lacks
	// Unused are the tolerances that no baseline run had samples for, and that so gated nothing.
	Unused []string
}

// Pair is two runs of one scenario, and what got worse between them.
type Pair struct {
	Base, New    summary.Summary
	WorseVerdict bool
	// WorseChecks have a worse verdict, or else more violations. Base is empty for a check that is new.
	WorseChecks       []Both[check.Check]
	WorseExpectations []Both[check.Observation]
	Changes           []Change // of the metrics, for better or worse
	// Undecided is set if the new run is inconclusive, unlike the baseline, for a cause that may not be the sender's.
	Undecided bool
}

// Both is one thing in each run of a pair.
type Both[T any] struct{ Base, New T }

// Compare pairs runs by scenario.
func Compare(base, next []summary.Summary, tolerances []Tolerance) Comparison {
	var c Comparison
	named := func(runs []summary.Summary, scenario string) int {
		return slices.IndexFunc(runs, func(s summary.Summary) bool { return s.Scenario == scenario })
	}
	for _, s := range next {
		if i := named(base, s.Scenario); i >= 0 {
			c.Pairs = append(c.Pairs, newPair(base[i], s, tolerances))
		} else {
			c.Added = append(c.Added, s.Scenario)
		}
	}
	for _, s := range base {
		if named(next, s.Scenario) < 0 {
			c.Missing = append(c.Missing, s.Scenario)
		}
	}
	for _, t := range tolerances {
		if !slices.ContainsFunc(c.Pairs, func(p Pair) bool { _, sampled := read(t.Subject, p.Base); return sampled }) {
			c.Unused = append(c.Unused, t.String())
		}
	}
	return c
}

// Regressed reports whether any scenario got worse.
func (c Comparison) Regressed() bool { return slices.ContainsFunc(c.Pairs, Pair.Regressed) }

// Regressed reports whether anything got worse.
func (p Pair) Regressed() bool {
	return p.WorseVerdict || len(p.WorseChecks)+len(p.WorseExpectations) > 0 || slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Regressed })
}

// Undecided lists the scenarios whose new run proves too little to be called no worse.
func (c Comparison) Undecided() (scenarios []string) {
	for _, p := range c.Pairs {
		if p.Undecided {
			scenarios = append(scenarios, p.New.Scenario)
		}
	}
	return scenarios
}

func newPair(base, next summary.Summary, tolerances []Tolerance) Pair {
	p := Pair{Base: base, New: next}
	p.WorseVerdict = p.worse(base.Verdict, next.Verdict) || base.Known && next.Verdict == check.Fail && !next.Known
	p.Undecided = next.Verdict == check.Inconclusive && base.Verdict != check.Inconclusive && !p.WorseVerdict
	if base.Ran() && next.Ran() {
		p.compareChecks()
		p.compareMetrics(tolerances)
	}
	return p
}

func (p Pair) worse(was, now check.Verdict) bool {
	switch {
	case slices.Index(summary.Verdicts, now) <= max(slices.Index(summary.Verdicts, was), 0): // a check that is new counts as having passed
		return false
	case now == check.Skipped: // another target may promise less
		return p.Base.Target == p.New.Target && p.Base.SQS == p.New.SQS && !p.Mixed()
	case now == check.Inconclusive: // a starved or interrupted harness is not held against the sender
		return p.New.Ending == history.DrainLimit || p.New.Ending == history.SetupFailed
	default:
		return true
	}
}

// Mixed is true of a forecast and a measurement.
func (p Pair) Mixed() bool { return (p.Base.Forecast == nil) != (p.New.Forecast == nil) }

func (p *Pair) compareChecks() {
	for _, now := range p.New.Checks {
		was := checkNamed(p.Base, now.Name)
		// Which deliveries a race in the sender hits is a matter of timing, whatever the scenario.
		limit := noise{chance: true, timed: 1, weight: 1}.limit(float64(was.Violations) * ratio(p.New.Metrics.Planned, p.Base.Metrics.Planned))
		more := now.Violations > was.Violations && float64(now.Violations) > limit
		if isNew := was.Name == "" && now.Verdict == check.Skipped; !now.MustFail && !isNew && (more || p.worse(was.Verdict, now.Verdict)) {
			p.WorseChecks = append(p.WorseChecks, Both[check.Check]{was, now})
		}
	}
	for _, now := range p.New.Expectations {
		for _, was := range p.Base.Expectations {
			if was.Expect == now.Expect && p.worse(was.Verdict, now.Verdict) {
				p.WorseExpectations = append(p.WorseExpectations, Both[check.Observation]{was, now})
			}
		}
	}
}

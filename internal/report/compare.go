package report

import (
	"fmt"
	"slices"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/format"
)

// Comparison holds runs against the runs of the same scenarios in a baseline.
type Comparison struct {
	Pairs   []Pair
	Missing []string // scenarios that only the baseline has
	Added   []string // scenarios that the baseline lacks
	// Unused are the tolerances that no baseline run had samples for, and that so gated nothing.
	Unused []string
}

// Pair is two runs of one scenario.
type Pair struct {
	Base, New   Summary
	Changes     []Change
	Regressions []string
	// Undecided is set if the new run is inconclusive, unlike the baseline, for a cause that may not be the sender's.
	Undecided bool
	Notes     []string // how the runs differ, apart from their results
}

// Change is one metric in both runs, written for people.
type Change struct {
	Metric    string `json:"metric"`
	Base      string `json:"base"`
	New       string `json:"new"`
	Change    string `json:"change"`
	Limit     string `json:"limit"` // empty if it is not gated
	Regressed bool   `json:"regressed"`
}

// Compare pairs runs by scenario.
func Compare(base, next []Summary, tolerances []Tolerance) Comparison {
	var c Comparison
	named := func(runs []Summary, scenario string) int {
		return slices.IndexFunc(runs, func(s Summary) bool { return s.Scenario == scenario })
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
func (c Comparison) Regressed() bool { return len(c.regressed()) > 0 }

func (c Comparison) regressed() []Pair {
	return slices.DeleteFunc(slices.Clone(c.Pairs), func(p Pair) bool { return len(p.Regressions) == 0 })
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

// Err says why the comparison could not gate what it was asked to. A command then exits 2, unless there is a regression.
func (c Comparison) Err() error {
	switch {
	case len(c.Pairs) == 0:
		return fmt.Errorf("nothing to compare: the baseline has %s, and the new runs are of %s",
			format.Plain(format.Some(c.Missing, 5)), format.Plain(format.Some(c.Added, 5)))
	case len(c.Unused) > 0:
		return fmt.Errorf("--tolerance %s gates nothing: no baseline run has samples of that metric or group", format.Plain(c.Unused[0]))
	default:
		return nil
	}
}

func (c *Comparison) pairOf(scenario string) *Pair {
	if c != nil {
		if i := slices.IndexFunc(c.Pairs, func(p Pair) bool { return p.New.Scenario == scenario }); i >= 0 {
			return &c.Pairs[i]
		}
	}
	return nil
}

func (c *Comparison) regressionsOf(scenario string) []string {
	if p := c.pairOf(scenario); p != nil {
		return p.Regressions
	}
	return nil
}

func newPair(base, next Summary, tolerances []Tolerance) Pair {
	p := Pair{Base: base, New: next}
	p.noteDifferences()
	if p.worse(base.Verdict, next.Verdict) || base.Known && next.Verdict == check.Fail && !next.Known {
		p.regress("the verdict went from %s to %s: %s", base.Word(), next.Word(), next.Reason())
	}
	p.Undecided = next.Verdict == check.Inconclusive && base.Verdict != check.Inconclusive && len(p.Regressions) == 0
	if base.ran() && next.ran() {
		p.compareChecks()
		p.compareMetrics(tolerances)
	}
	return p
}

func (p *Pair) regress(text string, args ...any) {
	p.Regressions = append(p.Regressions, fmt.Sprintf(text, args...))
}

func (p *Pair) worse(was, now check.Verdict) bool {
	switch {
	case severity[now] <= severity[was]:
		return false
	case now == check.Skipped: // another target may promise less
		return p.Base.Target == p.New.Target && p.Base.SQS == p.New.SQS && !p.mixed()
	case now == check.Inconclusive: // a starved or interrupted harness is not held against the sender
		return p.New.Ending == history.DrainLimit || p.New.Ending == history.SetupFailed
	default:
		return true
	}
}

func (p *Pair) mixed() bool { return (p.Base.Forecast == nil) != (p.New.Forecast == nil) }

func (p *Pair) noteDifferences() {
	base, next := p.Base, p.New
	note := func(applies bool, text string, args ...any) {
		if applies {
			p.Notes = append(p.Notes, fmt.Sprintf(text, args...))
		}
	}
	note(p.mixed() && base.Forecast != nil, "the baseline is a forecast, and the new run a measurement")
	note(p.mixed() && next.Forecast != nil, "the baseline is a measurement, and the new run a forecast")
	note(!p.mixed() && next.Forecast != nil, "both are forecasts: nothing was measured")
	note(next.Verdict == check.Skipped && base.Verdict != check.Skipped, "it is now skipped: %s", next.Reason())
	note(!base.ran() && next.ran(), "the baseline did not run (%s), so no count is compared", base.Word())
	note(base.Target != next.Target, "the target was %s and is %s", base.Target, next.Target)
	note(base.SQS != next.SQS && !p.mixed(), "SQS was %s and is %s", base.SQS, next.SQS)
	note(base.Seed != next.Seed, "the seeds differ, so counts get a margin for chance")
	note(!samePlan(base, next), "the load, the groups or the chaos differ, so counts are compared in proportion")
}

func (p *Pair) compareChecks() {
	for _, now := range p.New.Checks {
		was := checkNamed(p.Base, now.Name)
		switch before, after := float64(was.Violations), float64(now.Violations); {
		case now.MustFail:
		case p.worse(was.Verdict, now.Verdict) && was.Name == "":
			p.regress("the new check %s ended %s: %s", now.Name, now.Verdict, findings(now))
		case p.worse(was.Verdict, now.Verdict):
			p.regress("check %s went from %s to %s: %s", now.Name, was.Verdict, now.Verdict, findings(now))
		case after > before:
			// Which deliveries a race in the sender hits is a matter of timing, whatever the scenario.
			expected := before * ratio(p.New.Metrics.Planned, p.Base.Metrics.Planned)
			if after > (noise{chance: true, timed: 1, weight: 1}).limit(expected) {
				p.regress("check %s went from %s to %s violations", now.Name, format.Count(was.Violations), format.Count(now.Violations))
			}
		}
	}
	for _, now := range p.New.Expectations {
		for _, was := range p.Base.Expectations {
			if was.Expect == now.Expect && p.worse(was.Verdict, now.Verdict) {
				p.regress("expect %s went from %s to %s: %s", now.Expect, was.Verdict, now.Verdict, observed(now))
			}
		}
	}
}

package report

import (
	"fmt"
	"math"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/gate"
	"github.com/hookforge/hookforge/internal/report/format"
)

// shownChanges has room for the metrics that every comparison has, and about as many again.
const shownChanges = 44

// regressions says in a sentence each what got worse.
func regressions(p gate.Pair) (all []string) {
	add := func(text string, args ...any) { all = append(all, fmt.Sprintf(text, args...)) }
	if p.WorseVerdict {
		add("the verdict went from %s to %s: %s", verdictWord(p.Base), verdictWord(p.New), mainReason(p.New))
	}
	for _, c := range p.WorseChecks {
		switch was, now := c.Base, c.New; {
		case was.Name == "":
			add("the new check %s ended %s: %s", now.Name, now.Verdict, findings(now))
		case was.Verdict != now.Verdict:
			add("check %s went from %s to %s: %s", now.Name, was.Verdict, now.Verdict, findings(now))
		default:
			add("check %s went from %s to %s violations", now.Name, format.Count(was.Violations), format.Count(now.Violations))
		}
	}
	for _, o := range p.WorseExpectations {
		add("expect %s went from %s to %s: %s", o.New.Expect, o.Base.Verdict, o.New.Verdict, observed(o.New))
	}
	for _, c := range p.Changes {
		if c.Regressed {
			add("metric %s went from %s to %s, past its limit of %s", c.Name(), show(c, c.Base), show(c, c.New), show(c, c.Limit))
		}
	}
	return all
}

// differences says how two runs differ, apart from their results.
func differences(p gate.Pair) (notes []string) {
	base, next := p.Base, p.New
	note := func(applies bool, text string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(text, args...))
		}
	}
	note(p.Mixed() && base.Forecast != nil, "the baseline is a forecast, and the new run a measurement")
	note(p.Mixed() && next.Forecast != nil, "the baseline is a measurement, and the new run a forecast")
	note(!p.Mixed() && next.Forecast != nil, "both are forecasts: nothing was measured")
	note(next.Verdict == check.Skipped && base.Verdict != check.Skipped, "it is now skipped: %s", mainReason(next))
	note(!base.Ran() && next.Ran(), "the baseline did not run (%s), so no count is compared", verdictWord(base))
	note(base.Target != next.Target, "the target was %s and is %s", base.Target, next.Target)
	note(base.SQS != next.SQS && !p.Mixed(), "SQS was %s and is %s", base.SQS, next.SQS)
	note(base.Seed != next.Seed, "the seeds differ, so counts get a margin for chance")
	note(!p.SamePlan(), "the load, the groups or the chaos differ, so counts are compared in proportion")
	return notes
}

// change is one metric in both runs, written for people.
type change struct {
	Metric    string `json:"metric"`
	Base      string `json:"base"`
	New       string `json:"new"`
	Change    string `json:"change"`
	Limit     string `json:"limit"` // empty if it is not gated
	Regressed bool   `json:"regressed"`
}

func changes(p gate.Pair) (all []change) {
	for _, c := range p.Changes[:min(len(p.Changes), shownChanges)] {
		written := change{c.Name(), show(c, c.Base), show(c, c.New), difference(c), "", c.Regressed}
		if c.Limit != nil {
			written.Limit = show(c, c.Limit)
		}
		all = append(all, written)
	}
	return all
}

func show(c gate.Change, value *float64) string {
	switch {
	case value == nil:
		return "none"
	case c.IsTime():
		return format.Seconds(*value)
	case c.Metric() == "throughput":
		return format.Rate(*value)
	default:
		return format.Count(int(*value))
	}
}

func difference(c gate.Change) string {
	if c.Base == nil || c.New == nil || *c.Base == *c.New {
		return ""
	}
	sign, by := "+", math.Abs(*c.New-*c.Base)
	if *c.New < *c.Base {
		sign = "-"
	}
	if *c.Base > 0 && (c.IsTime() || c.Metric() == "throughput") {
		return sign + format.Number(math.Round(1000*by / *c.Base)/10) + "%"
	}
	return sign + show(c, &by)
}

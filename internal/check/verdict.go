package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/totals"
	"github.com/hookforge/hookforge/internal/units"
)

// KnownExpectations is the name under which a profile lists a scenario's missed expectations as a known failure.
const KnownExpectations = "expect"

func (j *Judge) decide(all *account) Result {
	r := Result{Ledger: j.Ledger, All: all.totals.Of(totals.Part{Group: totals.AllGroups}), Series: all.totals.Series()}
	for group := range j.Header.Groups {
		part := totals.Part{Group: group}
		r.Groups, r.Margins = append(r.Groups, all.totals.Of(part)), append(r.Margins, all.totals.MarginOf(part))
	}
	switch end := cmp.Or(j.End, &history.End{}); end.Ending {
	case history.Skipped:
		r.Verdict, r.Reasons = Skipped, []string{end.Reason}
		return r
	case history.SetupFailed:
		r.Verdict, r.Reasons = Inconclusive, []string{"set-up failed: " + end.Reason}
		return r
	}

	for i, rule := range rules {
		if rule.concerns != nil && !rule.concerns(j, all) && !slices.Contains(j.Header.MustFail, rule.name) {
			all.checks[i] = tally{}
			continue
		}
		if rule.whole != nil && j.skipped[i] == "" {
			rule.whole(j, all, &all.checks[i])
		}
		r.Checks = append(r.Checks, j.conclude(i, all, &r.All))
	}
	unmet := j.observeAll(&r, all)
	r.Stories, r.Unfelt = j.stories(&r, all), j.unfeltSteps(all)
	slight := j.missedRequests(all)
	r.IdleSteps = len(slight)
	j.weigh(&r, append(j.doubts(&r, all), unmet...), slight)
	return r
}

// conclude gives one rule its verdict.
func (j *Judge) conclude(rule int, all *account, m *totals.Metrics) Check {
	t, name := &all.checks[rule], rules[rule].name
	c := Check{
		Name: name, Verdict: Inconclusive, MustFail: slices.Contains(j.Header.MustFail, name),
		Violations: t.violations.count, Examples: j.examples(&t.violations), Excused: t.excused.count,
	}
	if c.Excused > 0 {
		c.ExcusedExamples = j.examples(&t.excused)
	}
	for cause := evidence.Any; cause > evidence.Chaos && c.Reason == ""; cause-- {
		needed := &t.needed[cause]
		if why := j.TooConvenient(cause, needed.count, int(float64(m.Deliveries)/j.Header.Scale())); why != "" {
			c.Reason = why + " " + Check{Name: name, Violations: needed.count, Examples: j.examples(needed)}.failure()
		}
	}
	verdict, lacking := rules[rule].lacks(j, all, m)
	switch {
	case j.skipped[rule] != "":
		c.Verdict, c.Reason = Skipped, j.skipped[rule]
	case c.Violations > 0:
		c.Verdict, c.Reason = Fail, ""
		c.Known = !c.MustFail && slices.Contains(j.Header.KnownFailures, name)
	case t.doubts.count > 0:
		c.Reason = t.doubts.first[0].Detail
	case c.Reason != "":
	case lacking != "":
		c.Verdict, c.Reason = verdict, lacking
	default:
		c.Verdict = Pass
	}
	return c
}

// weigh gives the run its verdict: a failure outranks a doubt.
func (j *Judge) weigh(r *Result, doubts, slight []string) {
	const listed = " (a known failure of this target)"
	var failures, known, intended, said []string
	inDoubt := len(doubts)+len(slight) > 0
	for _, c := range r.Checks {
		switch {
		case c.Verdict == Fail && c.MustFail:
			intended = append(intended, fmt.Sprintf("%s failed %s, as this scenario exists to show", c.Name, times(c.Violations)))
		case c.Known:
			known = append(known, c.failure()+listed)
		case c.Verdict == Fail:
			failures = append(failures, c.failure())
		case c.MustFail && c.Verdict == Pass && !inDoubt:
			failures = append(failures, c.Name+" passed, but this scenario exists to see it fail")
		case slices.Contains(said, c.Reason), c.Name == noLossName && r.All.Pending > r.All.Waiting:
		case c.Verdict == Inconclusive || c.MustFail && c.Verdict == Skipped:
			doubts, said = append(doubts, fmt.Sprintf("%s could not be decided: %s", c.Name, c.Reason)), append(said, c.Reason)
		}
	}
	for _, o := range r.Expectations {
		missed := fmt.Sprintf("expected %s, but observed %s", o.Expect, o.Observed)
		switch {
		case o.Verdict == Fail && slices.Contains(j.Header.KnownFailures, KnownExpectations):
			known = append(known, missed+listed)
		case o.Verdict == Fail:
			failures = append(failures, missed)
		case o.Reason == unsettled && len(doubts) > 0: // one of those says why
		case o.Verdict == Inconclusive:
			doubts = append(doubts, fmt.Sprintf("%q could not be decided: %s", o.Expect, o.Reason))
		}
	}

	if len(intended) == 0 { // or else the steps did show what they were meant to
		doubts = append(doubts, slight...)
	}
	switch remarks := j.remarks(r); {
	case len(failures)+len(known) > 0:
		r.Verdict, r.Known, r.Reasons = Fail, len(failures) == 0, slices.Concat(failures, known, remarks, doubts)
	case len(doubts) > 0:
		r.Verdict, r.Reasons = Inconclusive, slices.Concat(doubts, remarks)
	default:
		r.Verdict, r.Reasons = Pass, slices.Concat(intended, remarks)
	}
}

// remarks change no verdict, but nobody should read one without them.
func (j *Judge) remarks(r *Result) (remarks []string) {
	if r.All.Waiting > 0 {
		remarks = append(remarks, units.Plural(r.All.Waiting, "delivery is", "deliveries are")+
			" waiting for a retry after the run, by the sender's own record; give the profile a hurry to see what becomes of them")
	}
	for _, o := range r.Expectations {
		if o.Verdict == Skipped {
			remarks = append(remarks, fmt.Sprintf("%q was skipped, at %s: %s", o.Expect, o.Observed, o.Reason))
		}
	}
	if strays := r.All.Strays; strays > 0 && r.All.Lost+r.All.Pending > r.All.Waiting {
		remarks = append(remarks, units.Plural(strays, "request", "requests")+
			" reached the receiver in which no event could be found, and may have held what is missing: the payload must be passed on as JSON, to the URL that was given")
	}
	if j.End != nil && j.End.Ending == history.DrainLimit && j.End.Open > 0 {
		remarks = append(remarks, "the drain limit ended the run while the sender still had "+units.Plural(j.End.Open, "request", "requests")+" open")
	}
	for _, step := range r.Unfelt {
		remarks = append(remarks, "nothing was seen to happen during "+step+": no publish was refused, and no delivery was late or cut off; doubt whatever it is said to excuse")
	}
	return remarks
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

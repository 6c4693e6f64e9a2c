package check

import (
	"cmp"
	"slices"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/totals"
)

// account is all that is kept of the events that were examined. Two accounts merge, in either order.
type account struct {
	totals     *totals.Totals
	checks     []tally // by rule
	witnesses  []witness
	waits      firstWaits
	steps      map[int]contact // by number
	sent, late int             // events
	statuses   int
}

func (j *Judge) newAccount() *account {
	return &account{totals: totals.New(j.Ledger, j.parts...), checks: make([]tally, len(rules)), witnesses: j.witnesses(), steps: map[int]contact{}}
}

func (a *account) addEvent(e *ledger.Event, margin totals.Margin) {
	a.totals.Add(e, margin)
	if e.Published {
		a.sent++
	}
	if e.SentLate {
		a.late++
	}
}

func (a *account) merge(other *account) {
	a.totals.Merge(other.totals)
	for i := range a.checks {
		a.checks[i].merge(&other.checks[i])
	}
	for i, w := range other.witnesses {
		a.witnesses[i].offer(w.best, w.delivery)
	}
	a.waits.keep(other.waits...)
	for step, met := range other.steps {
		a.steps[step] |= met
	}
	a.sent, a.late, a.statuses = a.sent+other.sent, a.late+other.late, a.statuses+other.statuses
}

// tally is what one rule has found.
type tally struct {
	violations, excused, doubts cases
	needed                      [evidence.Any + 1]cases // the deliveries that hold only if a cause is admitted
}

func (t *tally) add(v *view, f finding) {
	switch {
	case f.violation != nil:
		t.violations.add(v.Delivery, f.violation)
	case f.doubt != "":
		t.doubts.add(v.Delivery, func() string { return f.doubt })
	case f.without != nil:
		t.needed[f.needs].add(v.Delivery, f.without)
	}
	// The sender's own slowness leaves a case undecided, not excused.
	for i := 0; i < len(f.excuses) && f.needs != evidence.SlowSender; i++ {
		t.excused.add(v.Delivery, f.excuses[i])
	}
}

func (t *tally) merge(other *tally) {
	t.violations.merge(&other.violations)
	t.excused.merge(&other.excused)
	t.doubts.merge(&other.doubts)
	for cause := range t.needed {
		t.needed[cause].merge(&other.needed[cause])
	}
}

const keptExamples = 5

// cases counts some, and keeps those of the first events.
type cases struct {
	count int
	first []Story
}

func byEvent(a, b *ledger.Delivery) int {
	return cmp.Or(a.Event.Number-b.Event.Number, a.Endpoint-b.Endpoint)
}

func (c *cases) add(d *ledger.Delivery, what sentence) {
	if c.count++; len(c.first) < keptExamples || byEvent(d, c.first[keptExamples-1].Delivery) < 0 {
		c.keep(Story{Delivery: d, Detail: what()})
	}
}

func (c *cases) merge(other *cases) {
	c.count += other.count
	c.keep(other.first...)
}

func (c *cases) keep(stories ...Story) {
	c.first = append(c.first, stories...)
	slices.SortStableFunc(c.first, func(a, b Story) int { return byEvent(a.Delivery, b.Delivery) })
	c.first = c.first[:min(len(c.first), keptExamples)]
}

func (j *Judge) examples(c *cases) []Example {
	examples := []Example{}
	for _, s := range c.first {
		e := Example{Event: s.Event.Number, Marker: j.Marker(s.Event.Number), Endpoint: s.Endpoint, Detail: s.Detail}
		if s.Endpoint != history.Canary {
			e.Group = j.Header.Groups[j.Layout.TopicOf(s.Endpoint).Group].Name
		}
		examples = append(examples, e)
	}
	return examples
}

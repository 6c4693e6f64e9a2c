package check

import (
	"slices"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/totals"
)

// Judge follows one run. Add its records, and ask for its Result at any time.
type Judge struct {
	*ledger.Ledger
	expectations, assumptions []Expectation
	parts                     []totals.Part // that those and the conditions speak of
	skipped                   []string      // by rule: why, if it is
	closed                    *account      // of the events that the ledger has closed
	view                      view          // memory to reuse
}

// New starts judging the history that header opens. Conditions are those that Holds will be asked about.
func New(header *history.Header, conditions ...Expectation) *Judge {
	j := &Judge{expectations: parseAll(header.Expect), assumptions: parseAll(header.Assume)}
	j.Ledger = ledger.New(header, func(e *ledger.Event) { j.examine(j.closed, e) })
	for _, e := range slices.Concat(j.expectations, j.assumptions, conditions) {
		if part, known := e.part(header); known {
			j.parts = append(j.parts, part)
			part.SendersShare = e.metric.traits&timed != 0
			j.parts = append(j.parts, part)
		}
	}
	for _, r := range rules {
		j.skipped = append(j.skipped, r.whySkipped(header))
	}
	j.closed = j.newAccount()
	return j
}

// Read judges a history file. The held events stay open, so that their whole story can be told.
func Read(path string, held ...int) (j *Judge, err error) {
	_, err = ledger.Read(path, func(header *history.Header) *ledger.Ledger {
		j = New(header)
		for _, event := range held {
			j.Hold(event)
		}
		return j.Ledger
	})
	return j, err
}

// Result judges the run as it stands: the events that have closed, and those that are open.
func (j *Judge) Result() Result {
	all := j.newAccount()
	all.merge(j.closed)
	for _, e := range j.Open() {
		j.examine(all, e)
	}
	return j.decide(all)
}

// Holds evaluates a condition on a run that is under way.
func (j *Judge) Holds(e Expectation) bool {
	part, known := e.part(j.Header)
	m := totals.Metrics{Counts: j.Live()}
	if known && (e.metric.traits&live == 0 || part != totals.Part{Group: totals.AllGroups}) {
		all := totals.New(j.Ledger, part)
		all.Merge(j.closed.totals)
		for _, event := range j.Open() {
			all.Add(event, totals.Margin{})
		}
		m = all.Of(part)
	}
	value, sampled := e.Read(&m)
	return known && sampled && e.base(&m) > 0 && e.holdsFor(value, value, &m)
}

// examine enters one event in an account.
func (j *Judge) examine(into *account, e *ledger.Event) {
	var margin totals.Margin
	v := &j.view
	for i := range e.Deliveries {
		v.open(j, &e.Deliveries[i])
		for n, r := range rules {
			if j.skipped[n] == "" && r.judge != nil {
				into.checks[n].add(v, v.apply(r))
			}
		}
		margin.Add(v.margin())
		into.show(v)
		into.waits.note(v)
		if v.Claim != nil {
			into.statuses++
		}
		into.noteSteps(v)
	}
	into.addEvent(e, margin)
}

// apply judges a delivery by one rule. It admits one cause after another until the rule holds, so
// a violation is what stands under every reading. Most deliveries need only the first.
func (v *view) apply(r rule) finding {
	judge := r.judge
	if v.Event.Reopened && r.late == nil {
		return finding{}
	} else if v.Event.Reopened {
		judge = r.late
	}
	strict := judge(v.under(evidence.Chaos))
	found := strict
	for cause := evidence.Chaos + 1; cause <= evidence.Any && found.violation != nil; cause++ {
		found = judge(v.under(cause))
		found.needs, found.without = cause, strict.violation
	}
	if found.violation == nil {
		v.excused = max(v.excused, found.attempts)
		v.hindered = v.hindered || found.hindered
	}
	return found
}

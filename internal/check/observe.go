package check

import (
	"fmt"
	"math"
	"time"

	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/units"
)

// observeAll judges the expectations, in at most two more passes however many there are.
func (j *judge) observeAll(expectations []Expectation) {
	var windowed, fair partList
	for _, e := range expectations {
		if part, ok := e.part(j.ledger); ok && e.Scheduled != nil {
			windowed.add(part)
		}
	}
	windowed.measure(j.ledger)

	first := len(j.Expectations)
	missed := map[int]ledger.Part{}
	for i, e := range expectations {
		part, known := e.part(j.ledger)
		m := &j.All
		switch {
		case !known:
			m = &ledger.Metrics{}
		case e.Scheduled != nil:
			m = windowed.of(part)
		case e.Group != "":
			m = &j.Groups[part.Group]
		}
		o := j.observe(e, part, m)
		if j.Expectations = append(j.Expectations, o); o.Verdict == Fail && e.metric.traits&timed != 0 {
			part.FromSend = true
			missed[i] = part
			fair.add(part)
		}
	}

	fair.measure(j.ledger)
	for i, part := range missed {
		e, m := expectations[i], fair.of(part)
		if value, sampled := e.Read(m); sampled && e.holdsFor(value, value, m) {
			j.Expectations[first+i].Verdict, j.Expectations[first+i].Reason = Inconclusive, throughLag
		}
	}
}

const throughLag = "it was missed only through the generator's own lag"

// observe judges an expectation. A missed bound only fails the sender if nothing else can account for it.
func (j *judge) observe(e Expectation, part ledger.Part, m *ledger.Metrics) Observation {
	value, sampled := e.Read(m)
	if !sampled || e.base(m) == 0 {
		return Observation{Expect: e.text, Observed: "no samples", Verdict: Inconclusive, Reason: "it had no samples"}
	}

	o := Observation{Expect: e.text, Observed: e.Format(value), Verdict: Inconclusive}
	if e.share {
		o.Observed = fmt.Sprintf("%s (%.4g%%)", o.Observed, 100*value/e.base(m))
	}
	unfinished := m.Pending+j.All.Unsent > 0 || j.ledger.End == nil
	switch traits := e.metric.traits; {
	case e.holdsFor(value, value, m):
		o.Verdict = Pass
	case j.holdsWithLeeway(e, part, value, m):
		o.Reason = "it was missed only through excused cases"
	case (traits&growing != 0 || e.metric.unit == perSecond) && unfinished && e.holdsFor(value, math.Inf(1), m):
		o.Reason = "it might have held if every event had been sent and had settled"
	case e.metric.name == "dlq" && j.ledger.MissedLetters() && e.holdsFor(value, math.Inf(1), m):
		o.Reason = "the DLQ could not be watched"
	case traits&lagged != 0 && j.holdsWithoutLag(e, value, m):
		o.Reason = throughLag
	case (e.metric.name == "pending" || e.metric.name == "backlog" || e.metric.name == "unsent") && j.cutShort():
		o.Reason = "the run was cut short"
	default:
		o.Verdict = Fail
	}
	return o
}

// holdsWithLeeway moves a value by as much as the excused cases among its own deliveries can have.
func (j *judge) holdsWithLeeway(e Expectation, part ledger.Part, value float64, m *ledger.Metrics) bool {
	margin, scale := 0.0, j.ledger.Scale()
	for _, l := range j.leeways.all {
		switch {
		case part.Group != ledger.AllGroups && part.Group != int(l.group), e.Scheduled != nil && !e.Scheduled.Contains(l.scheduled):
		case e.metric.name == "max_attempts":
			margin = max(margin, float64(l.attempts))
		case e.metric.traits&excusable != 0:
			margin += float64(l.attempts) * scale
		case e.metric.traits&fated != 0 && l.fateful:
			margin += scale
		}
	}
	return margin > 0 && e.holdsFor(value-margin, value+margin, m)
}

// holdsWithoutLag allows for a generator that finished late, and for stalls while the sender caught up.
func (j *judge) holdsWithoutLag(e Expectation, value float64, m *ledger.Metrics) bool {
	header := j.ledger.Header
	if e.metric.unit == seconds {
		lost := j.lag.last + j.ledger.Stalled(j.lastSettled-ledger.Seconds(value).Duration(), j.lastSettled)
		return e.holdsFor(value-lost.Seconds(), value, m)
	}
	length, lost := header.LoadEnds-header.Warmup, j.lag.last+j.ledger.Stalled(header.LoadEnds, j.lastSettled)
	return length > 0 && e.holdsFor(value, value*(1+lost.Seconds()/length.Seconds()), m)
}

// partList measures each distinct part once.
type partList struct {
	parts   []ledger.Part
	numbers map[partKey]int
	metrics []ledger.Metrics
}

type partKey struct {
	group    int
	from, to time.Duration
}

func keyOf(p ledger.Part) partKey {
	if p.Scheduled == nil {
		return partKey{p.Group, -1, units.Forever}
	}
	return partKey{p.Group, p.Scheduled.From, p.Scheduled.To}
}

func (ps *partList) add(p ledger.Part) {
	if ps.numbers == nil {
		ps.numbers = map[partKey]int{}
	}
	if _, known := ps.numbers[keyOf(p)]; !known {
		ps.numbers[keyOf(p)], ps.parts = len(ps.parts), append(ps.parts, p)
	}
}

func (ps *partList) measure(l *ledger.Ledger) { ps.metrics = l.MeasureParts(ps.parts) }

func (ps *partList) of(p ledger.Part) *ledger.Metrics { return &ps.metrics[ps.numbers[keyOf(p)]] }

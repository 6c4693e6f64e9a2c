package check

import (
	"fmt"
	"math"

	"github.com/hookforge/hookforge/internal/ledger"
)

// observe judges an expectation. A missed bound only fails the sender if
// nothing else can account for it.
func (j *judge) observe(e Expectation) Observation {
	measured := j.Measurement
	if e.Scheduled != nil {
		measured = j.ledger.Measure(ledger.Scope{Scheduled: e.Scheduled})
	}
	m := e.among(j.ledger, measured)
	value, sampled := e.Read(m)
	if !sampled || e.base(m) == 0 {
		return Observation{Expect: e.text, Observed: "no samples", Verdict: Inconclusive, Reason: "it had no samples"}
	}

	o := Observation{Expect: e.text, Observed: e.Format(value), Verdict: Inconclusive}
	if e.share {
		o.Observed = fmt.Sprintf("%s (%.4g%%)", o.Observed, 100*value/e.base(m))
	}
	excused := j.excused(e)
	unfinished := m.Pending+j.All.Unsent > 0 || j.ledger.End == nil
	switch traits := e.metric.traits; {
	case e.holdsFor(value, value, m):
		o.Verdict = Pass
	case traits&excusable != 0 && excused > 0 && e.holdsFor(value-excused, value+excused, m):
		o.Reason = "it was missed only through excused cases"
	case (traits&growing != 0 || e.metric.unit == perSecond) && unfinished && e.holdsFor(value, math.Inf(1), m):
		o.Reason = "it might have held if every event had been sent and had settled"
	case traits&lagged != 0 && j.holdsWithoutLag(e, value, m):
		o.Reason = "it was missed only through the generator's own lag"
	case (e.metric.name == "pending" || e.metric.name == "unsent") && j.cutShort():
		o.Reason = "the run was cut short"
	default:
		o.Verdict = Fail
	}
	return o
}

// excused is the most cases that any one check excused in the expectation's group.
func (j *judge) excused(e Expectation) float64 {
	most := 0
	for _, f := range j.findings {
		count := 0
		for group, excused := range f.excusedIn {
			if e.Group == "" || group == e.groupIndex(j.ledger) {
				count += excused
			}
		}
		most = max(most, count)
	}
	return float64(most)
}

func (j *judge) holdsWithoutLag(e Expectation, value float64, m *ledger.Metrics) bool {
	switch e.metric.name {
	case "drain_time", "recovery_time":
		return e.holdsFor(value-j.lag.last.Seconds(), value, m)
	case "throughput":
		length := j.ledger.Header.LoadEnds - j.ledger.Header.Warmup
		return length > 0 && e.holdsFor(value, value*(1+j.lag.last.Seconds()/length.Seconds()), m)
	}
	fair := e.among(j.ledger, j.ledger.Measure(ledger.Scope{Scheduled: e.Scheduled, FromSend: true}))
	fromSend, sampled := e.Read(fair)
	return sampled && e.holdsFor(fromSend, fromSend, fair)
}

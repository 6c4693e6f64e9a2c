// Package export writes a run in the formats of other tools.
package export

import (
	"bufio"
	"cmp"
	"io"
	"net/http"
	"slices"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/units"
)

// measured is one thing that was timed. Like every latency in a report, it counts from its event's scheduled time.
type measured struct {
	scheduled, ended time.Duration
	status           int
	problem          string // empty for a success
}

// measure is its publish, up to the answer, or each delivery that was owed: up to its arrival, or else until it settled.
func measure(e *ledger.Event, deliveries bool) (measures []measured) {
	if !e.Published {
		return nil
	}
	if !deliveries {
		m := measured{e.Scheduled, e.Answered, e.Status, ""}
		if e.Outcome != history.Accepted {
			m.problem = string(e.Outcome)
		}
		return []measured{m}
	}
	for _, d := range e.Deliveries {
		m := measured{e.Scheduled, cmp.Or(d.Settled, units.Forever), 0, string(d.State)}
		if d.Taken != nil {
			m.ended, m.status, m.problem = d.Taken.Arrived, d.Taken.Status, ""
		} else if last := d.Last(); last != nil {
			m.status = last.Status
		}
		if d.State != ledger.NotOwed {
			measures = append(measures, m)
		}
	}
	return measures
}

// Vegeta writes a history's publishes, or its deliveries, as vegeta's results in JSON Lines.
func Vegeta(w io.Writer, path string, deliveries bool) error {
	var measures []measured
	l, err := ledger.Replay(path, func(e *ledger.Event) { measures = append(measures, measure(e, deliveries)...) })
	if err != nil {
		return err
	}
	slices.SortStableFunc(measures, func(a, b measured) int { return cmp.Compare(a.scheduled, b.scheduled) }) // as vegeta plot demands
	buffered := bufio.NewWriter(w)
	encode, result := vegeta.NewJSONEncoder(buffered), vegeta.Result{Attack: l.Header.Scenario}
	for _, m := range measures {
		result.Timestamp, result.Latency = l.Header.Started.Add(m.scheduled), min(m.ended, l.Now)-m.scheduled
		result.Code, result.Error = m.code(), m.problem
		if err := encode(&result); err != nil {
			return err
		}
		result.Seq++
	}
	return buffered.Flush()
}

// code is the status, as far as vegeta can be told it: it counts 200 to 399 as a success, and nothing else.
func (m measured) code() uint16 {
	switch {
	case m.problem == "":
		return uint16(cmp.Or(m.status, http.StatusOK)) // a queue gives no status
	case m.status < http.StatusBadRequest:
		return 0
	default:
		return uint16(m.status)
	}
}

// Package export writes a run in the formats of other tools.
package export

import (
	"bufio"
	"cmp"
	"io"
	"iter"
	"net/http"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// Measure is one thing that was timed. Like every latency in a report, it counts from its event's scheduled time.
type Measure struct {
	Scheduled, Ended time.Duration
	Status           int
	Problem          string // empty for a success
}

// Publishes yields each publish, up to its answer.
func Publishes(l *ledger.Ledger) iter.Seq[Measure] {
	return func(yield func(Measure) bool) {
		for event := range l.Events() {
			m := Measure{Scheduled: event.Scheduled, Ended: event.Answered, Status: event.Status}
			if event.Outcome != history.Accepted {
				m.Problem = string(event.Outcome)
			}
			if event.Published && !yield(m) {
				return
			}
		}
	}
}

// Deliveries yields each delivery that was owed: up to its arrival, or else until it settled or the run ended.
func Deliveries(l *ledger.Ledger) iter.Seq[Measure] {
	return func(yield func(Measure) bool) {
		for event, deliveries := range l.Events() {
			for _, d := range deliveries {
				m := Measure{Scheduled: event.Scheduled, Ended: cmp.Or(d.Settled, l.Now), Problem: string(d.State)}
				if taken, ok := d.Taken(); ok {
					m.Ended, m.Status, m.Problem = taken.Arrived, taken.Status, ""
				} else if len(d.Attempts) > 0 {
					m.Status = d.Attempts[len(d.Attempts)-1].Status
				}
				if event.Published && d.State != ledger.NotOwed && !yield(m) {
					return
				}
			}
		}
	}
}

// Vegeta writes measures as vegeta's results, in JSON Lines.
func Vegeta(w io.Writer, header *history.Header, measures iter.Seq[Measure]) error {
	buffered := bufio.NewWriter(w)
	encode, result := vegeta.NewJSONEncoder(buffered), vegeta.Result{Attack: header.Scenario}
	for m := range measures {
		result.Timestamp, result.Latency = header.Started.Add(m.Scheduled), m.Ended-m.Scheduled
		result.Code, result.Error = m.code(), m.Problem
		if err := encode(&result); err != nil {
			return err
		}
		result.Seq++
	}
	return buffered.Flush()
}

// code is the status, as far as vegeta can be told it: it counts 200 to 399 as a success, and nothing else.
func (m Measure) code() uint16 {
	switch {
	case m.Problem == "":
		return uint16(cmp.Or(m.Status, http.StatusOK)) // a queue gives no status
	case m.Status < http.StatusBadRequest:
		return 0
	default:
		return uint16(m.Status)
	}
}

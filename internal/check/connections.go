package check

import (
	"cmp"
	"time"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// overstays reports whether an attempt was still open, at some time, far past the promised timeout.
func (v *view) overstays(a *evidence.Attempt, at time.Duration) bool {
	limit := 2*v.promises.Timeout + time.Second
	return v.promises.Timeout > 0 && at-a.Arrived > limit && v.reading.OpenFor(a, at) > limit
}

// waitedUntil is the latest that the sender can have been waiting for an attempt's status.
func (v *view) waitedUntil(i int) time.Duration {
	switch a := &v.Attempts[i]; {
	case a.Endless && a.Status != 0:
		return a.Arrived
	case i+1 < len(v.Attempts):
		return min(a.Ended, v.Attempts[i+1].Arrived)
	default:
		return a.Ended
	}
}

func timeout(v *view) finding {
	for i := range v.Attempts {
		if a, until := &v.Attempts[i], v.waitedUntil(i); v.overstays(a, until) {
			return violation("attempt %d was still waiting for its answer after %v, where a timeout of %v is promised", i+1, until-a.Arrived, v.promises.Timeout)
		}
	}
	return finding{}
}

// leftOpen finds a request that the sender was done with, and never closed.
func leftOpen(v *view) finding {
	for i := range v.Attempts {
		if a := &v.Attempts[i]; a.Endless && !a.HungUp && v.overstays(a, a.Ended) && !v.overstays(a, v.waitedUntil(i)) {
			return violation("the connection of attempt %d, which met %s, was still open after %v, where a timeout of %v is promised", i+1, a.Answer(), a.Ended-a.Arrived, v.promises.Timeout)
		}
	}
	return finding{}
}

// usualIdle is how many workers of a sender may each keep a connection of their own to one endpoint, unless it promises otherwise.
// Each of those passes over the others' idle connections, just as a sender passes over those that it has leaked.
const usualIdle = 128

func passedOver(j *Judge, _ *account, found *tally) {
	if j.End == nil {
		return
	}
	for _, leak := range j.End.Leaks {
		if leak.Connections <= cmp.Or(j.Header.Promises.IdleConnections, usualIdle) || leak.Endpoint < 0 || leak.Endpoint >= j.Layout.Endpoints() {
			continue
		}
		d := j.standIn(leak.Event, leak.Endpoint)
		what := words("its connection lay idle from %v to the end, as did %d others to its endpoint, while the sender opened new ones; does it read and close each answer's body? (If each of its workers keeps one, set promises.idle_connections)", leak.Since, leak.Connections-1)
		if j.WasSlow(evidence.Span{From: leak.Since, To: j.Now}) {
			found.needed[evidence.SlowSender].add(d, what) // it may not have got round to the answers
		} else {
			found.violations.add(d, what)
		}
	}
}

// standIn is the delivery that a finding about the whole run names, with its story if that is still known.
func (j *Judge) standIn(event, endpoint int) *ledger.Delivery {
	if e := j.Find(event); e != nil && j.Layout.Route(event) == j.Layout.TopicOf(endpoint) {
		return e.At(endpoint)
	}
	return &ledger.Delivery{Event: &ledger.Event{Number: event, Publish: &history.Publish{}, Reopened: true}, Endpoint: endpoint, State: "settled"}
}

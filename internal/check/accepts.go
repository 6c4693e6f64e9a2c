package check

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// accepts judges an event's publish, along with its first delivery.
func accepts(v *view) (f finding) {
	e := v.Event
	if e.Outcome == history.Accepted || e.Outcome == history.Unsent || !e.Published || v.Delivery != &e.Deliveries[0] || v.run.bounds(e) || v.run.disabled(e) {
		return f
	}
	answer := "no answer"
	if e.Status != 0 {
		answer = fmt.Sprint("status ", e.Status)
	}
	what := words("the publish at %v was %s: %s", e.Sent, e.Outcome, cmp.Or(e.Error, answer))
	switch step, recovering := v.run.Recovering(e.Publish); {
	case e.Status == http.StatusTooManyRequests && v.run.NearRateLimit(e.Publish):
		f.excuse(what, "the scenario's service.rate_limit")
	case recovering == evidence.Yes:
		f.excuse(what, step.Label())
	case v.reading.Hindered():
		f.excuse(what, v.admits.String())
		f.hindered = true
	case recovering == evidence.Maybe && v.promises.Assumed:
		f.doubt = fmt.Sprintf("the sender accepted nothing after %q for a long time, and its profile does not say how long it may take (promises.retry_within)", step.Label())
	case recovering == evidence.Maybe:
		f.doubt = fmt.Sprintf("the sender accepted nothing after %q, but the load ended within its time to recover (retry_within, or recovers_within)", step.Label())
	default:
		f.violation = what
	}
	return f
}

// bounds reports whether the scenario says itself how many such publishes it tolerates.
func (j *Judge) bounds(e *ledger.Event) bool {
	return slices.ContainsFunc(j.expectations, func(x Expectation) bool {
		part, known := x.part(j.Header)
		return known && x.metric.name == string(e.Outcome) && part.Holds(e)
	})
}

// disabled reports whether an event was declined after a 410 had disabled all its endpoints.
func (j *Judge) disabled(e *ledger.Event) bool {
	for i := range e.Deliveries {
		if at, gone := j.GoneAt(e.Deliveries[i].Endpoint); !gone || at > e.Answered {
			return false
		}
	}
	return e.Status/100 == 4
}

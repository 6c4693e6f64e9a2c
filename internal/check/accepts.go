package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// recovery follows the sender after one chaos step.
type recovery struct {
	ledger.Disturbance
	back    bool // it has accepted an event since
	backAt  time.Duration
	waiting bool // it was still refusing after the grace
}

// accepts lets a sender refuse from the start of a chaos step until it has
// recovered: until it accepts again, but for no longer than retry_within.
func accepts(f *finding) examiner {
	var steps []recovery // by their ends
	for _, d := range f.Disturbances {
		steps = append(steps, recovery{Disturbance: d})
	}
	slices.SortStableFunc(steps, func(a, b recovery) int { return cmp.Compare(a.To, b.To) })
	back := 0

	duringChaos := func(e ledger.Event) *recovery {
		first, _ := slices.BinarySearchFunc(steps, e.Sent-f.Header.Promises.RetryWithin-f.Grace(),
			func(r recovery, at time.Duration) int { return cmp.Compare(r.To, at) })
		for i := first; i < len(steps); i++ {
			switch r, late := &steps[i], e.Sent-steps[i].To; {
			case e.Answered < r.From:
			case e.Sent <= r.To || r.back && e.Sent <= r.backAt+f.Grace():
				return r
			case !r.back && late <= f.Header.Promises.RetryWithin:
				r.waiting = r.waiting || late > f.Grace()
				return r
			}
		}
		return nil
	}

	return examiner{
		event: func(e ledger.Event, deliveries []ledger.Delivery) {
			if e.Outcome == history.Accepted {
				for ; back < len(steps) && e.Sent >= steps[back].To; back++ {
					steps[back].back, steps[back].backAt = true, e.Sent
				}
				return
			}
			if !e.Published || e.Outcome == history.Unsent || f.bounded(e) || f.disabled(e, deliveries) {
				return
			}
			what := func() string {
				return fmt.Sprintf("the publish at %v was %s: %s", brief(e.Sent), e.Outcome, f.refusalOf(e))
			}
			switch step := duringChaos(e); {
			case step != nil:
				f.pardon(&deliveries[0], what, step.Label)
			case e.Status == 0 && f.Stalled(e.Sent, e.Answered) > time.Second, e.Status >= 500 && f.Faults(e, e.Answered) > 0:
				// The queue stalls with the harness, so a sender's own call to it may time out too.
				f.pardon(&deliveries[0], what, words("a stall of the harness"))
			default:
				f.violate(&deliveries[0], what)
			}
		},
		finish: func() {
			for _, r := range steps[back:] {
				if r.waiting {
					f.doubt(fmt.Sprintf("the sender accepted nothing after %q, but the load ended before retry_within had passed", r.Label()))
				}
			}
			if f.Excused > 0 && f.Live().Accepted == 0 {
				f.doubt("the sender accepted no event at all")
			}
		},
	}
}

// bounded reports whether the scenario says itself how many such publishes it tolerates.
func (f *finding) bounded(e ledger.Event) bool {
	return slices.ContainsFunc(f.expectations, func(x Expectation) bool {
		return x.metric.name == string(e.Outcome) &&
			(x.Group == "" || x.Group == f.Header.Groups[e.Group].Name) &&
			(x.Scheduled == nil || x.Scheduled.Contains(e.Scheduled))
	})
}

// disabled reports whether an event was declined after a 410 had disabled all its endpoints.
func (f *finding) disabled(e ledger.Event, deliveries []ledger.Delivery) bool {
	for i := range deliveries {
		if at, gone := f.GoneAt(deliveries[i].Endpoint); !gone || at > e.Answered {
			return false
		}
	}
	return e.Status/100 == 4
}

func (f *finding) refusalOf(e ledger.Event) string {
	switch text := f.Refusal(e.Number); {
	case text != "":
		return text
	case e.Status != 0:
		return fmt.Sprint("status ", e.Status)
	default:
		return "no answer"
	}
}

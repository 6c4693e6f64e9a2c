package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// accepts lets a sender refuse from the start of a chaos step until it has
// recovered: until it accepts again, but for no longer than retry_within.
func accepts(f *finding) examiner {
	recovery := make([]struct {
		back, waiting bool
		at            time.Duration
	}, len(f.Disturbances))

	duringChaos := func(e ledger.Event) string {
		for i, d := range f.Disturbances {
			if e.Answered < d.From {
				continue
			}
			late := e.Sent - d.To
			switch r := &recovery[i]; {
			case late <= 0 || r.back && e.Sent <= r.at+f.Grace():
				return d.Label()
			case !r.back && late <= f.Header.Promises.RetryWithin:
				r.waiting = r.waiting || late > f.Grace()
				return d.Label()
			}
		}
		return ""
	}

	return examiner{
		event: func(e ledger.Event, deliveries []ledger.Delivery) {
			if e.Outcome == history.Accepted {
				for i, d := range f.Disturbances {
					if r := &recovery[i]; !r.back && e.Sent >= d.To {
						r.back, r.at = true, e.Sent
					}
				}
				return
			}
			if !e.Published || e.Outcome == history.Unsent || f.bounded(e) {
				return
			}
			by := duringChaos(e)
			if by == "" && e.Status == 0 && f.Stalled(e.Sent, e.Answered) > time.Second {
				by = "a stall of the harness"
			}
			what := fmt.Sprintf("the publish at %v was %s: %s", brief(e.Sent), e.Outcome, f.refusalOf(e))
			if by == "" {
				f.violate(&deliveries[0], "%s", what)
			} else {
				f.Excused++
				f.ExcusedExamples = f.note(f.ExcusedExamples, &deliveries[0], "%s; excused by %s", what, by)
			}
		},
		finish: func() {
			for i, d := range f.Disturbances {
				if recovery[i].waiting && !recovery[i].back {
					f.doubt(fmt.Sprintf("the sender accepted nothing after %q, but the load ended before retry_within had passed", d.Label()))
				}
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

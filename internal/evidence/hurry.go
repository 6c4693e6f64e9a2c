package evidence

import (
	"fmt"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// addHurry takes one use of the steps that make waiting retries due. One that failed
// may have done so for some and not for others, so silence begins again after it.
func (r *Run) addHurry(h history.Hurry) error {
	if h.To < h.From {
		return fmt.Errorf("a hurry ends at %v, before it begins", h.To)
	}
	if r.hurries.add(Span{h.From, h.To}); h.Error != "" {
		r.SawLife(h.To)
		r.HurryError = max(r.HurryError, h.Error)
	}
	return r.advance(h.From, h.To)
}

// Hurried reports whether the harness itself can have brought an attempt forward, since the one before it.
func (r *Run) Hurried(before, after *Attempt) bool {
	return r.hurries.overlapping(Span{before.Over.From, after.Arrived}) > 0
}

// HurriesKnown is the time up to which every hurry is on record, which happens only once it has ended.
func (r *Run) HurriesKnown() time.Duration {
	switch ends := r.hurries.tos; {
	case !r.Header.Sees.Hurry:
		return r.Now
	case len(ends) == 0:
		return 0
	default:
		return ends[len(ends)-1]
	}
}

// allDue is when all that the sender had put off by some time was made due, or now if that is yet to come.
func (r *Run) allDue(since, now time.Duration) time.Duration {
	if !r.Header.Sees.Hurry {
		return since
	}
	if next := upTo(r.hurries.froms, since+r.Grace()); next < len(r.hurries.tos) {
		return r.hurries.tos[next]
	}
	return now
}

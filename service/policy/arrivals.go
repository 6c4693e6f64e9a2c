package policy

import (
	"slices"
	"sync"
	"time"
)

// Arrivals tells a job that the queue has lost from one that waits in a backlog.
//
// SQS promises neither an order nor a full batch, so neither a later job nor a short
// batch says that an earlier job is gone. What a backlog does show is jobs that arrive
// late. A job counts as lost once it is twice as late as any that has lately arrived:
// if those were 20 s late at worst, one that fell due 30 s ago may be next, and one of 50 s is overdue.
type Arrivals struct {
	mu             sync.Mutex
	polled, judged time.Time
	latest         [sweepsRemembered + 1]time.Duration // since the last sweep, and then in those before it
}

// sweepsRemembered keeps one poll that happens to bring only young jobs from hiding a backlog.
const sweepsRemembered = 2

// Arrived notes how long after its time a job came.
func (a *Arrivals) Arrived(late time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.latest[0] = max(a.latest[0], late)
}

// Polled notes when a poll began, once what it brought has been given to Arrived.
func (a *Arrivals) Polled(started time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if started.After(a.polled) {
		a.polled = started
	}
}

// LostBefore is for a sweep: a job that fell due before this time should have arrived by now.
// Without polls it stands still, since nothing can have arrived.
func (a *Arrivals) LostBefore(lease time.Duration) time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	late := slices.Max(a.latest[:])
	if a.polled.After(a.judged) {
		copy(a.latest[1:], a.latest[:])
		a.judged, a.latest[0] = a.polled, 0
	}
	return a.polled.Add(-2*late - Grace(lease))
}

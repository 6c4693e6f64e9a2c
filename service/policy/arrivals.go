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
	mu     sync.Mutex
	polled time.Time
	latest [3]time.Duration // in the current sample, and in those before it
	// A sample is complete once it has enough jobs to show a backlog's oldest, or a poll has found no backlog.
	jobs    int
	emptied bool
}

// enoughJobs makes it a chance of one in 10,000 that a job in a random order is twice as late as all of them.
const enoughJobs = 100

// Arrived notes how long after its time a job came.
func (a *Arrivals) Arrived(late time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.latest[0], a.jobs = max(a.latest[0], late), a.jobs+1
}

// Polled notes when a poll began and whether messages were waiting, once what it brought has been given to Arrived.
func (a *Arrivals) Polled(started time.Time, backlog bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.emptied = a.emptied || !backlog; started.After(a.polled) {
		a.polled = started
	}
}

// LostBefore is for a sweep: a job that fell due before this time should have arrived by now.
// Without polls it stands still, since nothing can have arrived.
func (a *Arrivals) LostBefore(lease time.Duration) time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	late := slices.Max(a.latest[:])
	if a.emptied || a.jobs >= enoughJobs {
		copy(a.latest[1:], a.latest[:])
		a.latest[0], a.jobs, a.emptied = 0, 0, false
	}
	return a.polled.Add(-2*late - Grace(lease))
}

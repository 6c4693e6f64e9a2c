package policy

import (
	"time"

	"golang.org/x/time/rate"
)

// Scheduler shares two things among endpoints: the slots for attempts, and the room in the queue.
// For both, what an endpoint may hold shrinks with what is still free, so that
// however many are stuck, some is left for one that is not.
//
// It has no clock and no lock: the service calls it under a lock of its own, and the
// forecast in virtual time. J is the caller's type for a job.
type Scheduler[J any] struct {
	slots Slots
	lease time.Duration

	// Totals count each job at its lane's weight.
	running, timingOut, queued float64

	// The lanes that wait for a slot. Those that time out are apart, since one limit holds them all back.
	line, timingOutLine []turn[J]
	turns               uint64

	round round
}

// NewScheduler returns a scheduler with every slot free and an empty queue.
func NewScheduler[J any](slots Slots, lease time.Duration) *Scheduler[J] {
	return &Scheduler[J]{slots: slots, lease: lease}
}

// Lane is what the scheduler knows of one endpoint.
type Lane[J any] struct {
	// OutboxDue is when the first of its deliveries in the outbox is due, or zero without any.
	OutboxDue time.Time

	size    int
	weight  float64
	limiter *rate.Limiter // nil without a rate limit

	queued, running int
	waiting         []J
	turn            uint64 // its number in a line, or zero
	paused          bool   // until Resume

	answered       time.Time // when an attempt last ended before the timeout
	slow, timedOut bool      // its latest answer, and its latest attempt
	failures       int       // in a row
}

// NewLane returns an endpoint's lane. Each of its jobs counts as size against the endpoint's own limits,
// and as weight against those that endpoints share. Both are 1, except in a sample of a larger load.
func NewLane[J any](size int, weight float64) *Lane[J] { return &Lane[J]{size: size, weight: weight} }

// SetRateLimit takes attempts a second, or zero for no limit.
func (l *Lane[J]) SetRateLimit(limit float64) {
	if limit == 0 {
		l.limiter = nil
	} else if l.limiter == nil || l.limiter.Limit() != rate.Limit(limit) {
		l.limiter = rate.NewLimiter(rate.Limit(limit), 1+int(limit/100)) // the burst only makes up for late timers
	}
}

// Idle reports whether the lane may be dropped: it has no job, none to come, and no rate to hold.
func (l *Lane[J]) Idle(now time.Time) bool {
	rested := l.limiter == nil || l.limiter.TokensAt(now) >= float64(l.limiter.Burst())
	return rested && l.running+len(l.waiting)+l.queued == 0 && l.OutboxDue.IsZero()
}

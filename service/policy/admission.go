package policy

import "time"

// Bounds on jobs in the queue. What is over them waits in the outbox.
const (
	MaxQueued            = 50_000 // well under SQS's limit on messages in flight
	MaxQueuedPerEndpoint = 1_000
)

// WideFanOut is the most deliveries of one event that go straight to the queue.
// More go through the outbox, which feeds them in no faster than they are sent.
const WideFanOut = 100

// The outbox is looked at every RefillEvery, and sooner for an endpoint that
// works off its jobs. After failingAfter failures in a row, an endpoint gets
// only failingRefill jobs each time, so its backlog cannot take all the CPU.
// After downAfter it gets downRefill. One success lifts either limit.
const (
	RefillEvery   = 100 * time.Millisecond
	failingAfter  = 100
	failingRefill = 200
	downAfter     = 20_000
	downRefill    = 20
)

// Park notes a delivery that waits in the outbox.
func (l *Lane[J]) Park(due time.Time) {
	if !due.IsZero() && (l.OutboxDue.IsZero() || due.Before(l.OutboxDue)) {
		l.OutboxDue = due
	}
}

// Due reports whether a delivery in the outbox could be queued by now.
func (l *Lane[J]) Due(now time.Time) bool { return !l.OutboxDue.IsZero() && !l.OutboxDue.After(now) }

// AddQueued counts jobs that entered the queue, or left it. Those in backoff are in it.
func (s *Scheduler[J]) AddQueued(l *Lane[J], n int) { s.SetQueued(l, l.queued+n) }

// SetQueued replaces that count.
func (s *Scheduler[J]) SetQueued(l *Lane[J], n int) {
	n = max(n, 0) // another replica may have queued what this one finishes
	s.queued += float64(n-l.queued) * l.weight
	l.queued = n
}

// Admits reports whether a new delivery goes straight to the queue. It does not overtake those in the outbox.
func (s *Scheduler[J]) Admits(l *Lane[J], now time.Time) bool { return !l.Due(now) && s.Room(l) > 0 }

// Room is how many more jobs the endpoint may put in the queue.
func (s *Scheduler[J]) Room(l *Lane[J]) int { return max(s.window(l, 0)-l.queued*l.size, 0) }

// Refill is how many jobs one refill may add, beside those that are promised to other endpoints.
func (s *Scheduler[J]) Refill(l *Lane[J], promised int) int {
	room := max(s.window(l, promised)-l.queued*l.size, 0)
	switch {
	case l.failures >= downAfter:
		return min(room, downRefill)
	case l.failures >= failingAfter:
		return min(room, failingRefill)
	default:
		return room
	}
}

// RunsLow reports whether a refill should not wait for RefillEvery: over half the endpoint's window is free.
func (s *Scheduler[J]) RunsLow(l *Lane[J]) bool {
	return l.failures < failingAfter && s.Room(l) > l.queued*l.size
}

// Crowded reports whether a retry should wait in the outbox. Jobs in backoff
// thus take at most half of either bound, and new events always find room.
func (s *Scheduler[J]) Crowded(l *Lane[J]) bool {
	return l.queued*l.size > s.window(l, 0)/2 || int(s.queued) > MaxQueued/2
}

// window is how many jobs the endpoint may have in the queue. However many endpoints
// are stuck, each stops at a tenth of what is free, which leaves as much for a healthy one.
func (s *Scheduler[J]) window(l *Lane[J], promised int) int {
	window := min(MaxQueuedPerEndpoint, (MaxQueued-int(s.queued)-promised+9)/10)
	if l.limiter != nil {
		window = int(min(float64(window), max(2*float64(l.limiter.Limit()), 16)))
	}
	return window
}

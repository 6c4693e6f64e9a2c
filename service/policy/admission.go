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
// works off its jobs. After FailingAfter failures in a row, an endpoint gets
// only FailingRefill jobs each time, so its backlog cannot take all the CPU.
// After DownAfter it gets DownRefill. One success lifts either limit.
const (
	RefillEvery   = 100 * time.Millisecond
	FailingAfter  = 100
	FailingRefill = 200
	DownAfter     = 20_000
	DownRefill    = 20
)

// Load is how many jobs are in the queue, those in backoff included.
type Load struct {
	Endpoint  int
	Total     int
	RateLimit float64 // the endpoint's, in attempts a second; zero for none
}

// Room is how many more jobs the endpoint may put in the queue.
func (l Load) Room() int { return max(l.bound()-l.Endpoint, 0) }

// Refill is how many jobs one refill may add, after so many failed attempts in a row.
func (l Load) Refill(failures int) int {
	switch {
	case failures >= DownAfter:
		return min(l.Room(), DownRefill)
	case failures >= FailingAfter:
		return min(l.Room(), FailingRefill)
	default:
		return l.Room()
	}
}

// Hungry reports whether a refill should not wait for RefillEvery: over half the endpoint's share is free.
func (l Load) Hungry(failures int) bool { return failures < FailingAfter && l.Room() > l.Endpoint }

// Crowded reports whether a retry should wait in the outbox. Jobs in backoff
// thus take at most half of either bound, and new events always find room.
func (l Load) Crowded() bool { return l.Endpoint > l.bound()/2 || l.Total > MaxQueued/2 }

// bound shrinks as the queue fills. However many endpoints are stuck, each
// stops at a tenth of what is free, which leaves as much for a healthy one.
func (l Load) bound() int {
	bound := min(MaxQueuedPerEndpoint, (MaxQueued-l.Total+9)/10)
	if l.RateLimit > 0 {
		bound = int(min(float64(bound), max(2*l.RateLimit, 16)))
	}
	return bound
}

// Attempts under way in one replica.
const (
	DefaultConcurrency         = 4096
	DefaultEndpointConcurrency = 256
)

// AnsweringWithin is how recent an answer must be to vouch for its endpoint.
const AnsweringWithin = time.Second

// Slots is a replica's limits on attempts under way, and their use.
type Slots struct {
	Concurrency         int
	EndpointConcurrency int
	Running             int
	RunningTimedOut     int // those of lanes that are TimedOut
}

// Lane is one endpoint's use of the slots.
type Lane struct {
	Running  int
	TimedOut bool      // its latest attempt did
	Slow     bool      // its latest answer took AnsweringWithin or longer
	Answered time.Time // when an attempt last ended in time
}

// Free reports whether any slot is open to an endpoint that times out, or to one that does not.
func (s Slots) Free(timedOut bool) bool {
	return s.Running < s.Concurrency && (!timedOut || s.RunningTimedOut < max(s.Concurrency/2, 1))
}

// Spare is how many slots are free, beyond the tenth that is kept for new events.
func (s Slots) Spare() int { return s.Concurrency - s.Running - s.Concurrency/10 }

// Allow reports whether the endpoint may start an attempt. One that has gone
// quiet may be hanging, long before a timeout proves it, so it holds no more
// slots than it leaves free. A slow one leaves a tenth, since its slots are long in coming back.
func (s Slots) Allow(lane Lane, now time.Time) bool {
	if !s.Free(lane.TimedOut) || lane.Running >= s.EndpointConcurrency {
		return false
	}
	free := s.Concurrency - s.Running
	if lane.Running < free {
		return true
	}
	return now.Sub(lane.Answered) < AnsweringWithin && (!lane.Slow || s.Spare() > 0)
}

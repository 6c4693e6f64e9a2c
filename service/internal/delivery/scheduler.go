package delivery

import (
	"context"
	"sync"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

// scheduler puts the policy's scheduler behind a lock, and on the clock.
type scheduler struct {
	endpoint func(store.EndpointID) *store.Endpoint
	wake     chan struct{} // for a refill before the next tick

	mu sync.Mutex
	*policy.Scheduler[waiter]
	lanes map[store.EndpointID]*lane
	freed chan struct{} // closed when a slot comes free; nil unless a poll waits for that
}

// waiter is a job that waits for a slot.
type waiter struct {
	endpoint store.EndpointID
	granted  chan struct{}
}

type lane struct {
	*policy.Lane[waiter]
	full  bool          // the store's last count of its jobs left little room
	large chan struct{} // its own place for a large payload
}

func newScheduler(s *Setup) *scheduler {
	return &scheduler{
		endpoint: s.Store.Known, wake: make(chan struct{}, 1),
		Scheduler: policy.NewScheduler[waiter](s.Slots, s.Retry.Lease), lanes: map[store.EndpointID]*lane{},
	}
}

func (s *scheduler) lane(id store.EndpointID) *lane {
	l := s.lanes[id]
	if l == nil {
		l = &lane{Lane: policy.NewLane[waiter](1, 1), large: make(chan struct{}, 1)}
		s.lanes[id] = l
	}
	return l
}

// laneOf also brings the rate limit up to date. A closed endpoint has none, since its jobs make no requests.
func (s *scheduler) laneOf(e *store.Endpoint) *lane {
	l, limit := s.lane(e.ID), e.RateLimit
	if e.Closed != policy.NoReason {
		limit = 0
	}
	l.SetRateLimit(limit)
	return l
}

// change applies an edit to an endpoint's lane, and then hands out the slots that are open.
func (s *scheduler) change(id store.EndpointID, edit func(l *policy.Lane[waiter], now time.Time)) *lane {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, now := s.laneOf(s.endpoint(id)), time.Now()
	edit(l.Lane, now)
	// Even if a waiting job takes the slot, or other endpoints' jobs would stay in the queue behind it.
	if s.freed != nil && s.Free() > 0 {
		close(s.freed)
		s.freed = nil
	}
	for next, pause := range s.Turns(now) {
		if pause == 0 {
			close(next.granted)
		} else {
			s.resumeAfter(pause, next.endpoint)
		}
	}
	return l
}

func (s *scheduler) resumeAfter(pause time.Duration, id store.EndpointID) {
	time.AfterFunc(pause, func() { s.change(id, func(l *policy.Lane[waiter], _ time.Time) { s.Resume(l) }) })
}

// tryAcquire returns nil if the job would have to wait.
func (s *scheduler) tryAcquire(id store.EndpointID) *lane {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.laneOf(s.endpoint(id)); s.TryStart(l.Lane, time.Now()) {
		return l
	}
	return nil
}

// acquire returns nil if ctx ends first. That is for good: its place in the lane is not cleared.
func (s *scheduler) acquire(ctx context.Context, id store.EndpointID) *lane {
	granted := make(chan struct{})
	l := s.change(id, func(l *policy.Lane[waiter], _ time.Time) { s.Wait(l, waiter{id, granted}) })
	select {
	case <-granted:
		return l
	case <-ctx.Done():
		return nil
	}
}

// release ends an attempt, and reports whether the queue is too crowded for a retry to wait in.
func (s *scheduler) release(id store.EndpointID, e policy.Ending) (crowded bool) {
	s.change(id, func(l *policy.Lane[waiter], now time.Time) {
		s.End(l, e, now)
		crowded = s.Crowded(l)
		if s.RoundEnded() {
			s.refillSoon()
		}
	})
	return crowded
}

func (s *scheduler) releaseUnused(id store.EndpointID) { s.change(id, s.Cancel) }

func (s *scheduler) refillSoon() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// awaitFree waits while every slot is taken, so that other replicas get the jobs.
func (s *scheduler) awaitFree(ctx context.Context) (waited bool) {
	s.mu.Lock()
	if s.Free() > 0 {
		s.mu.Unlock()
		return false
	}
	if s.freed == nil {
		s.freed = make(chan struct{})
	}
	freed := s.freed
	s.mu.Unlock()
	select {
	case <-freed:
	case <-ctx.Done():
	}
	return true
}

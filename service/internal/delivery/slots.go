package delivery

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

// slotUse is what came of a slot.
type slotUse int

const (
	unused slotUse = iota
	endedInTime
	endedSlowly
	timedOut
)

// slots decides who may start an attempt. Each endpoint waits in a lane of its
// own, and lanes take turns, so that none stands behind another's jobs.
type slots struct {
	endpoint func(store.EndpointID) *store.Endpoint

	mu sync.Mutex
	policy.Slots
	lanes map[store.EndpointID]*lane
	// turns holds the lanes to serve next: those that time out, and the others.
	turns map[bool][]*lane
	freed chan struct{} // closed by the next release; nil unless a poll waits for that
}

type lane struct {
	policy.Lane
	id       store.EndpointID
	waiting  []chan struct{}
	hasTurn  bool
	limiter  *rate.Limiter // nil without a rate limit
	timerSet bool
	large    chan struct{} // its own place for a large payload
}

func newSlots(s *Setup) *slots {
	return &slots{
		endpoint: s.Store.Known,
		Slots:    policy.Slots{Concurrency: s.Concurrency, EndpointConcurrency: s.EndpointConcurrency},
		lanes:    map[store.EndpointID]*lane{},
		turns:    map[bool][]*lane{},
	}
}

func (s *slots) lane(id store.EndpointID) *lane {
	l := s.lanes[id]
	if l == nil {
		l = &lane{id: id, large: make(chan struct{}, 1)}
		s.lanes[id] = l
	}
	return l
}

// tryAcquire returns nil if the job would have to wait.
func (s *slots) tryAcquire(id store.EndpointID) *lane {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.lane(id); len(l.waiting) == 0 && s.take(l, time.Now()) {
		return l
	}
	return nil
}

// acquire returns nil if ctx ends first. That is for good: its place in the lane is not cleared.
func (s *slots) acquire(ctx context.Context, id store.EndpointID) *lane {
	granted := make(chan struct{})
	s.mu.Lock()
	l := s.lane(id)
	l.waiting = append(l.waiting, granted)
	s.serve(l)
	s.mu.Unlock()
	select {
	case <-granted:
		return l
	case <-ctx.Done():
		return nil
	}
}

func (s *slots) release(l *lane, use slotUse) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.count(l, -l.Running) // and back in below, perhaps on the other side
	l.Running--
	switch use {
	case unused:
		if l.limiter != nil {
			l.limiter.AllowN(now, -1) // no request was made, so the token goes back
		}
	case endedInTime, endedSlowly:
		l.TimedOut, l.Slow, l.Answered = false, use == endedSlowly, now
	case timedOut:
		l.TimedOut = true
	}
	s.count(l, l.Running)
	s.serve(l)
	if s.freed != nil {
		close(s.freed)
		s.freed = nil
	}
}

// count adds some of a lane's attempts to the totals.
func (s *slots) count(l *lane, n int) {
	if s.Running += n; l.TimedOut {
		s.RunningTimedOut += n
	}
}

// awaitFree waits while every slot is taken, so that other replicas get the jobs.
func (s *slots) awaitFree(ctx context.Context) (waited bool) {
	s.mu.Lock()
	if s.Free(false) {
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

func (s *slots) use() policy.Slots {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Slots
}

// forget frees the lanes that a new one would stand in for: not in use, with no rate to hold, and with no job to come.
func (s *slots) forget(owed func(store.EndpointID) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.lanes, func(id store.EndpointID, l *lane) bool {
		rested := l.limiter == nil || l.limiter.Tokens() >= float64(l.limiter.Burst())
		return l.Running == 0 && len(l.waiting) == 0 && rested && !owed(id)
	})
}

// serve gives the lane a turn, then hands out free slots, one a turn. A lane
// held back by its own attempts or rate leaves the line: their end serves it again.
func (s *slots) serve(l *lane) {
	s.giveTurn(l)
	for _, timesOut := range [...]bool{false, true} {
		for len(s.turns[timesOut]) > 0 && s.Free(timesOut) {
			l := s.turns[timesOut][0]
			s.turns[timesOut], l.hasTurn = s.turns[timesOut][1:], false
			if s.take(l, time.Now()) {
				close(l.waiting[0])
				l.waiting = l.waiting[1:]
				s.giveTurn(l)
			} else if !s.Free(l.TimedOut) {
				s.giveTurn(l) // it began to time out while in line
			}
		}
	}
}

func (s *slots) giveTurn(l *lane) {
	if len(l.waiting) > 0 && !l.hasTurn {
		s.turns[l.TimedOut], l.hasTurn = append(s.turns[l.TimedOut], l), true
	}
}

func (s *slots) take(l *lane, now time.Time) bool {
	if !s.Allow(l.Lane, now) || !s.withinRate(l, now) {
		return false
	}
	l.Running++
	s.count(l, 1)
	return true
}

// withinRate takes a token, or else sets a timer for the next one.
func (s *slots) withinRate(l *lane, now time.Time) bool {
	e := s.endpoint(l.id)
	if e.RateLimit == 0 || e.Closed != policy.NoReason {
		l.limiter = nil
		return true
	}
	if l.limiter == nil || l.limiter.Limit() != rate.Limit(e.RateLimit) {
		// The burst only makes up for late timers.
		l.limiter = rate.NewLimiter(rate.Limit(e.RateLimit), 1+int(e.RateLimit/100))
	}
	if l.limiter.AllowN(now, 1) {
		return true
	}
	if !l.timerSet {
		l.timerSet = true
		seconds := min((1-l.limiter.TokensAt(now))/e.RateLimit, 1) // the limit may be raised meanwhile
		time.AfterFunc(time.Duration(seconds*float64(time.Second)), func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			l.timerSet = false
			s.serve(l)
		})
	}
	return false
}

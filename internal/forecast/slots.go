package forecast

import (
	"time"

	"github.com/hookforge/hookforge/service/policy"
)

// slots keeps the counts on which policy.Slots decides. Endpoints with jobs waiting take turns.
type slots struct {
	limits                   policy.Slots
	running, runningTimedOut float64
	answering, timingOut     line[*endpoint]
}

type lane struct {
	policy.Lane // Running is at full size
	waiting     line[*job]
	hasTurn     bool
}

// scaled is the slots as the policy would see them at full size.
func (s *slots) scaled() policy.Slots {
	scaled := s.limits
	scaled.Running, scaled.RunningTimedOut = int(s.running), int(s.runningTimedOut)
	return scaled
}

func (s *slots) take(e *endpoint) {
	e.lane.Running += e.thinning
	s.count(e, 1)
}

func (s *slots) release(e *endpoint, x exchange, now time.Time) {
	played := e.lane.Running / e.thinning
	s.count(e, -played) // and back in below, perhaps on the other side
	e.lane.Running -= e.thinning
	if e.lane.TimedOut = x.timedOut; !x.timedOut {
		e.lane.Slow, e.lane.Answered = x.Delay >= policy.AnsweringWithin, now
	}
	s.count(e, played-1)
}

func (s *slots) count(e *endpoint, played int) {
	if s.running += float64(played) * e.weight; e.lane.TimedOut {
		s.runningTimedOut += float64(played) * e.weight
	}
}

func (s *slots) turns(timedOut bool) *line[*endpoint] {
	if timedOut {
		return &s.timingOut
	}
	return &s.answering
}

func (s *slots) giveTurn(e *endpoint) {
	if !e.lane.waiting.empty() && !e.lane.hasTurn {
		e.lane.hasTurn = true
		s.turns(e.lane.TimedOut).push(e)
	}
}

// serve gives the endpoint a turn, then hands out free slots, one a turn.
// An endpoint held back by its own attempts leaves the line: their end serves it again.
func (w *world) serve(e *endpoint) {
	s := &w.slots
	s.giveTurn(e)
	for _, timedOut := range [...]bool{false, true} {
		for turns := s.turns(timedOut); !turns.empty() && s.scaled().Free(timedOut); {
			e := turns.pop()
			e.lane.hasTurn = false
			if s.scaled().Allow(e.lane.Lane, clock(w.now)) {
				w.beginAttempt(e.lane.waiting.pop())
				s.giveTurn(e)
			} else if !s.scaled().Free(e.lane.TimedOut) {
				s.giveTurn(e)
			}
		}
	}
}

// line is first in, first out.
type line[T any] struct{ items []T }

func (l *line[T]) empty() bool { return len(l.items) == 0 }

func (l *line[T]) push(item T) { l.items = append(l.items, item) }

func (l *line[T]) pop() T {
	item := l.items[0]
	if len(l.items) == 1 {
		l.items = l.items[:0] // most lines hold one item at a time, and so never allocate again
	} else {
		l.items = l.items[1:]
	}
	return item
}

package policy

import (
	"iter"
	"time"
)

// Attempts under way in one replica.
const (
	DefaultConcurrency         = 4096
	DefaultEndpointConcurrency = 256
)

// promptWithin is how quick an answer must be, and how recent, to show that its endpoint gives slots back.
const promptWithin = time.Second

// Slots is the limits on attempts under way.
type Slots struct{ Concurrency, EndpointConcurrency int }

// Ending is what the scheduler learns from an attempt.
type Ending struct {
	Outcome  Outcome
	Took     time.Duration
	TimedOut bool
}

// reserve is how many slots an endpoint must leave free: as many as it may be wasting.
// Of 100 slots, one that has gone quiet thus stops at 50, long before a timeout proves that it hangs.
func (s *Scheduler[J]) reserve(l *Lane[J], now time.Time) float64 {
	switch held := float64(l.running * l.size); {
	case l.timedOut:
		return s.timingOut // these count as one endpoint, or enough of them would take every slot
	case now.Sub(l.answered) >= promptWithin:
		return held
	case l.slow:
		return min(held, s.tenth()) // its slots come back, but late
	default:
		return 0
	}
}

func (s *Scheduler[J]) tenth() float64 { return float64(s.slots.Concurrency / 10) }

// Free is how many slots no attempt holds.
func (s *Scheduler[J]) Free() float64 { return float64(s.slots.Concurrency) - s.running }

// TryStart gives a job a slot if it need not wait for one.
func (s *Scheduler[J]) TryStart(l *Lane[J], now time.Time) bool {
	return len(l.waiting) == 0 && s.allows(l, now) && s.start(l, now)
}

// Wait puts a job in its lane, until Turns gives it.
func (s *Scheduler[J]) Wait(l *Lane[J], job J) {
	l.waiting = append(l.waiting, job)
	s.lineUp(l)
}

// Turns gives slots to the waiting jobs, one endpoint after another. Call it after each Wait, End, Cancel and Resume.
// A job that comes with a pause has no slot yet: its lane is at its rate limit, and is to be resumed after that long.
func (s *Scheduler[J]) Turns(now time.Time) iter.Seq2[J, time.Duration] {
	return func(yield func(J, time.Duration) bool) {
		for l := s.nextInLine(); l != nil; l = s.nextInLine() {
			if job, pause, ok := s.serve(l, now); ok && !yield(job, pause) {
				return
			}
		}
	}
}

// serve lets a lane leave the line if its own attempts or its rate hold it back: End or Resume lines it up again.
func (s *Scheduler[J]) serve(l *Lane[J], now time.Time) (job J, pause time.Duration, ok bool) {
	switch {
	case !s.allows(l, now):
	case s.start(l, now):
		job = pop(&l.waiting)
		s.lineUp(l)
		return job, 0, true
	case !l.paused:
		l.paused = true
		seconds := min((1-l.limiter.TokensAt(now))/float64(l.limiter.Limit()), 1) // the limit may be raised meanwhile
		return l.waiting[0], max(time.Duration(seconds*float64(time.Second)), 1), true
	}
	return job, 0, false
}

// Resume ends the pause that Turns asked for.
func (s *Scheduler[J]) Resume(l *Lane[J]) {
	l.paused = false
	s.lineUp(l)
}

// End takes back the slot of an attempt.
func (s *Scheduler[J]) End(l *Lane[J], e Ending, now time.Time) {
	if l.timedOut != e.TimedOut {
		l.turn = 0 // it belongs in the other line
	}
	s.setRunning(l, l.running-1, e.TimedOut)
	if !e.TimedOut {
		l.answered, l.slow = now, e.Took >= promptWithin
	}
	l.failures += l.size
	if e.Outcome != Failure {
		l.failures = 0
	}
	s.round.left--
	s.lineUp(l)
}

// Cancel takes back a slot in which no request was made, and so does not count against the rate limit.
func (s *Scheduler[J]) Cancel(l *Lane[J], now time.Time) {
	s.setRunning(l, l.running-1, l.timedOut)
	if l.limiter != nil {
		l.limiter.AllowN(now, -1)
	}
	s.lineUp(l)
}

func (s *Scheduler[J]) allows(l *Lane[J], now time.Time) bool {
	return l.running*l.size < s.slots.EndpointConcurrency && s.Free() > s.reserve(l, now)
}

// start takes a slot, unless the lane is at its rate limit.
func (s *Scheduler[J]) start(l *Lane[J], now time.Time) bool {
	if l.limiter != nil && !l.limiter.AllowN(now, 1) {
		return false
	}
	s.setRunning(l, l.running+1, l.timedOut)
	return true
}

func (s *Scheduler[J]) setRunning(l *Lane[J], running int, timedOut bool) {
	before, after := float64(l.running)*l.weight, float64(running)*l.weight
	s.running += after - before
	if l.timedOut {
		s.timingOut -= before
	}
	if timedOut {
		s.timingOut += after
	}
	l.running, l.timedOut = running, timedOut
}

// turn is a place in a line. It has lapsed if its lane has another number by now.
type turn[J any] struct {
	lane   *Lane[J]
	number uint64
}

// lineUp gives a lane one turn, behind all the others, however many jobs it has.
func (s *Scheduler[J]) lineUp(l *Lane[J]) {
	if len(l.waiting) == 0 || l.turn != 0 {
		return
	}
	s.turns++
	l.turn = s.turns
	if l.timedOut {
		s.timingOutLine = append(s.timingOutLine, turn[J]{l, l.turn})
	} else {
		s.line = append(s.line, turn[J]{l, l.turn})
	}
}

// nextInLine takes the lane that has waited longest, of those to which a slot is open. Without one it returns nil.
func (s *Scheduler[J]) nextInLine() *Lane[J] {
	for {
		line := &s.line
		if len(s.timingOutLine) > 0 && s.Free() > s.timingOut && (len(s.line) == 0 || s.timingOutLine[0].number < s.line[0].number) {
			line = &s.timingOutLine
		}
		if len(*line) == 0 || s.Free() <= 0 {
			return nil
		}
		if t := pop(line); t.lane.turn == t.number {
			t.lane.turn = 0
			return t.lane
		}
	}
}

func pop[T any](line *[]T) (first T) {
	first, (*line)[0] = (*line)[0], first
	if len(*line) == 1 {
		*line = (*line)[:0] // most lines hold one item at a time, and so never allocate again
	} else {
		*line = (*line)[1:]
	}
	return first
}

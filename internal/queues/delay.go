package queues

import (
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// slowCall is well above what a healthy back end takes on loopback.
const slowCall = 50 * time.Millisecond

// stopwatch reports the spans in which the back end kept a call waiting.
type stopwatch struct {
	onSlow    func(began, ended time.Time)
	roundTrip time.Duration // which every call is meant to take

	mu           sync.Mutex
	began, ended time.Time // of the span not yet reported, or zero
}

// stop holds a slow call's span back for slowCall. Any other slow call
// that ends by then must overlap it, so the two are reported as one.
func (s *stopwatch) stop(started time.Time) {
	began := started.Add(s.roundTrip)
	if time.Since(began) <= slowCall {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended.IsZero() {
		time.AfterFunc(slowCall, s.report)
	}
	if s.ended.IsZero() || began.Before(s.began) {
		s.began = began
	}
	s.ended = time.Now()
}

func (s *stopwatch) report() {
	s.mu.Lock()
	began, ended := s.began, s.ended
	s.ended = time.Time{}
	s.mu.Unlock()
	s.onSlow(began, ended)
}

// mayWait is true of a long poll, and of what could be one: a call in the older
// protocol, or a receive that leaves its wait to a setting that the run did not make.
func (c call) mayWait() bool {
	if c.operation != receiveOperation {
		return c.operation == ""
	}
	if wait := c.field("WaitTimeSeconds"); wait.Type == gjson.Number {
		return wait.Num > 0
	}
	return c.gate.waitSet.Load() || c.queueName() != c.gate.mainQueue
}

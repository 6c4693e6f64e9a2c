package chaos

import (
	"context"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// Moment is something that a step can wait for.
type Moment string

// The moments.
const (
	RequestOpen  Moment = "request-open"  // the receiver begins to hold a request
	RetryWaiting Moment = "retry-waiting" // an attempt has just failed, and is not the last
	LastAttempt  Moment = "last-attempt"  // the receiver begins to hold a delivery's last attempt
)

// Choices lists every moment.
func (Moment) Choices() []string {
	return []string{string(RequestOpen), string(RetryWaiting), string(LastAttempt)}
}

// storeWithin is time for a sender to hear of a failure and schedule its retry, and well short of any backoff.
const storeWithin = 200 * time.Millisecond

// Moments passes what the receiver sees to the steps that wait for it. It is safe for concurrent use.
type Moments struct {
	promises history.Promises
	within   time.Duration
	signals  map[Moment]chan struct{}
}

// NewMoments lets a step wait for so long, after which it strikes anyway.
func NewMoments(promises history.Promises, within time.Duration) *Moments {
	m := &Moments{promises: promises, within: within, signals: map[Moment]chan struct{}{}}
	for _, moment := range Moment("").Choices() {
		m.signals[Moment(moment)] = make(chan struct{})
	}
	return m
}

// Holding takes the number of an attempt whose answer the receiver has begun to hold.
func (m *Moments) Holding(attempt int) {
	m.announce(RequestOpen)
	if attempt == m.promises.MaxAttempts {
		m.announce(LastAttempt)
	}
}

// Answered takes an attempt that has ended.
func (m *Moments) Answered(a *history.Attempt) {
	failed := !a.Taken() || a.Withheld
	if failed && !slices.Contains(m.promises.Permanent, a.Status) && (m.promises.MaxAttempts == 0 || a.Number < m.promises.MaxAttempts) {
		m.announce(RetryWaiting)
	}
}

// announce wakes all who are waiting now.
func (m *Moments) announce(moment Moment) {
	for {
		select {
		case m.signals[moment] <- struct{}{}:
		default:
			return
		}
	}
}

// await reports whether the moment came.
func (m *Moments) await(ctx context.Context, moment Moment) bool {
	select {
	case <-m.signals[moment]:
		if moment == RetryWaiting {
			wait(ctx, storeWithin)
		}
		return true
	case <-time.After(m.within):
	case <-ctx.Done():
	}
	return false
}

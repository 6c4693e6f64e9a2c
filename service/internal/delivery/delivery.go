// Package delivery takes stored events to their endpoints. The relay moves the
// outbox to the queue, the worker follows each job that it receives, and the
// engine makes the one attempt. Nothing here retries a request: the queue does.
package delivery

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

// Setup is what the parts share.
type Setup struct {
	Store             *store.Store
	Jobs, DeadLetters queue.Queue
	Retry             policy.Retry
	Timeout           time.Duration
	Slots             policy.Slots
	QueueCalls        int // of one kind, at once
	Guard             *Guard
	Metrics           *Metrics
	Log               zerolog.Logger
}

func (s *Setup) pulse() time.Duration { return policy.Pulse(s.Retry.Lease) }

// every runs a chore now and then once a period, until ctx ends.
func every(ctx context.Context, period time.Duration, chore func()) {
	for chore(); sleep(ctx, period); {
		chore()
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// pause is the wait after some failed calls in a row.
func (s *Setup) pause(failures int) time.Duration {
	return min(10*time.Millisecond<<min(failures, 12), s.pulse())
}

// persist repeats a call to the store until it succeeds, or fails after ctx has ended.
func (s *Setup) persist(ctx context.Context, doing string, call func() error) bool {
	for failures := 0; ; failures++ {
		err := call()
		if err == nil {
			return true
		}
		s.storeFailed(doing, err)
		if !sleep(ctx, s.pause(failures)) {
			return false
		}
	}
}

func (s *Setup) storeFailed(doing string, err error) { s.failed("store", doing, err) }
func (s *Setup) queueFailed(doing string, err error) { s.failed("queue", doing, err) }

func (s *Setup) failed(dependency, doing string, err error) {
	s.Metrics.failures.WithLabelValues(dependency).Inc()
	s.Log.Error().Err(err).Str("dependency", dependency).Msg("could not " + doing)
}

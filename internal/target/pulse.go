package target

import (
	"context"
	"sync"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

const (
	pulse = 250 * time.Millisecond
	// slowPulse is well above what a check of a database takes, and well below any sender's timeout.
	slowPulse = 250 * time.Millisecond
)

// WatchPulse records when the sender is slow to say that it is ready, until ctx ends. Once the load is over,
// nothing else shows that it is short of CPU. One that does not answer at all is broken rather than slow.
func (s *Sender) WatchPulse(ctx context.Context, clock *history.Clock, sink history.Sink) {
	if s.profile.Ready == "" {
		return
	}
	var all sync.WaitGroup
	for _, r := range s.replicas[:s.plan.Replicas] { // several processes have one address
		all.Go(func() {
			for ctx.Err() == nil {
				began, next := clock.Now(), time.After(pulse)
				if _, err := r.probe(ctx); err == nil && clock.Now()-began > slowPulse {
					sink(history.Record{Stall: &history.Stall{From: began, To: clock.Now(), Of: history.Service}})
				}
				select {
				case <-next:
				case <-ctx.Done():
				}
			}
		})
	}
	all.Wait()
}

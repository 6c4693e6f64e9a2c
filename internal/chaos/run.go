package chaos

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/target"
)

// Subjects are what steps act on.
type Subjects struct {
	Sender *target.Sender
	Queues *queues.Set // nil if the run has none
	Dir    string      // where commands run
	Seed   uint64
}

// Run performs each step at its time on a clock that has started, and returns
// when all are undone and the sender is ready. Steps may overlap. When ctx
// ends, those not yet begun are dropped, and the others are undone at once.
func Run(ctx context.Context, steps []Step, clock *history.Clock, sink history.Sink, subjects Subjects) {
	var all sync.WaitGroup
	for number, step := range steps {
		all.Go(func() {
			if wait(ctx, time.Duration(step.At)-clock.Now()) {
				perform(ctx, number, step, clock, sink, subjects)
			}
		})
	}
	all.Wait()
}

func perform(ctx context.Context, number int, step Step, clock *history.Clock, sink history.Sink, subjects Subjects) {
	begun := history.Chaos{Step: number, Subject: step.Subject(), Action: step.Action(), Replica: step.Replica, At: clock.Now()}
	ended := begun
	sink(history.Record{Chaos: &begun})

	// Half a fault cannot be undone, so an interrupt stops neither the doing nor the undoing.
	steady := context.WithoutCancel(ctx)
	undo, err := subjects.inject(steady, number, step)
	if err == nil {
		wait(ctx, ended.At+time.Duration(step.For)-clock.Now())
	}
	affected, undoErr := undo()
	if err := errors.Join(err, undoErr); err != nil {
		ended.Error = err.Error()
	}
	ended.At, ended.Recovered, ended.Affected = clock.Now(), true, affected
	sink(history.Record{Chaos: &ended})
}

// inject returns an undo even with an error, since a fault that failed may have done some of its work.
func (s Subjects) inject(ctx context.Context, number int, step Step) (undo func() (affected int, err error), err error) {
	nothing := func() (int, error) { return 0, nil }
	switch step.Subject() {
	case history.Service:
		restore, err := s.Sender.Disrupt(ctx, step.Service, step.Replica)
		return func() (int, error) { return 0, restore(ctx) }, err
	case history.Queue:
		if s.Queues == nil {
			return nothing, errors.New("the target does not use the run's queue")
		}
		params := queues.Params{Delay: time.Duration(step.Delay), Seed: s.Seed + uint64(number)}
		if step.Chance != nil {
			params.Chance = float64(*step.Chance)
		}
		end, err := s.Queues.Inject(queues.Fault(step.Queue), params)
		if err != nil {
			return nothing, err
		}
		return func() (int, error) { return end(), nil }, nil
	}
	return func() (int, error) {
		if len(step.Undo) > 0 {
			if err := s.Sender.Run(ctx, s.Dir, step.Undo); err != nil {
				return 0, fmt.Errorf("undo: %w", err)
			}
		}
		return 0, s.Sender.AwaitReady(ctx)
	}, s.Sender.Run(ctx, s.Dir, step.Run)
}

// wait reports whether the time passed before ctx ended.
func wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

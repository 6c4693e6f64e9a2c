package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/link"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/receiver"
)

// Subjects are what steps act on.
type Subjects struct {
	Sender *target.Sender
	Queues *queues.Set // nil if the run has none
	Dir    string      // where commands run
	Seed   uint64

	Receiver  *receiver.Server
	Endpoints func(group string) []int

	Moments *Moments
}

// Run performs each step at its time on a clock that has started, and returns
// when all are undone and the sender is ready. Steps may overlap.
//
// When loading ends, the steps not yet begun are dropped, and the others are cut
// short and undone. Ending ctx, which loading derives from, also gives up on the
// profile's control commands and on the sender being ready. An undo always runs to its end.
func Run(ctx, loading context.Context, steps []Step, clock *history.Clock, sink history.Sink, subjects Subjects) {
	var all sync.WaitGroup
	changing := map[string]*sync.Mutex{} // a group's changes wait for each other
	for number, step := range steps {
		turn := cmp.Or(changing[step.Endpoints], new(sync.Mutex))
		if step.Change != "" {
			changing[step.Endpoints] = turn
		}
		all.Go(func() {
			wait(loading, time.Duration(step.At)-clock.Now())
			if step.When != "" && !subjects.Moments.await(loading, step.When) {
				step.When = "" // its record is to say what it met
			}
			turn.Lock()
			defer turn.Unlock()
			if loading.Err() == nil {
				perform(ctx, loading, number, step, clock, sink, subjects)
			}
		})
	}
	all.Wait()
}

func perform(ctx, loading context.Context, number int, step Step, clock *history.Clock, sink history.Sink, subjects Subjects) {
	begun := history.Chaos{
		Step: number, Subject: step.Subject(), Action: step.Action(), At: clock.Now(), StepTraits: step.Traits(),
		Replica: step.Replica, Process: step.Process, Group: step.Endpoints, Link: step.Link, Aimed: step.When == RetryWaiting,
	}
	ended := begun
	sink(history.Record{Chaos: &begun})

	undo, err := subjects.inject(ctx, loading, number, step)
	if err == nil {
		wait(loading, ended.At+time.Duration(step.For)-clock.Now())
	}
	affected, undoErr := undo()
	if err := errors.Join(unlessCutShort(err), unlessCutShort(undoErr)); err != nil {
		ended.Error = err.Error()
	}
	ended.At, ended.Recovered, ended.Affected = clock.Now(), true, affected
	sink(history.Record{Chaos: &ended})
}

// unlessCutShort drops the error of a step that the harness itself ended: that step did not fail.
func unlessCutShort(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// inject returns an undo even with an error, since a fault that failed may have done some of its work.
func (s Subjects) inject(ctx, loading context.Context, number int, step Step) (undo func() (affected int, err error), err error) {
	nothing := func() (int, error) { return 0, nil }
	chance, delay, seed := float64(*cmp.Or(step.Chance, new(units.Share))), time.Duration(step.Delay), s.Seed+uint64(number)
	switch step.Subject() {
	case history.Service:
		// The drain needs the sender, and half of a docker stop cannot be undone, so this outlasts the load.
		restore, err := s.Sender.Disrupt(ctx, step.Service, target.Part{Replica: step.Replica, Process: step.Process})
		return func() (int, error) { return 0, restore(ctx) }, err
	case history.Endpoints:
		// Half a change would leave the sender and the receiver at odds, so this too outlasts the load.
		return nothing, s.Sender.Change(ctx, step.Change, number+1, s.Endpoints(step.Endpoints), s.Receiver)
	case history.Link:
		end := s.Sender.BreakLink(step.Link, step.Fault, link.Params{Chance: chance, Delay: delay, Seed: seed})
		return func() (int, error) { return end(), nil }, nil
	case history.Queue:
		if s.Queues == nil {
			return nothing, errors.New("the target does not use the run's queue")
		}
		end, err := s.Queues.Inject(step.Queue, queues.Params{Chance: chance, Delay: delay, Seed: seed})
		if err != nil {
			return nothing, err
		}
		return func() (int, error) { return end(), nil }, nil
	}
	restore, err := s.Sender.Run(loading, s.Dir, step.Run, step.Undo)
	return func() (int, error) {
		if err := restore(); err != nil {
			return 0, fmt.Errorf("undo: %w", err)
		}
		return 0, s.Sender.AwaitReady(ctx)
	}, err
}

// wait returns after d, or sooner if ctx ends.
func wait(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
)

const (
	pulse = 25 * time.Millisecond
	// shortestStall is well above a busy scheduler's delay, and well below any sender's timeout.
	shortestStall = 50 * time.Millisecond
	foldEvery     = 50 * time.Millisecond
	flushEvery    = time.Second
)

// watchers run beside the load and the drain.
type watchers struct {
	group  sync.WaitGroup
	cancel context.CancelFunc
}

func (r *run) startWatchers() *watchers {
	ctx, cancel := context.WithCancel(context.Background())
	w := &watchers{cancel: cancel}
	for _, watch := range []func(context.Context){r.watchDeadLetters, r.watchCrashes, r.watchStalls, r.watchPulse, r.hurry, r.keepHistory} {
		w.group.Go(func() { watch(ctx) })
	}
	if r.Watch != nil {
		r.Watch(r.recorder.use)
	}
	return w
}

func (w *watchers) stop() {
	w.cancel()
	w.group.Wait()
}

func (r *run) watchDeadLetters(ctx context.Context) {
	if err := r.sender.WatchDead(ctx, &r.clock, r.recorder.add); err != nil {
		r.recorder.note(history.Note{At: r.clock.Now(), Text: "dead letters may have been missed: " + err.Error(), Inconclusive: true, MissedLetters: true})
	}
}

func (r *run) watchPulse(ctx context.Context) { r.sender.WatchPulse(ctx, &r.clock, r.recorder.add) }

// hurry makes waiting retries due as often as the scenario would have them, until the drain is over.
// It waits while the sender has time to follow a change, or every retry would be spent before it had to.
func (r *run) hurry(ctx context.Context) {
	for r.plan.Sees.Hurry && !r.drained.Load() {
		var following bool
		if r.recorder.use(func(j *check.Judge) { following = j.FollowingChange(r.clock.Now()) }); following {
			pause(ctx, drainPoll)
			continue
		}
		hurried := &history.Hurry{From: r.clock.Now()}
		if err := r.sender.Hurry(ctx); err != nil && ctx.Err() == nil { // one that the run's end cut off may have done its work
			hurried.Error = err.Error()
		}
		hurried.To = r.clock.Now()
		r.recorder.add(history.Record{Hurry: hurried})
		pause(ctx, max(time.Second, time.Duration(r.Scenario.Service.Backoff[0])))
	}
}

func (r *run) watchCrashes(ctx context.Context) {
	for {
		select {
		case err := <-r.sender.Crashes():
			r.crashed = true
			r.doubt(err.Error())
		case <-ctx.Done():
			return
		}
	}
}

// watchStalls records when the harness could not serve: it was not run, or had no descriptor left to accept with.
func (r *run) watchStalls(ctx context.Context) {
	last := r.clock.Now()
	look := func() {
		now := r.clock.Now()
		if now-last > pulse+shortestStall {
			r.recorder.add(history.Record{Stall: &history.Stall{From: last, To: now}})
		}
		last = now
	}
	every(ctx, pulse, func() {
		if hasDescriptor() {
			look()
		} else {
			r.doubt(outOfDescriptors())
		}
	})
	look()
}

func hasDescriptor() bool {
	descriptor, err := syscall.Open(os.DevNull, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err == nil {
		_ = syscall.Close(descriptor)
	}
	return !errors.Is(err, syscall.EMFILE) && !errors.Is(err, syscall.ENFILE)
}

func outOfDescriptors() string {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return fmt.Sprintf("the harness ran out of file descriptors (its limit is %d); raise it with ulimit -n", limit.Cur)
}

// keepHistory folds records as they come, and flushes often enough that a kill -9 loses about a second of them.
func (r *run) keepHistory(ctx context.Context) {
	flushed := time.Now()
	every(ctx, foldEvery, func() {
		r.recorder.use(func(*check.Judge) {})
		if time.Since(flushed) >= flushEvery {
			_ = r.recorder.flush() // the load stops on the error, and close returns it
			flushed = time.Now()
		}
	})
}

func every(ctx context.Context, interval time.Duration, f func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			f()
		case <-ctx.Done():
			return
		}
	}
}

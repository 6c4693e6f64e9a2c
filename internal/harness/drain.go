package harness

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
)

const (
	drainPoll = 100 * time.Millisecond
	watching  = "watching for repeats"
	// statusTime is kept back from the scenario's drain, up to a quarter of it, for reading statuses.
	statusTime = 5 * time.Second
)

// drain waits until nothing more can be learned, or for the scenario's limit, which ctx ends at.
func (r *run) drain(ctx context.Context) history.End {
	if limit := time.Duration(r.Scenario.Drain); r.plan.Sees.Status {
		var stop func()
		ctx, stop = context.WithTimeout(ctx, limit-min(statusTime, limit/4))
		defer stop()
	}
	// One look could fall just after a stall, or while a job is between two queues. It takes two in a row.
	for wasQuiet := false; ; {
		quiet, stage := r.quiet(ctx)
		if quiet && wasQuiet {
			return history.End{Ending: history.Drained}
		}
		wasQuiet = quiet
		r.progress(stage)
		select {
		case <-time.After(drainPoll):
		case <-ctx.Done():
			if stage == watching && !quiet && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				r.note(fmt.Sprintf("the drain limit of %v ended the watch for late repeats before %v of silence had passed",
					r.Scenario.Drain, r.plan.Promises.RetryWithin))
			}
			return history.End{Ending: history.DrainLimit} // or an interruption, which complete tells
		}
	}
}

func (r *run) quiet(ctx context.Context) (quiet bool, stage string) {
	var settled bool
	var silent evidence.Certainty
	held := r.receiver.Open() > 0 // read first: a held attempt has no record yet
	r.recorder.use(func(j *check.Judge) {
		if settled, silent = j.Settled(), j.AllSilent(r.clock.Now()); !held && (r.plan.Sees.Hurry || r.plan.Sees.StatusWaiting) {
			silent = r.silentApartFromWaits(j, silent)
		}
	})
	if !settled {
		return silent == evidence.Yes && !held, "draining"
	}
	// Another sender may keep timers outside the queue, so an empty one only speaks for the reference service.
	return !held && (silent != evidence.No || r.Brief || r.plan.Reference && r.queues != nil && r.queues.Empty(ctx)), watching
}

// silentApartFromWaits is for a profile that has a quick way to tell of waiting retries. The run
// then waits for those that are due soon, but for no others, nor for a retry_within that would outlast it.
func (r *run) silentApartFromWaits(j *check.Judge, silent evidence.Certainty) evidence.Certainty {
	now, promised := r.clock.Now(), r.plan.Promises
	tooLong := promised.Assumed || promised.RetryWithin >= time.Duration(r.Scenario.Drain)
	if silent != evidence.Yes && (!tooLong || j.Idle(now) < evidence.ShortWait) {
		return silent
	}
	for _, e := range j.Open() {
		for i := range e.Deliveries {
			d := &e.Deliveries[i]
			if !d.Unsettled() {
				continue
			}
			if putOff := j.PutOff(d, now); putOff && j.Due(d) < now+evidence.ShortWait || !putOff && silent != evidence.Yes {
				return evidence.No
			}
		}
	}
	return evidence.Yes
}

package harness

import (
	"context"
	"fmt"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

const (
	drainPoll = 100 * time.Millisecond
	watching  = "watching for repeats"
)

// drain waits until nothing more can be learned, or for the scenario's limit.
func (r *run) drain(ctx context.Context) history.End {
	limit := time.After(time.Duration(r.Scenario.Drain))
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
		case <-limit:
			if stage == watching && !quiet {
				r.note(fmt.Sprintf("the drain limit of %v ended the watch for late repeats before retry_within (%v) had passed",
					r.Scenario.Drain, r.plan.Promises.RetryWithin))
			}
			return history.End{Ending: history.DrainLimit}
		case <-ctx.Done():
			return history.End{Ending: history.Interrupted}
		}
	}
}

func (r *run) quiet(ctx context.Context) (quiet bool, stage string) {
	var settled, silent bool
	held := r.receiver.Open() > 0 // read first: a held attempt has no record yet
	r.recorder.use(func(l *ledger.Ledger) { settled, silent = l.Settled(), l.AllSilent(r.clock.Now()) })
	if !settled {
		return silent && !held, "draining"
	}
	// Another sender may keep timers outside the queue, so an empty one only speaks for the reference service.
	return !held && (silent || r.Brief || r.plan.Reference && r.queues != nil && r.queues.Empty(ctx)), watching
}

package harness

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hookforge/hookforge/internal/chaos"
	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/loadgen"
)

const progressEvery = 200 * time.Millisecond

// load publishes the events and performs the chaos. It says why it stopped early, if it chose to.
func (r *run) load(ctx context.Context) (stoppedBy string) {
	loading, stop := UntilStopped(ctx, r.Stop)
	defer stop()

	space := disk{dir: r.Dir}
	lookAtDisk := func() {
		if shortage := space.shortage(); shortage != "" && loading.Err() == nil {
			stoppedBy = shortage
			r.doubt(shortage)
			stop()
		}
	}
	lookAtDisk()

	var work sync.WaitGroup
	work.Go(func() {
		api, publisher := r.sender.Intake()
		loadgen.Run(loading, loadgen.Config{
			Schedule: r.Scenario.Schedule(), Layout: r.Scenario.Layout(), Payloads: r.payloads,
			API: api, Publisher: publisher, Clock: &r.clock, Sink: r.recordPublish, Abort: ctx.Done(),
		})
	})
	work.Go(func() {
		chaos.Run(ctx, loading, r.Scenario.Chaos, &r.clock, r.recorder.add, chaos.Subjects{
			Sender: r.sender, Queues: r.queues, Dir: r.Scenario.Dir, Seed: r.header.Seed,
			Receiver: r.receiver, Endpoints: r.Scenario.EndpointsOf, Moments: r.moments,
		})
	})
	done := make(chan struct{})
	go func() { work.Wait(); close(done) }()

	for pause := progressEvery; ; {
		select {
		case <-done:
			return stoppedBy
		case <-time.After(pause):
		}
		r.progress("load")
		lookAtDisk()
		// A condition may need a pass over the open deliveries, which must not take a share of the CPU that matters.
		began := time.Now()
		if loading.Err() == nil {
			if stoppedBy = r.reasonToStop(); stoppedBy != "" {
				r.note(stoppedBy)
				stop()
			}
		}
		pause = max(progressEvery, 20*time.Since(began))
	}
}

func (r *run) reasonToStop() (reason string) {
	r.recorder.use(func(j *check.Judge) {
		if r.recorder.err != nil {
			reason = "the load was stopped, since the history could not be written"
		}
		for _, condition := range r.Scenario.StopIf {
			if reason == "" && j.Holds(condition) {
				reason = fmt.Sprintf("the load was stopped at %v, since %s", r.clock.Now().Round(time.Millisecond), condition)
			}
		}
	})
	return reason
}

func (r *run) recordPublish(record history.Record) {
	if record.Publish.Outcome == history.Unsent {
		r.doubt("the harness ran out of descriptors or ports, and could not send every event; raise its limit with ulimit -n, or lower the load")
	}
	r.recorder.add(record)
}

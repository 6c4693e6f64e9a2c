// Package harness sequences a run: set up, load and chaos, drain, judge.
package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hookforge/hookforge/internal/chaos"
	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/loadgen"
	"github.com/hookforge/hookforge/receiver"
)

// Options describe one run.
type Options struct {
	Scenario *scenario.Scenario
	Profile  *target.Profile
	Queues   *queues.Server
	Dir      string // the run folder, which must not exist yet
	Origin   Origin

	// Stop ends the load early; the run then drains and reports. Ending Run's context skips the drain too.
	Stop <-chan struct{}
	// Brief ends a run as soon as all has settled, without watching for late repeats.
	Brief bool
	// Shared says that other runs use this process, so that its CPU and memory are not this run's.
	Shared bool
	// KeepDir keeps the sender's $dir if the run fails.
	KeepDir bool
	// Executable is the reference service's program. By default it is this one.
	Executable string

	// Progress, if set, is called a few times a second.
	Progress func(stage string, now time.Duration, counts ledger.Counts)
	// Watch, if set, is given a way to ask the judge when the load begins.
	Watch func(snapshot func(use func(*check.Judge)))
	// OnRequest and OnRegister, if set, are given what no history holds: whole requests, and the endpoints' secrets.
	OnRequest  func(receiver.Request)
	OnRegister func(target.Registration)
}

// Outcome is a finished run.
type Outcome struct {
	check.Result
	Summary summary.Summary
	// Untidy says why $dir is still there, as when a container made files in it. The run is whole.
	Untidy error
}

type run struct {
	Options
	header   history.Header
	plan     target.Plan
	clock    history.Clock
	recorder *recorder
	secrets  *redact.Secrets

	moments  *chaos.Moments
	payloads *loadgen.Payloads
	queues   *queues.Set
	receiver *receiver.Server
	sender   *target.Sender
	cleanups []func() error

	verified atomic.Bool // an attempt was all that the profile's delivery section says
	drained  atomic.Bool
	crashed  bool // read once the watchers have stopped
}

// Run performs a scenario and fills its run folder. A failed set-up is an
// Outcome like any other, with the Ending history.SetupFailed. With an error
// the folder is incomplete, and the Outcome has a Ledger only if it was judged.
func Run(ctx context.Context, options Options) (Outcome, error) {
	r, err := newRun(options)
	if err != nil {
		return Outcome{}, err
	}
	end := r.perform(ctx)
	judge, writeErr := r.recorder.close(end)
	if judge == nil {
		return Outcome{}, errors.Join(writeErr, r.putDirAway(check.Inconclusive, end.Ending))
	}
	result := judge.Result()
	untidy := r.putDirAway(result.Verdict, end.Ending)
	summary, err := report.WriteRun(r.Dir, result)
	return Outcome{result, summary, untidy}, errors.Join(writeErr, err)
}

func (r *run) perform(ctx context.Context) history.End {
	defer r.cleanUp()
	if reason := r.skipReason(); reason != "" {
		return history.End{Ending: history.Skipped, Reason: reason}
	}
	if err := r.setUp(ctx); err != nil {
		return r.endOfFailedSetUp(ctx, err)
	}

	r.recorder.begin()
	meter := r.startMeter()
	r.clock.Start()
	r.receiver.Begin()
	watchers := r.startWatchers()
	stoppedBy := r.load(ctx)
	draining, stop := context.WithTimeout(ctx, time.Duration(r.Scenario.Drain))
	defer stop()
	end := r.drain(draining)
	r.drained.Store(true)
	meter.read(&end)
	r.readStatuses(draining)

	end.Open = r.receiver.Open()
	r.receiver.Close()
	watchers.stop()
	r.noteCanaryProblem()
	return r.complete(ctx, end, stoppedBy)
}

func newRun(options Options) (*run, error) {
	plan, err := options.Profile.Resolve(options.Scenario.Service)
	if err != nil {
		return nil, err
	}
	if err := CreateFolder(options.Dir, options.Scenario, options.Profile); err != nil {
		return nil, err
	}
	if s := *options.Scenario; slices.ContainsFunc(s.Chaos, func(step chaos.Step) bool { return step.Traits().Upsets() }) {
		s.Drain += units.Duration(plan.Promises.RecoversWithin)
		options.Scenario = &s
	}
	r := &run{Options: options, plan: plan, header: NewHeader(options.Scenario, plan, options.Origin)}
	r.moments = chaos.NewMoments(plan.Promises, min(plan.Promises.RetryWithin, time.Duration(options.Scenario.Drain)/4))
	r.header.SQS = options.Queues.Backend().Label(options.Scenario.Queue.Like)
	if !plan.UsesQueues {
		r.header.SQS = "none"
	}
	r.secrets = redact.New(options.Scenario.Resolved(), plan.Profile())
	r.recorder, err = newRecorder(filepath.Join(r.Dir, history.FileName), &r.header, r.secrets, options.Scenario.StopIf)
	return r, err
}

// complete adds to a history's End what the receiver and the queues counted.
func (r *run) complete(ctx context.Context, end history.End, stoppedBy string) history.End {
	stats := r.receiver.Stats()
	end.Connections, end.Concurrency, end.Strays = stats.Connections, stats.Concurrency, stats.Strays
	end.Handshakes, end.Leaks = stats.Handshakes, stats.Leaks
	if stats.OutOfDescriptors {
		r.doubt(outOfDescriptors())
	}
	if r.queues != nil {
		if requests, known := r.queues.Requests(); known {
			end.SQSRequests = &requests
		}
		if peak, known := r.queues.PeakInFlight(); known {
			end.MaxInFlight = &peak
		}
	}
	end.At, end.Reason = r.clock.Now(), stoppedBy
	if Interrupted(ctx, r.Stop) {
		end.Ending = history.Interrupted
	}
	return end
}

// note tells the reader of the run something; doubt also makes the run inconclusive.
func (r *run) note(text string) {
	r.recorder.note(history.Note{At: r.clock.Now(), Text: text})
}

func (r *run) doubt(text string) {
	r.recorder.note(history.Note{At: r.clock.Now(), Text: text, Inconclusive: true})
}

func (r *run) progress(stage string) {
	if r.Progress == nil {
		return
	}
	counts := ledger.Counts{Planned: r.header.Planned}
	r.recorder.use(func(j *check.Judge) { counts = j.Live() })
	r.Progress(stage, r.clock.Now(), counts)
}

func newRunID() string { return strings.ToLower(rand.Text()[:8]) }

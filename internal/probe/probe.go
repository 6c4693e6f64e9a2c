// Package probe completes a profile with what its sender is seen to do.
// It plays a few scenarios, and all that it infers is a pure function of what they showed.
package probe

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/receiver"
)

// Probe is one profile's.
type Probe struct {
	text      *profileText
	profile   *target.Profile
	plan      target.Plan
	scenarios []*scenario.Scenario
}

// Options say where a probe's runs go.
type Options struct {
	Dir      string
	Queues   *queues.Server
	Origin   harness.Origin
	Progress *report.Progress
}

// Result is the completed profile. Its comments hold the warnings too.
type Result struct {
	Profile  string
	Warnings []string
}

// New reads a profile's file, and starts nothing.
func New(path string) (*Probe, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p := &Probe{}
	if filepath.Base(path) == path {
		path = "./" + path // never a built-in's name
	}
	if p.profile, err = target.Load(path); err != nil {
		return nil, err
	}
	if p.profile.Reference {
		return nil, errors.New("with reference: true, the promises follow each scenario's service block, so there is nothing to probe")
	}
	if p.plan, err = p.profile.Resolve(settings()); err != nil {
		return nil, err
	}
	if p.text, err = parseText(source); err != nil {
		return nil, err
	}
	p.scenarios, err = planScenarios(p.plan.External)
	return p, errors.Join(err, p.plan.CheckEnvironment())
}

// Runs names the folders that Run makes.
func (p *Probe) Runs() (names []string) {
	for _, s := range p.scenarios {
		names = append(names, s.Name)
	}
	return names
}

// Run plays the scenarios, and fails if a set-up does or ctx ends.
func (p *Probe) Run(ctx context.Context, options Options) (Result, error) {
	recordings := make([]recording, len(p.scenarios))
	runs, running := errgroup.WithContext(ctx)
	if p.plan.OneAtATime() {
		runs.SetLimit(1)
	}
	for i, s := range p.scenarios {
		runs.Go(func() error { return p.play(running, s, options, &recordings[i]) })
	}
	if err := errors.Join(runs.Wait(), ctx.Err()); err != nil {
		return Result{}, err
	}
	s := &seen{own: p.plan, passes: p.text.variables(), groups: map[string][]delivery{}, handshakes: map[string]int{}}
	for i := range recordings {
		if err := s.add(&recordings[i]); err != nil {
			return Result{}, err
		}
	}
	found := infer(s)
	return Result{p.text.complete(found), found.warnings}, nil
}

// recording is one run's history, with what is kept only in memory.
type recording struct {
	scenario *scenario.Scenario
	history  string
	secrets  target.Registration
	mu       sync.Mutex
	requests []receiver.Request
}

// keptRequests bounds the memory that a sender can take by retrying in a tight loop.
const keptRequests = 2000

func (r *recording) keep(request receiver.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.requests) < keptRequests {
		r.requests = append(r.requests, request)
	}
}

func (p *Probe) play(ctx context.Context, s *scenario.Scenario, options Options, into *recording) error {
	// What the profile claims must not end a run early, or fail its set-up.
	unproved := *p.profile
	unproved.Delivery.Signature, unproved.Promises = nil, &target.Promises{}
	if p.plan.UsesQueues && p.profile.Promises != nil {
		unproved.Promises.MaxAttempts = p.profile.Promises.MaxAttempts // it sets the queue's redrive policy
	}
	dir := filepath.Join(options.Dir, s.Name)
	into.scenario, into.history = s, filepath.Join(dir, history.FileName)
	defer options.Progress.Done(s.Name)
	outcome, err := harness.Run(ctx, harness.Options{
		Scenario: s, Profile: &unproved, Queues: options.Queues, Dir: dir, Origin: options.Origin, Shared: true, Brief: len(s.Chaos) > 0,
		OnRequest: into.keep, OnRegister: func(r target.Registration) { into.secrets = r },
		Progress: func(stage string, now time.Duration, counts ledger.Counts) {
			options.Progress.Update(s.Name, stage, now, counts)
		},
	})
	switch {
	case err != nil:
		return err
	case outcome.Ledger.End.Ending == history.SetupFailed:
		return errors.New("set-up failed: " + outcome.Ledger.End.Reason)
	case outcome.Ledger.End.Ending == history.Interrupted:
		return os.RemoveAll(dir) // or it would stand in the way of the next try
	}
	return nil
}

package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/chaos"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/receiver"
)

func (r *run) skipReason() string {
	backend := r.Queues.Backend()
	queueChaos := slices.ContainsFunc(r.Scenario.Chaos, func(s chaos.Step) bool { return s.Subject() == history.Queue })
	reason := r.plan.Lacks(r.Scenario.AllNeeds())
	for _, step := range r.Scenario.Chaos {
		reason = cmp.Or(reason, r.plan.LacksProcess(step.Process), r.plan.LacksLink(step.Link))
	}
	switch {
	case reason != "":
		return reason
	case queueChaos && !backend.AllowsFaults():
		return fmt.Sprintf("queue chaos is refused on %s", backend)
	case r.Scenario.Queue.InFlightLimit > 0 && !backend.AllowsInFlightLimit():
		return "only the embedded queue has an in-flight limit that can be set"
	}
	return ""
}

func (r *run) setUp(ctx context.Context) error {
	r.progress("setting up")
	ctx, cancel := UntilStopped(ctx, r.Stop)
	defer cancel()
	for _, step := range []func(context.Context) error{
		r.prepare, r.createQueues, r.startReceiver, r.startSender, r.register, r.sendCanary, r.checkSections, r.greetEndpoints,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) endOfFailedSetUp(ctx context.Context, err error) history.End {
	if Interrupted(ctx, r.Stop) {
		return history.End{Ending: history.Interrupted}
	}
	if errors.Is(err, errWary) {
		return history.End{Ending: history.Skipped, Reason: err.Error()}
	}
	if r.sender != nil {
		err = errors.Join(r.sender.ReachLinks(ctx), err)
	}
	return history.End{Ending: history.SetupFailed, Reason: err.Error()}
}

func (r *run) prepare(context.Context) (err error) {
	if err := r.plan.CheckEnvironment(); err != nil {
		return err
	}
	if !r.plan.GivesURL {
		return errors.New("the profile never tells the sender where to deliver: use $url in an endpoint step or in publish, or $endpoints")
	}
	r.payloads, err = r.Scenario.Payloads(r.header.Run)
	return err
}

func (r *run) createQueues(ctx context.Context) (err error) {
	if !r.plan.UsesQueues {
		return nil
	}
	r.queues, err = r.Queues.Create(ctx, queues.Spec{
		Run: r.header.Run, MaxReceives: r.plan.MaxReceives,
		Embedded: sqsserver.Options{
			InFlightLimit: r.Scenario.Queue.InFlightLimit, Like: r.Scenario.Queue.Like, Seed: r.header.Seed,
			OnRepeat: func() {
				if now := r.clock.Now(); now > 0 { // a canary's excuses nothing
					r.recorder.add(history.Record{Repeat: &history.Repeat{At: now}})
				}
			},
		},
		OnSlow: func(began, ended time.Time) {
			if r.clock.Now() > 0 && r.clock.At(ended) > 0 { // the load has begun
				r.recorder.add(history.Record{Stall: &history.Stall{From: max(r.clock.At(began), 0), To: r.clock.At(ended), Of: history.Queue}})
			}
		},
	})
	if err != nil {
		return fmt.Errorf("creating the queues: %w", err)
	}
	r.onCleanUp(r.queues.Close)
	return nil
}

func (r *run) startReceiver(context.Context) (err error) {
	r.receiver, err = receiver.Start(receiver.Config{
		Run: r.header.Run, Seed: r.header.Seed, Planned: r.header.Planned,
		Layout: r.Scenario.Layout(), Groups: r.Scenario.ReceiverGroups(), Payload: r.payloads.Append,
		Delivery: r.plan.Delivery, Listen: r.plan.Receiver.Listen, Host: r.plan.Receiver.Host, TLS: r.plan.Receiver.TLS,
		Clock: &r.clock, Sink: r.recordAttempt, OnRequest: r.OnRequest, OnHold: r.moments.Holding,
	})
	if err != nil {
		return fmt.Errorf("starting the receiver: %w", err)
	}
	r.onCleanUp(func() error { r.receiver.Close(); return nil })
	return nil
}

func (r *run) startSender(ctx context.Context) error {
	// Not under the system's temporary folder, which is often in memory, where a synced commit costs nothing.
	scratch, err := filepath.Abs(filepath.Join(r.Dir, scratchDir))
	if err == nil {
		err = os.Mkdir(scratch, 0o755)
	}
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(r.Dir, report.LogFile))
	if err != nil {
		return err
	}
	r.onCleanUp(log.Close)

	environment := target.Environment{
		Run: r.header.Run, Dir: scratch, Layout: r.Scenario.Layout(), URL: r.receiver.URL,
		Log: log, Queues: r.queues, Executable: r.Executable, Secrets: r.secrets,
		BreaksLinks: slices.Contains(chaos.Needs(r.Scenario.Chaos), target.NeedLinks), OnRelaunch: r.note,
	}
	if r.plan.UsesCA {
		environment.CA = filepath.Join(scratch, "ca.pem")
		if err := os.WriteFile(environment.CA, r.receiver.CA(), 0o644); err != nil {
			return err
		}
	}
	if r.sender, err = target.Start(ctx, r.plan, environment); err != nil {
		return err
	}
	r.onCleanUp(r.sender.Close)
	return nil
}

// checkSections proves the parts of the profile that nothing else uses before the load.
func (r *run) checkSections(ctx context.Context) error {
	return errors.Join(r.sender.CheckDead(ctx), r.sender.Hurry(ctx))
}

var errWary = errors.New("the sender tries a new endpoint's certificate, and does not even register one that is bad")

func (r *run) register(ctx context.Context) error {
	registration, err := r.sender.Register(ctx)
	if err != nil && slices.Max(r.receiver.Stats().Handshakes) > 0 {
		return fmt.Errorf("%w: %w", errWary, err)
	} else if err != nil {
		return err
	}
	if r.OnRegister != nil {
		r.OnRegister(registration)
	}
	r.header.EndpointIDs = registration.EndpointIDs
	for endpoint, secret := range registration.Secrets {
		if err := r.receiver.SetSecret(endpoint, secret); err != nil {
			return err
		}
	}
	return r.receiver.SetSecret(history.Canary, registration.CanarySecret)
}

func (r *run) onCleanUp(f func() error) { r.cleanups = append(r.cleanups, f) }

func (r *run) cleanUp() {
	var errs []error
	for _, f := range slices.Backward(r.cleanups) {
		errs = append(errs, f())
	}
	if err := errors.Join(errs...); err != nil {
		r.note("cleaning up failed: " + err.Error())
	}
}

package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/link"
	"github.com/hookforge/hookforge/internal/port"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/redact"
)

// closeGrace is how long a sender has to end by itself once its run is over.
const closeGrace = 2 * time.Second

// Environment is what one run gives its sender.
type Environment struct {
	Run         string // the run's ID, which no other run shares
	Dir         string // an empty scratch folder, $dir; the caller removes it
	Layout      *history.Layout
	URL         func(endpoint int) string // also of history.Canary
	Log         io.Writer                 // gets the sender's output, without secrets, until Close returns
	Queues      *queues.Set               // if the plan uses queues
	CA          string                    // the path of the receiver's authority, if the plan uses it
	Executable  string                    // the reference service's program; by default, this one
	BreaksLinks bool
	OnRelaunch  func(note string) // needed with BreaksLinks
	// Secrets gains those that are made or captured. Errors and answers may quote them,
	// so the caller hides those. By default it has the profile's.
	Secrets *redact.Secrets
}

// Sender is a target that is up.
type Sender struct {
	plan    Plan
	profile *Profile
	env     Environment

	secrets    *redact.Secrets
	log        *senderLog
	releaseLog func()
	client     client
	variables  *scope // of the run
	store      string // the reference service's
	dropStore  func() error

	life       context.Context // ends at Close
	endLife    context.CancelFunc
	links      map[string]*link.Link
	linkFaults atomic.Int32 // in force

	ports    []port.Port
	replicas []*replica
	turn     atomic.Uint64
	crashes  chan error
	meter    meter
	// What Close has to undo.
	needsTeardown, needsAfter bool

	readStatus *call
	statusPath template
	publish    *call
	publisher  *queues.Publisher
	topics     []*scope                   // the canary's last
	endpoints  []atomic.Pointer[endpoint] // likewise
	fileInUse  sync.Mutex                 // by a change that rewrites $endpoints
	listed     map[letterKey]int          // the dead letters read so far

	closeOnce sync.Once
	closeErr  error
}

// Start performs the before steps, launches the sender if the profile says how, waits
// until it is ready, and performs the setup steps. If that fails, nothing is left running.
// The sender outlives ctx, until Close.
func Start(ctx context.Context, plan Plan, env Environment) (*Sender, error) {
	if err := plan.CheckEnvironment(); err != nil {
		return nil, err
	}
	if env.Secrets == nil {
		env.Secrets = redact.New(plan.Profile())
	}
	s := &Sender{
		plan: plan, profile: plan.profile, env: env,
		secrets: env.Secrets,
		client:  newClient(),
		crashes: make(chan error, MaxReplicas),
		listed:  map[letterKey]int{},
		links:   map[string]*link.Link{},
		publish: plan.profile.compile(plan.profile.Publish.Call),
	}
	s.life, s.endLife = context.WithCancel(context.Background())
	s.log = &senderLog{out: cmp.Or(env.Log, io.Discard), secrets: s.secrets}
	s.releaseLog = s.log.hold()
	if status := s.profile.Status; status != nil {
		s.readStatus, s.statusPath = s.profile.compile(Call{Request: status.Request}), must(parseText(string(status.Path), inString))
	}
	if err := s.start(ctx); err != nil {
		if closeErr := s.Close(); closeErr != nil {
			s.log.write("hookforge: " + closeErr.Error() + "\n")
		}
		return nil, err
	}
	return s, nil
}

func (s *Sender) start(ctx context.Context) (err error) {
	if err := s.setVariables(); err != nil {
		return err
	}
	if err := s.openLinks(); err != nil {
		return err
	}
	s.makeEndpoints()
	if err := s.writeEndpoints(); err != nil {
		return err
	}
	// If the first step fails, it may have met something that is not the run's to remove.
	for i, step := range s.profile.Before {
		if err := s.step(ctx, "before", i, step, s.variables); err != nil {
			return err
		}
		s.needsTeardown, s.needsAfter = true, true
	}
	s.needsAfter = true
	if s.plan.Reference {
		if s.store, err = s.openStore(ctx); err != nil {
			return err
		}
	}
	for i := range s.plan.Replicas {
		if err := s.addReplica(i + 1); err != nil {
			return err
		}
	}
	starting, startCtx := errgroup.WithContext(ctx)
	for _, r := range s.replicas {
		starting.Go(func() error { return r.start(startCtx) })
	}
	if err := starting.Wait(); err != nil {
		return errors.Join(s.ReachLinks(ctx), err)
	}
	if err := s.steps(ctx, "setup", s.profile.Setup, s.variables); err != nil {
		return s.explain(err)
	}
	s.needsTeardown = true
	if queue := s.profile.Publish.Queue; queue != "" {
		if s.publisher, err = s.env.Queues.Publisher(ctx, queue.expand(&inputs{scope: s.variables})); err != nil {
			return fmt.Errorf("publish (%s): %w", s.profile.Publish, err)
		}
	}
	return nil
}

// Crashes gives one error for each started replica that exits by itself, and is not started again.
func (s *Sender) Crashes() <-chan error { return s.crashes }

// Close undoes any fault on an external sender, performs the teardown steps,
// collects the logs, ends all that Start began, and performs the after steps. It may be called again.
func (s *Sender) Close() error {
	s.closeOnce.Do(func() { s.closeErr = s.close(context.Background()) })
	return s.closeErr
}

func (s *Sender) close(ctx context.Context) error {
	s.endLife()
	var errs []error
	if s.publisher != nil {
		s.publisher.Close()
	}
	for _, r := range s.replicas {
		errs = append(errs, r.letGo())
	}
	if s.needsTeardown {
		errs = append(errs, s.undoingSteps(ctx, "teardown", s.profile.Teardown))
	}
	if logs := s.profile.Control.Logs; len(logs) > 0 && len(s.replicas) > 0 {
		_, err := s.run(ctx, s.prepare(logs, s.variables), logged)
		errs = append(errs, controlError("logs", logs, err))
	}
	s.client.CloseIdleConnections()
	s.meter.stop()
	var ending sync.WaitGroup
	for _, r := range s.replicas {
		ending.Go(r.close)
	}
	ending.Wait()
	if s.needsAfter {
		errs = append(errs, s.undoingSteps(ctx, "after", s.profile.After))
	}
	for _, l := range s.links {
		l.Close()
	}
	for _, reserved := range s.ports {
		reserved.Release()
	}
	if s.profile.uses.endpointsFile {
		_ = os.Remove(s.endpointsFile()) // it holds secrets, and $dir may be kept
	}
	if s.dropStore != nil {
		errs = append(errs, s.dropStore())
	}
	s.releaseLog()
	return errors.Join(errs...)
}

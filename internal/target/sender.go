package target

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/redact"
)

// closeGrace is how long a sender has to end by itself once its run is over.
const closeGrace = 2 * time.Second

// Environment is what one run gives its sender.
type Environment struct {
	Run        string      // the run's ID, which no other run shares
	Dir        string      // an empty scratch folder, $dir; the caller removes it
	Log        io.Writer   // gets the sender's output, without secrets, until Close returns
	Queues     *queues.Set // if the plan uses queues
	CA         string      // the path of the receiver's authority, with tls: auto
	Executable string      // the reference service's program; by default, this one
	// Secrets gains those that are made or captured. Errors and answers may quote them,
	// so the caller hides those. By default it has the profile's.
	Secrets *redact.Secrets
}

// Sender is a target that is up.
type Sender struct {
	plan    Plan
	profile *Profile
	env     Environment

	secrets   *redact.Secrets
	log       *senderLog
	client    client
	variables *scope // of the run
	store     string // the reference service's
	dropStore func() error

	replicas []*replica
	turn     atomic.Uint64
	crashes  chan error
	meter    meter
	setUp    bool

	readStatus *call
	statusPath template
	publish    *call
	publisher  *queues.Publisher
	topics     []*scope // what a publish to each sees, the canary's last
	endpoints  []*scope // likewise

	closeOnce sync.Once
	closeErr  error
}

// CheckEnvironment reports the environment variables that the plan needs and that are not set.
func (p Plan) CheckEnvironment() error {
	names := p.profile.Variables()
	if name, isVariable := storeVariable(p.settings.Store); isVariable && p.Reference {
		names = append(names, name)
	}
	missing := slices.DeleteFunc(names, func(name string) bool { return os.Getenv(name) != "" })
	if len(missing) > 0 {
		return fmt.Errorf("target %s needs environment variables that are not set: %s", p.Name, strings.Join(missing, ", "))
	}
	return nil
}

// Start launches the sender if the profile has a command, waits until it is
// ready, and performs the setup steps. If that fails, nothing is left running.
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
		publish: plan.profile.compile(plan.profile.Publish.Call),
	}
	s.log = &senderLog{out: cmp.Or(env.Log, io.Discard), secrets: s.secrets}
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
	if s.plan.Reference {
		if s.store, err = s.openStore(ctx); err != nil {
			return err
		}
	}
	for i := range s.plan.Replicas {
		r, err := s.newReplica(i + 1)
		if err != nil {
			return err
		}
		s.replicas = append(s.replicas, r)
	}
	s.variables.values[varPort] = s.replicas[0].variables.lookup(varPort)
	starting, startCtx := errgroup.WithContext(ctx)
	for _, r := range s.replicas {
		starting.Go(func() error { return r.start(startCtx) })
	}
	if err := starting.Wait(); err != nil {
		return err
	}
	if err := s.steps(ctx, "setup", s.profile.Setup, s.variables); err != nil {
		return s.explain(err)
	}
	s.setUp = true
	if queue := s.profile.Publish.Queue; queue != "" {
		if s.publisher, err = s.env.Queues.Publisher(ctx, queue.expand(&inputs{scope: s.variables})); err != nil {
			return fmt.Errorf("publish (%s): %w", s.profile.Publish, err)
		}
	}
	return nil
}

func (s *Sender) setVariables() (err error) {
	if s.env.Dir, err = filepath.Abs(s.env.Dir); err != nil {
		return err
	}
	settings := s.plan.settings
	var waits []string
	for _, wait := range settings.Waits() {
		waits = append(waits, seconds(wait))
	}
	values := map[string]value{
		varRun: text(s.env.Run), varDir: text(s.env.Dir),
		varMaxAttempts: number(strconv.Itoa(settings.MaxAttempts)),
		varTimeout:     number(seconds(time.Duration(settings.Timeout))),
		varBackoff:     {text: strings.Join(waits, ","), json: "[" + strings.Join(waits, ",") + "]"},
	}
	s.variables = &scope{values: values}
	for _, name := range s.profile.Variables() {
		values[name] = text(os.Getenv(name))
		s.secrets.Add(values[name].text, "$"+name)
	}
	if s.env.CA != "" {
		ca, err := filepath.Abs(s.env.CA)
		if err != nil {
			return err
		}
		values[varCA] = text(ca)
	}
	if set := s.env.Queues; set != nil {
		values[varSQS], values[varQueue], values[varDLQ], values[varForwarded] = text(set.Endpoint), text(set.Queue), text(set.DLQ), text(set.Forwarded)
	} else if s.plan.UsesQueues {
		return errors.New("the target uses queues, and the run has none")
	}
	values[varSecret] = s.keep(cmp.Or(s.profile.Secret.expand(&inputs{scope: s.variables}), newSecret()))
	if s.plan.Reference {
		if s.env.Executable == "" {
			s.env.Executable, err = os.Executable()
		}
		values[varExecutable], values[varAPIKey] = text(s.env.Executable), s.keep(rand.Text())
	}
	return err
}

func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) }

func newSecret() string {
	var key [32]byte
	rand.Read(key[:])
	return "whsec_" + base64.StdEncoding.EncodeToString(key[:])
}

// keep makes a secret into a value that no message will show.
func (s *Sender) keep(secret string) value {
	s.secrets.Add(secret, redact.Hidden)
	return text(secret)
}

// environment is that of the sender and of the profile's commands. Later entries win.
func (s *Sender) environment(in *scope) []string {
	environment := os.Environ()
	var queueEntries []string
	if s.plan.UsesQueues {
		queueEntries = s.env.Queues.Env()
	}
	environment = slices.DeleteFunc(environment, func(entry string) bool {
		// A stray setting would change what is measured, and an account's credentials are not for an emulator.
		return s.plan.Reference && strings.HasPrefix(entry, "HOOKFORGE_") || len(queueEntries) > 0 && strings.HasPrefix(entry, "AWS_")
	})
	environment = append(environment, queueEntries...)
	if s.plan.Reference {
		environment = append(environment, "HOOKFORGE_STORE="+s.store)
	}
	for _, name := range slices.Sorted(maps.Keys(s.profile.Env)) {
		environment = append(environment, name+"="+s.profile.Env[name].expand(&inputs{scope: in}))
	}
	return environment
}

// Crashes gives one error for each started replica that exits by itself. It is not restarted.
func (s *Sender) Crashes() <-chan error { return s.crashes }

// Close undoes any fault on an external sender, performs the teardown steps,
// collects the logs, and ends all that Start began. It may be called again.
func (s *Sender) Close() error {
	s.closeOnce.Do(func() { s.closeErr = s.close(context.Background()) })
	return s.closeErr
}

func (s *Sender) close(ctx context.Context) error {
	var errs []error
	if s.publisher != nil {
		s.publisher.Close()
	}
	for _, r := range s.replicas {
		errs = append(errs, r.letGo())
	}
	if s.setUp {
		errs = append(errs, s.steps(ctx, "teardown", s.profile.Teardown, s.variables.child()))
	}
	if logs := s.profile.Control.Logs; len(logs) > 0 && len(s.replicas) > 0 {
		_, err := s.run(ctx, s.prepare(logs, s.variables))
		errs = append(errs, controlError("logs", logs, err))
	}
	s.client.CloseIdleConnections()
	s.meter.stop()
	var ending sync.WaitGroup
	for _, r := range s.replicas {
		ending.Go(r.close)
	}
	ending.Wait()
	if s.dropStore != nil {
		errs = append(errs, s.dropStore())
	}
	s.log.release()
	return errors.Join(errs...)
}

package hunt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
	"github.com/hookforge/hookforge/loadgen"
)

// drain is only a limit: a run ends once its sender is at rest.
const drain = units.Duration(2 * time.Minute)

// subject is the sender that is hunted, under the user's settings.
type subject struct {
	profile *target.Profile
	sets    []string
	fixed   map[string]bool // their keys
	base    scenario.Scenario
	plan    target.Plan
	menu    menu
	known   known
}

func newSubject(profile *target.Profile, backend queues.Backend, sets []string) (*subject, error) {
	s := &subject{profile: profile, sets: sets, fixed: map[string]bool{}, base: scenario.New("hunt", "")}
	for _, set := range sets {
		key, _, _ := strings.Cut(set, "=")
		key = strings.TrimSpace(key)
		if s.fixed[key] = true; !strings.HasPrefix(key, "service.") && !strings.HasPrefix(key, "queue.") {
			return nil, fmt.Errorf("--set %.60s: a hunt chooses all but the service and queue settings itself, such as service.store", key)
		}
	}
	s.base.Load, s.base.Drain = []loadgen.Phase{{Burst: 1}}, drain
	settled, err := s.finish("hunt", s.base)
	if err != nil {
		return nil, err
	}
	s.base.Service, s.base.Queue = settled.Service, settled.Queue
	if s.plan, err = profile.Resolve(s.base.Service); err != nil {
		return nil, err
	}
	s.menu = newMenu(s.plan, backend, s.base).without(slices.Concat(
		appendIf(nil, s.fixed["service.replicas"], replicas), appendIf(nil, s.fixed["queue.like"], likeAWS)))
	if reason := s.plan.Lacks(settled.AllNeeds()); reason != "" {
		return nil, errors.New("--set: " + reason)
	}
	s.known, err = knownTo(profile, s.plan.Links())
	return s, errors.Join(err, s.plan.CheckEnvironment(), backend.CanBe(s.base.Queue.Like))
}

// planFor has what the sender promises under a recipe's limit on attempts.
func (s *subject) planFor(r recipe) target.Plan {
	settings := s.base.Service
	settings.MaxAttempts = r.attempts
	plan, _ := s.profile.Resolve(settings) // that limit cannot make the settings invalid
	return plan
}

func (s *subject) cook(r recipe) *draft { return r.cook(s.base, s.planFor(r).Promises) }

// finish makes a scenario ready to run. The user's settings come last, so that no part overrides them.
func (s *subject) finish(name string, unfinished scenario.Scenario) (*scenario.Scenario, error) {
	return scenario.Source{Name: name}.Decode(yamlfile.From(name, unfinished), s.sets)
}

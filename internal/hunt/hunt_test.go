package hunt

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
)

func subjectOf(t *testing.T, name string, sets ...string) *subject {
	t.Helper()
	profile, err := target.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	for _, variable := range profile.Variables() {
		t.Setenv(variable, "unused")
	}
	s, err := newSubject(profile, queues.Embedded, sets)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *subject) scenarioOf(t *testing.T, r recipe) *scenario.Scenario {
	t.Helper()
	ready, err := s.finish("test", s.cook(r).Scenario)
	if err != nil {
		t.Fatalf("%v\n%s", err, s.cook(r).YAML())
	}
	return ready
}

func TestEveryRecipeAndAnyPartOfItCanBePlayedOnItsTarget(t *testing.T) {
	for seed, s := range []*subject{
		subjectOf(t, "hookforge", "service.store=postgres://127.0.0.1/db"), subjectOf(t, "hookforge", "service.store=memory", "service.max_attempts=1"),
		subjectOf(t, "convoy"), subjectOf(t, "alertmanager"), subjectOf(t, "../../examples/bullmq/profile.yaml"),
	} {
		g := newGenerator(s, uint64(seed))
		for range 6 {
			r := g.next()
			for first := r.all(nil, group)[0]; len(r.parts) > 1; {
				ready := s.scenarioOf(t, r)
				plan, err := s.profile.Resolve(ready.Service)
				if err != nil || plan.Lacks(ready.AllNeeds()) != "" {
					t.Fatalf("%s: %v %s\n%s", plan.Name, err, plan.Lacks(ready.AllNeeds()), ready.YAML())
				}
				r = r.without(slices.DeleteFunc(slices.Clone(r.parts), func(p *part) bool { return p == first || g.oneIn(2) })...)
			}
		}
	}
}

func TestASeedGivesTheSameScenarios(t *testing.T) {
	s := subjectOf(t, "hookforge")
	third := func(seed uint64) string {
		g := newGenerator(s, seed)
		g.next()
		g.next()
		return string(s.cook(g.next()).YAML())
	}
	if once, again, other := third(7), third(7), third(8); once != again || once == other {
		t.Errorf("the same seed gave the same: %v, and another did: %v", once == again, once == other)
	}
}

func TestEveryPairOfAnswersAndEveryFaultComesSoon(t *testing.T) {
	s := subjectOf(t, "hookforge", "service.store=postgres://127.0.0.1/db")
	g := newGenerator(s, 1)
	for range 80 {
		g.next()
	}
	for _, then := range s.menu.answers {
		for _, first := range s.menu.answers {
			if name := nameOfAnswer(first) + ", then " + nameOfAnswer(then); isRetried(first, s.plan.Promises) && g.planned[name] == 0 {
				t.Errorf("%s was never planned", name)
			}
		}
	}
	for _, fault := range slices.Concat(s.menu.faults, s.menu.changes) {
		if name := nameOfStep(fault) + " with 500"; g.planned[name] == 0 {
			t.Errorf("%s was never planned", name)
		}
	}
}

func TestTheShrinkerKeepsOnlyWhatABugNeeds(t *testing.T) {
	g := newGenerator(subjectOf(t, "hookforge"), 1)
	var unsure, spared int
	for trial := range 60 {
		r, width, strikes := g.next(), pick(g, 1, 8), pick(g, 1, 1, 0.6)
		culprit, needed := pick(g, r.all(nil, group)...), []*part{}
		for _, from := range [][]*part{r.all(nil, step), r.all(culprit, answer), r.all(culprit, answer, trait)} {
			if len(from) > 0 {
				needed = append(needed, pick(g, from...))
			}
		}
		var mu sync.Mutex
		played, rounds, whole := map[uint64]uint64{}, 0, r.parts
		s := &shrinker{width: width, best: failure{r, culprit, &run{}}, onRound: func() { rounds++ }}
		s.fails = func(_ context.Context, r recipe) *failure {
			mu.Lock()
			defer mu.Unlock()
			key := uint64(trial) // so that luck does not depend on the order of runs
			for _, p := range r.parts {
				key = key*1000003 + uint64(slices.Index(whole, p))
			}
			played[key]++
			if rand.New(rand.NewPCG(key, played[key])).Float64() >= strikes || slices.ContainsFunc(needed, func(p *part) bool { return !slices.Contains(r.parts, p) }) {
				return nil
			}
			return &failure{r, culprit, &run{}}
		}
		s.shrink(t.Context())

		left := s.best.recipe.parts
		spare := slices.DeleteFunc(slices.Clone(left), func(p *part) bool { return p == culprit || slices.Contains(needed, p) })
		switch {
		case slices.ContainsFunc(needed, func(p *part) bool { return !slices.Contains(left, p) }), s.runs < confirmations:
			t.Errorf("trial %d: %d parts are left, and were run %d times", trial, len(left), s.runs)
		case strikes == 1 && (len(spare) > 0 || s.failed != s.runs || width > 1 && rounds > 10):
			t.Errorf("trial %d: %d parts to spare after %d rounds, and %d of %d runs failed", trial, len(spare), rounds, s.failed, s.runs)
		case strikes < 1:
			unsure, spared = unsure+len(r.parts), spared+len(spare)
		}
	}
	if unsure == 0 || spared > unsure/100 {
		t.Errorf("of the %d parts around bugs that come and go, %d were kept needlessly", unsure, spared)
	}
}

func TestKnownFailuresExplainOnlyTheirOwnCheckAndCause(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"resets.yaml": "load: [{burst: 1}]\nendpoints: [{rules: [{attempts: 1, fault: reset}]}]",
		"profile.yaml": "command: [sender]\nurl: http://127.0.0.1:$port\npublish: {request: POST /, body: {to: $url, data: $payload}}\n" +
			`known_failures: [kill/no-loss, resets/backoff, awkward-payloads/signature-valid, "*/stable-id", elsewhere/accepts, pause/expect]`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := subjectOf(t, filepath.Join(dir, "profile.yaml"))
	for name, want := range map[string]string{
		"kill": "no-loss stable-id accepts", "restart": "stable-id accepts", "pause": "stable-id accepts",
		"connection-faults": "backoff stable-id accepts", "awkward-payloads": "signature-valid stable-id accepts",
	} {
		played, err := scenario.Load(scenario.Source{Name: name}, nil)
		if err != nil {
			t.Fatal(err)
		}
		explained := slices.DeleteFunc([]string{"no-loss", "backoff", "signature-valid", "stable-id", "accepts"}, func(c string) bool { return !s.known.explains(c, played) })
		if got := strings.Join(explained, " "); got != want {
			t.Errorf("%s: %s", name, got)
		}
	}

	g, hidden := newGenerator(s, 1), 0
	for range 12 {
		if ready := s.scenarioOf(t, g.next()); s.known.explains("no-loss", ready) || s.known.explains("backoff", ready) || s.known.explains("signature-valid", ready) {
			hidden++
		}
	}
	if hidden != 3 {
		t.Errorf("%d of 12 scenarios have a part that is known to fail", hidden)
	}
}

func TestAKnownFailureOfAllLinksIsOneOfEach(t *testing.T) {
	profile := &target.Profile{KnownFailures: []target.KnownFailure{"link-cut/no-loss"}}
	k, err := knownTo(profile, []string{"cache", "db"})
	if got := k.ingredients(); err != nil || !slices.Equal(got, []string{"cache: cut", "db: cut"}) {
		t.Errorf("%q, %v", got, err)
	}
}

func TestASettingThatTheUserFixesIsPlannedFor(t *testing.T) {
	s := subjectOf(t, "hookforge", "service.max_attempts=8", "service.replicas=3", "queue.like=plain")
	g := newGenerator(s, 1)
	for range 10 {
		r := g.next()
		if limit := s.planFor(r).Promises.MaxAttempts; limit != 8 || slices.ContainsFunc(r.parts, func(p *part) bool { return p.name == replicas || p.name == likeAWS }) {
			t.Errorf("%d attempts, and %s", limit, s.cook(r).YAML())
		}
	}
}

func TestNoPortIsShutWhereNothingCouldTellWhatBecameOfADelivery(t *testing.T) {
	for name, want := range map[string]bool{"hookforge": true, "alertmanager": true, "outpost": false} {
		if got := slices.ContainsFunc(subjectOf(t, name).menu.ofGroup, func(p part) bool { return p.name == "refuse" }); got != want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestABugThatNeedsACrowdLosesItsGroupsByHalves(t *testing.T) {
	r := newGenerator(subjectOf(t, "hookforge"), 1).next()
	culprit := r.all(nil, group)[0]
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	rounds := 0
	s := &shrinker{width: 2, best: failure{r, culprit, &run{}}, onRound: func() {
		if rounds++; rounds == 6 {
			stop()
		}
	}}
	s.fails = func(_ context.Context, r recipe) *failure {
		if len(r.all(nil, group)) < 6 {
			return nil
		}
		return &failure{r, culprit, &run{}}
	}
	if s.shrink(ctx); len(s.best.recipe.all(nil, group)) > 7 {
		t.Errorf("%d groups are left", len(s.best.recipe.all(nil, group)))
	}
}

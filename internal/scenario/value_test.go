package scenario_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/hookforge/hookforge/internal/chaos"
	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/loadgen"
	"github.com/hookforge/hookforge/receiver"
	"github.com/hookforge/hookforge/scenarios"
)

func TestAChangedCopyLeavesTheOriginal(t *testing.T) {
	folder(t, map[string]string{"s.yaml": oneSecond})
	s := mustLoad(t, "s.yaml", "seed=5")
	for _, phase := range []loadgen.Phase{{Rate: new(units.Rate(300)), For: s.Load[0].For}, {Rate: s.Load[0].Rate, For: 3 * s.Load[0].For}} {
		changed := *s
		changed.Load = []loadgen.Phase{phase}
		longer := must(changed.Plan())
		equal(t, []int{s.Deliveries(), longer.Deliveries(), int(longer.Seed)}, []int{100, 300, 5})
	}
}

func TestAValueMeetsTheRulesOfAFile(t *testing.T) {
	for want, change := range map[string]func(*scenario.Scenario){
		"made: a scenario needs a load":                  func(s *scenario.Scenario) { s.Load = nil },
		"made: load.0.rate: a rate needs a length":       func(s *scenario.Scenario) { s.Load = []loadgen.Phase{{Rate: new(units.Rate(1))}} },
		"made: endpoints.0.count: it must be at least 1": func(s *scenario.Scenario) { s.Endpoints = []scenario.Group{{Count: -1}} },
		"made: service.replicas: use 1 to":               func(s *scenario.Scenario) { s.Service.Replicas = 0 },
		"made: warmup: it is longer than the load":       func(s *scenario.Scenario) { s.Warmup = 1 },
		`made: drain: "-1ns" is not a duration`:          func(s *scenario.Scenario) { s.Drain = -1 },
	} {
		s := scenario.New("made", t.TempDir())
		s.Load = []loadgen.Phase{{Burst: 1}}
		change(&s)
		if _, err := s.Plan(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

var sameValue = cmp.Options{
	cmpopts.IgnoreUnexported(scenario.Scenario{}),
	cmp.Transformer("text", check.Expectation.String),
}

// writtenAndLoaded goes through a real file, in the scenario's Dir.
func writtenAndLoaded(s scenario.Scenario) (*scenario.Scenario, error) {
	path := filepath.Join(s.Dir, s.Name+".yaml")
	must(0, os.WriteFile(path, s.YAML(), 0o600))
	return load(path)
}

func TestEveryBuiltInLoadsBackTheSame(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range append(scenarios.Suite.Names(), scenarios.Examples.Names()...) {
		s := mustLoad(t, name)
		again, err := writtenAndLoaded(*s)
		if diff := cmp.Diff(s, again, sameValue); err != nil || diff != "" {
			t.Fatalf("%v\n%s\n%s", err, diff, s.YAML())
		}
		equal(t, again.Header(), s.Header())
	}
}

func TestAnyScenarioLoadsBackTheSame(t *testing.T) {
	dir := t.TempDir()
	for seed := range 150 {
		s := rapid.Custom(func(t *rapid.T) scenario.Scenario { return drawScenario(t, dir) }).Example(seed)
		planned, err := s.Plan()
		if diff := cmp.Diff(&s, planned, sameValue); err != nil || diff != "" {
			t.Fatalf("seed %d, planned: %v\n%s", seed, err, diff)
		}
		again, err := writtenAndLoaded(s)
		if diff := cmp.Diff(&s, again, sameValue); err != nil || diff != "" {
			t.Fatalf("seed %d, loaded: %v\n%s\n%s", seed, err, diff, s.YAML())
		}
		equal(t, again.Header(), planned.Header())
	}
}

// drawScenario fills every section, with zeros where the default is not zero, and with text that YAML could misread.
func drawScenario(t *rapid.T, dir string) scenario.Scenario {
	between := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "number") }
	length := func() units.Duration { return units.Duration(between(1, int(2*time.Hour))) }
	rate := func() *units.Rate { return new(units.Rate(between(1, 5000)) / oneOf[units.Rate](t, 1, 60, 420, 3600)) }
	share := func() *units.Share { return new(units.Share(between(1, 99)) / 100) }
	text := func() string {
		return oneOf(t, rapid.String().Draw(t, "text"), "", "null", "~", "no", "1e3", "<<", "a: b #c", "[a, {b}]", " a\n\n b\n", "*a", "---", "a?", "? a", "- a", "a:", "'\"")
	}
	s := scenario.New("made", dir)
	s.Description, s.Seed, s.Arrivals = text(), oneOf(t, 0, rapid.Uint64().Draw(t, "seed")), oneOf(t, loadgen.Even, loadgen.Poisson)
	s.Load = []loadgen.Phase{{Burst: between(1, 99)}, oneOf(t,
		loadgen.Phase{Pause: length()}, loadgen.Phase{Rate: rate(), For: length()}, loadgen.Phase{Rate: new(units.Rate(0)), To: rate(), For: length()})}
	s.Warmup, s.Drain = oneOf(t, 0, units.Duration(1)), oneOf(t, 0, length())
	payload := func() loadgen.Payload {
		inline := string(must(json.Marshal(map[string]string{"text": text()})))
		return oneOf(t, loadgen.Payload{}, loadgen.Payload{Size: new(units.Size(between(200, 9000)))}, loadgen.Payload{Inline: []string{inline}})
	}
	s.Payload = payload()
	for _, name := range []string{"404", "null", "a, b: <c>"}[:between(1, 3)] {
		rules := []receiver.Rule{
			{During: &units.TimeRange{From: time.Duration(length()), To: units.Forever}, Status: 503, RetryAfter: units.Duration(time.Second)},
			{Attempts: &units.IntRange{From: 1, To: oneOf(t, 1, 3)}, Chance: share(), Fault: "reset"},
			{Above: oneOf(t, &receiver.Limit{Rate: *rate()}, &receiver.Limit{Concurrent: 8}), Status: 429},
			{Events: share(), Delay: oneOf(t, receiver.FixedDelay(time.Second), &receiver.Delay{P50: 1, P99: length()})},
		}
		s.Endpoints = append(s.Endpoints, scenario.Group{
			Name: name, Count: between(1, 9), Weight: between(1, 9), Fanout: oneOf(t, false, true),
			Payload: oneOf(t, nil, new(payload())), Rules: oneOf(t, nil, rules[between(0, 4):]),
		})
	}
	s.Service.MaxAttempts, s.Service.Backoff, s.Service.RateLimit = between(1, 9), []units.Duration{0, length()}, oneOf(t, 0, *rate())
	s.Queue = scenario.Queue{InFlightLimit: between(0, 9), Like: oneOf(t, sqsserver.Plain, sqsserver.AWS)}
	s.Chaos = oneOf(t, nil, []chaos.Step{{Service: "kill", For: length()}, {Run: []string{"./break.sh", text(), text()}}})
	bounds := make([]check.Expectation, 3)
	for i, written := range []string{"backlog > 9", "404.latency.p99<1s scheduled 2s..", "delivered >= 1%"} {
		must(0, bounds[i].UnmarshalText([]byte(written)))
	}
	bounds[2] = bounds[2].WithShare(float64(*share()) / 7)
	s.StopIf, s.Expect, s.Assume = bounds[:between(0, 1)], oneOf(t, nil, bounds[1:]), oneOf(t, nil, bounds[2:])
	s.Needs, s.MustFail = oneOf(t, nil, []target.Need{target.NeedDead}), oneOf(t, nil, []string{"no-loss"})
	return s
}

func oneOf[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

package capacity

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/scenarios"
)

func load(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	path := filepath.Join(t.TempDir(), "made.yaml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return find(t, path)
}

func find(t *testing.T, name string) *scenario.Scenario {
	t.Helper()
	sources, err := scenario.Find([]string{name})
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Load(sources[0], nil)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func stepOf(t *testing.T, s *scenario.Scenario) (step *scenario.Scenario, leftOut []string) {
	t.Helper()
	calm, leftOut := steady(*s)
	step, err := stepScenario(calm, trial{rate: 125, lead: time.Second, window: 9 * time.Second}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return step, leftOut
}

func TestEveryBuiltInScenarioMakesASteadyStep(t *testing.T) {
	for _, name := range append(scenarios.Suite.Names(), scenarios.Examples.Names()...) {
		s := find(t, name)
		step, _ := stepOf(t, s)
		h := step.Header()
		for _, group := range h.Groups {
			h.ChaosSteps += len(group.Windows)
		}
		if h.Planned != 1250 || h.ChaosSteps > 0 || len(h.MustFail) > 0 || len(h.Groups) != len(s.Endpoints) || firstRate(*s) <= 0 {
			t.Errorf("%s: %+v", name, h)
		}
	}
}

func TestOnlyTimedRulesAreLeftOut(t *testing.T) {
	step, leftOut := stepOf(t, load(t, `
load: [{rate: 0/s, to: 50/s, for: 5s}]
endpoints:
  - {name: a, rules: &shared [{during: 1s..2s, status: 503}, {attempts: 1, status: 500}, {during: 3s.., fault: reset}, {delay: 5ms}]}
  - {name: b, rules: *shared}`))
	for _, rules := range step.Rules() {
		if len(rules) != 2 || rules[0].Status != 500 || rules[1].Delay == nil || len(leftOut) != 2 {
			t.Errorf("kept %+v, left out %q", rules, leftOut)
		}
	}
}

func TestWhichExpectationsAreKept(t *testing.T) {
	always := []string{"lost == 0", "duplicates<1", "delivered == 100%", "delivered >= 95%", "exhausted <= 2%", "latency.p99 < 250ms", "max_attempts <= 2", "a<b.lost == 0"}
	withoutFaults := []string{"exhausted == 100%", "redeliveries >= 100%", "delivered == 0"}
	never := []string{"delivered == 2000", "max_backlog < 500", "rejected == 7%", "throughput >= 90/s", "recovery_time < 5s", "lost == 0 scheduled 0s..3s", "dlq > 0"}
	base := "load: [{rate: 10/s, for: 5s}]\nendpoints: [{name: a<b}]\nexpect: ['" + strings.Join(slices.Concat(always, withoutFaults, never), "', '") + "']\n"
	for chaos, want := range map[string][]string{"": slices.Concat(always, withoutFaults), "chaos: [{at: 1s, service: kill, for: 1s}]": always} {
		if step, _ := stepOf(t, load(t, base+chaos)); !slices.Equal(step.Header().Expect, want) {
			t.Errorf("with %q, kept %q", chaos, step.Header().Expect)
		}
	}
}

func TestAShareAllowsForRounding(t *testing.T) {
	step, _ := stepOf(t, load(t, "load: [{burst: 100}]\nendpoints: [{rules: [{events: 1%, status: 400}]}]\nexpect: [delivered >= 99%, rejected <= 1%, lost <= 0%]"))
	if got := fmt.Sprint(step.Expect); got != "[delivered >= 98.9200% rejected <= 1.0800% lost <= 0%]" {
		t.Error(got)
	}
}

func TestSweepValues(t *testing.T) {
	for text, want := range map[string]string{
		"service.replicas=1, 2,4":          `["1" "2" "4"]`,
		"service.backoff=[1s, 2s],[5s]":    `["[1s, 2s]" "[5s]"]`,
		"payload={size: 1KB},{size: 64KB}": `["{size: 1KB}" "{size: 64KB}"]`,
		"service.replicas":                 "KEY=A,B,C",
		"service.replicas=1,,2":            "KEY=A,B,C",
		"load.0.rate=1/s,2/s":              "would change nothing",
	} {
		var s Sweep
		err := s.UnmarshalText([]byte(text))
		if got := fmt.Sprintf("%q", s.Values); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s and %v, want %s", text, got, err, want)
		}
	}
}

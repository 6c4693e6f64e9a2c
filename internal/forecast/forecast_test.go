package forecast_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/forecast"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/totals"
	"github.com/hookforge/hookforge/scenarios"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// load takes a built-in scenario's name, or the text of a scenario.
func load(t testing.TB, text string, sets ...string) forecast.Options {
	t.Helper()
	if strings.Contains(text, "load:") {
		text = write(t, "s.yaml", text)
	}
	s := must(scenario.Load(must(scenario.Find([]string{text}))[0], sets))
	return forecast.Options{
		Scenario: s, Plan: must(must(target.Load("")).Resolve(s.Service)),
		Headroom: 0.3, Price: 0.4, SQSLatency: 10 * time.Millisecond,
	}
}

func play(ctx context.Context, t testing.TB, o forecast.Options) summary.Summary {
	t.Helper()
	dir := t.TempDir()
	result, err := forecast.Run(ctx, o, harness.NewHeader(o.Scenario, o.Plan, harness.Origin{}), dir)
	if err != nil {
		t.Fatal(err)
	}
	s := summary.New(result)
	s.Dir, s.Started = dir, time.Time{}
	return s
}

func predict(t testing.TB, o forecast.Options) summary.Summary {
	t.Helper()
	return play(t.Context(), t, o)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func assumes(s summary.Summary, words string) bool {
	return slices.ContainsFunc(s.Forecast.Assumptions, func(a string) bool { return strings.Contains(a, words) })
}

func TestBuiltInScenariosMeetTheirOwnExpectations(t *testing.T) {
	for _, name := range scenarios.Suite.Names() {
		t.Run(name, func(t *testing.T) {
			o := load(t, name)
			if len(o.Scenario.Chaos) > 0 {
				if err := o.Validate(); err == nil || !strings.Contains(err.Error(), "chaos=[]") {
					t.Fatalf("chaos gave %v", err)
				}
				return
			}
			if name == "untrusted-certificate" {
				if err := o.Validate(); err == nil || !strings.Contains(err.Error(), "only a real run") {
					t.Fatalf("a bad certificate gave %v", err)
				}
				return
			}
			want := check.Pass
			if name == "connection-reuse" {
				want = check.Inconclusive // a forecast has no connections to count
			}
			if s := predict(t, o); s.Verdict != want {
				t.Errorf("%s: %v", s.Verdict, s.Reasons)
			}
		})
	}
}

const chancy = `
load: [{rate: 200/s, for: 1m}]
arrivals: poisson
endpoints: [{count: 10, rules: [{chance: 40%, status: 500}, {delay: {p50: 20ms, p99: 3s}}]}]
service: {backoff: [30s]}
drain: 1h`

func TestTheSeedDecidesEverything(t *testing.T) {
	text := func(seed string) string {
		o := load(t, chancy, "seed="+seed)
		o.Sample = 1000
		s := predict(t, o)
		s.Seed = 0
		return string(must(s.JSON()))
	}
	equal(t, "the same seed", text("1"), text("1"))
	if text("1") == text("2") {
		t.Error("another seed gave the same forecast")
	}
}

func TestTheHistoryGivesTheSameSummaryAgain(t *testing.T) {
	o := load(t, chancy)
	o.Sample = 2000
	s := predict(t, o)
	l := must(check.Read(filepath.Join(s.Dir, history.FileName)))
	again := summary.New(l.Result())
	again.Started = time.Time{}
	equal(t, "summary.json", string(must(again.JSON())), string(must(s.JSON())))
}

func TestSlotsFollowLittlesLaw(t *testing.T) {
	const text = `
load: [{burst: 3000}]
endpoints: [{count: 3, rules: [{delay: 500ms}]}]
drain: 1h`
	for _, c := range []struct {
		sets []string
		want totals.Seconds
	}{
		{[]string{"service.concurrency=50"}, 30},
		{[]string{"service.concurrency=50", "service.replicas=2"}, 15},
		{[]string{"service.endpoint_concurrency=10"}, 50},
		{[]string{"service.concurrency=9223372036854775807", "service.endpoint_concurrency=1000", "service.replicas=2"}, 0.5},
		{[]string{"queue.in_flight_limit=20"}, 75},
	} {
		near(t, strings.Join(c.sets, " "), *predict(t, load(t, text, c.sets...)).Metrics.DrainTime, c.want, 0, 1)
	}
}

func TestCapacityLimitsTheSenderAndCountsReplicas(t *testing.T) {
	const text = `
load: [{rate: 200/s, for: 10s}]
endpoints: [{count: 10, rules: [{attempts: 1, status: 500}]}]
drain: 1h`
	unlimited := predict(t, load(t, text))
	if unlimited.Outlook.ReplicasNeeded != 0 || !assumes(unlimited, "unlimited") {
		t.Errorf("without a capacity: %+v, %v", unlimited.Outlook, unlimited.Forecast.Assumptions)
	}
	// Each replica makes 100 attempts a second, and the load calls for 400: 520 with headroom.
	for replicas, drain := range map[string]totals.Seconds{"1": 30, "2": 10, "6": 1} {
		o := load(t, text, "service.replicas="+replicas)
		o.Capacity = must(forecast.ReadCapacity(write(t, "capacity.json", "\ufeff"+`{"max_rate": 200, "max_delivery_rate": 200, "replicas": 2, "steps": []}`)))
		s := predict(t, o)
		equal(t, "replicas needed", s.Outlook.ReplicasNeeded, 6)
		near(t, "drain_time with "+replicas, *s.Metrics.DrainTime, drain, 0, 1)
	}
}

func TestSlowEndpointsNeedReplicasForTheirSlots(t *testing.T) {
	o := load(t, `
load: [{rate: 200/s, for: 10s}]
endpoints: [{count: 10, rules: [{delay: 1s}]}]
service: {concurrency: 100}`)
	o.Capacity = &forecast.Capacity{MaxRate: 9000, MaxDeliveryRate: 9000, Replicas: 1}
	equal(t, "replicas for 260 slots", predict(t, o).Outlook.ReplicasNeeded, 3)
}

func TestABadCapacityFileIsNamed(t *testing.T) {
	for _, text := range []string{"", "# Capacity", "[]", "null", `{"max_rate": 0, "max_delivery_rate": 0, "replicas": 1}`, `{"max_rate": 5, "max_delivery_rate": 5}`} {
		path := write(t, "capacity.json", text)
		if _, err := forecast.ReadCapacity(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestAnOutagesFigures(t *testing.T) {
	// Each of four endpoints gets 5 events a second, and retries them every second until 10s.
	o := load(t, `
load: [{rate: 20/s, for: 20s}]
endpoints: [{name: down, count: 4, rules: [{during: 0s..10s, status: 503}]}]
service: {max_attempts: 20}`)
	o.SQSLatency = 0
	// The reference service's jitter makes a wait 1.3s on average, and a delivery's last one is half past the outage.
	near(t, "attempts with jitter", float64(predict(t, o).Metrics.Attempts), 400+20*(50/1.3+5), 0.02, 0)
	o.Plan.Reference = false // the same promises, kept to the letter
	s := predict(t, o)
	equal(t, "attempts", s.Metrics.Attempts, 400+20*55)
	equal(t, "max_backlog", s.Metrics.MaxBacklog, 200)
	equal(t, "surges", s.Outlook.Surges, []history.Surge{{Group: "down", At: 10, Rate: 55, Usual: 5}})
	near(t, "max_in_flight", *s.Metrics.MaxInFlight, 200, 0, 1)
	near(t, "recovery_time", *s.Metrics.RecoveryTime, 0.95, 0, 0.001)
}

func TestRequestsAreBatchedAsTheRateRises(t *testing.T) {
	// A send, a receive and a delete for each of 10,000 events, and two idle polls a second.
	for phase, want := range map[string]int{"rate: 50/s, for: 200s": 30_000 + 400, "rate: 500/s, for: 20s": 6_000 + 40, "rate: 5000/s, for: 2s": 3_000 + 4} {
		s := predict(t, load(t, "load: [{"+phase+"}]"))
		near(t, phase, *s.Metrics.SQSRequests, want, 0.03, 0)
		near(t, "cost", s.Outlook.Cost, float64(*s.Metrics.SQSRequests)*0.4/1e6, 0, 1e-6)
	}
}

func TestAnotherTargetRetriesAsItPromises(t *testing.T) {
	o := load(t, `
load: [{burst: 30}]
endpoints:
  - {name: refuses, rules: [{status: 503}]}
  - {name: missing, rules: [{status: 404, retry_after: 1h}]}
  - {name: gone, rules: [{status: 410}]}
drain: 1h`)
	o.Plan = must(must(target.Load(write(t, "mine.yaml", `
url: http://127.0.0.1:1
publish: {request: POST /events, body: {url: $url, data: $payload}}
promises: {max_attempts: 3, permanent: [503], backoff: [1m, 5m], retry_within: 6m}`))).Resolve(o.Scenario.Service))
	s := predict(t, o)
	equal(t, "verdict", s.Verdict, check.Pass)
	equal(t, "rejected", s.Groups["refuses"].Rejected, 10)
	equal(t, "exhausted", s.Metrics.Exhausted, 20)
	equal(t, "attempts", s.Metrics.Attempts, 70)
	near(t, "drain_time", *s.Metrics.DrainTime, 360, 0, 0.1)
	if !assumes(s, "does not promise: timeout") {
		t.Error(s.Forecast.Assumptions)
	}
}

func TestWaitsBeyondSQSsLimitsAreKept(t *testing.T) {
	s := predict(t, load(t, `
load: [{burst: 100}]
endpoints: [{rules: [{status: 500}]}]
service: {max_attempts: 15, backoff: [13h, 10h]}
drain: 240h`))
	equal(t, "verdict", s.Verdict, check.Pass)
	equal(t, "attempts", s.Metrics.Attempts, 1500)
	equal(t, "dlq", *s.Metrics.DLQ, 100)
}

func TestWhatOutlastsTheDrainIsPendingNotLost(t *testing.T) {
	o := load(t, "load: [{burst: 1000}]\nendpoints: [{count: 500}]")
	o.Capacity = &forecast.Capacity{MaxRate: 1, MaxDeliveryRate: 1, Replicas: 1}
	s := predict(t, o)
	equal(t, "verdict", s.Verdict, check.Inconclusive)
	equal(t, "lost", s.Metrics.Lost, 0)
	near(t, "pending", s.Metrics.Pending, 940, 0, 1)
}

func TestAnInterruptedForecastIsInconclusive(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := load(t, "load: [{rate: 1000/s, for: 5m}]")
	o.Progress = func(now time.Duration) {
		if now > 0 {
			cancel()
		}
	}
	s := play(ctx, t, o)
	equal(t, "ending", s.Ending, history.Interrupted)
	equal(t, "verdict", s.Verdict, check.Inconclusive)
}

package forecast_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/forecast"
	"github.com/hookforge/hookforge/internal/summary"
)

// near allows a share of want, or slack if that is more.
func near[N ~int | ~float64](t *testing.T, what string, got, want N, share, slack float64) {
	t.Helper()
	if math.Abs(float64(got-want)) > max(share*float64(want), slack) {
		t.Errorf("%s is %v, and should be near %v", what, got, want)
	}
}

// agree holds a forecast to 5% in its counts, and to 10% or a second in its times.
// A sample's count may instead be three standard deviations out.
func agree(t *testing.T, got, want summary.Summary) {
	t.Helper()
	g, w, scale := got.Metrics, want.Metrics, got.Forecast.Scale
	count := func(what string, got, want int) {
		t.Helper()
		t.Logf("%s: %d against %d", what, got, want)
		near(t, what, got, want, 0.05, 3*math.Sqrt(float64(want)*(scale-1)))
	}
	count("accepted", g.Accepted, w.Accepted)
	count("delivered", g.Delivered, w.Delivered)
	count("rejected", g.Rejected, w.Rejected)
	count("exhausted", g.Exhausted, w.Exhausted)
	count("attempts", g.Attempts, w.Attempts)
	if g.DrainTime == nil || w.DrainTime == nil || (g.RecoveryTime == nil) != (w.RecoveryTime == nil) {
		t.Fatalf("one side did not drain or recover: %v, %v", got.Reasons, want.Reasons)
	}
	t.Logf("drain_time: %v against %v", *g.DrainTime, *w.DrainTime)
	near(t, "drain_time", *g.DrainTime, *w.DrainTime, 0.1, 1)
	if w.RecoveryTime != nil {
		t.Logf("recovery_time: %v against %v", *g.RecoveryTime, *w.RecoveryTime)
		near(t, "recovery_time", *g.RecoveryTime, *w.RecoveryTime, 0.1, 1)
	}
}

// In each case one limit binds, so a sample that scaled it wrongly would be far out.
func TestE2EASampleAgreesWithTheWhole(t *testing.T) {
	const steady = "load: [{rate: 1000/s, for: 32s}]\ndrain: 24h\n"
	for name, text := range map[string]string{
		"the bound on all jobs": `
endpoints: [{count: 400, rules: [{during: 0s..30s, status: 503}]}]
service: {backoff: [1m]}`,
		"the bound on an endpoint's jobs": `
endpoints: [{name: healthy, weight: 3}, {name: down, rules: [{during: 5s..30s, status: 503}]}]
service: {backoff: [9s]}`,
		"an endpoint's rate": `
endpoints: [{name: healthy, count: 60}, {name: limited, count: 40, rules: [{above: 7/s, status: 429}]}]
service: {backoff: [10s], max_attempts: 2}`,
		"an endpoint's concurrency": `
endpoints: [{count: 50, rules: [{above: 3, status: 503}, {delay: 310ms}]}]
service: {max_attempts: 1}`,
		"an endpoint's slots": `
endpoints: [{rules: [{delay: 400ms}]}]`,
		"all slots": `
endpoints: [{count: 200, rules: [{delay: {p50: 500ms, p99: 1s}}]}]
service: {concurrency: 300}`,
		"the slots for timeouts": `
endpoints: [{name: healthy, count: 150}, {name: hanging, count: 50, rules: [{during: 0s..200s, fault: timeout}]}]
service: {concurrency: 600, max_attempts: 1, timeout: 2s}`,
		"messages in flight": `
endpoints: [{count: 97, rules: [{attempts: 1, events: 30%, status: 500}]}]
service: {backoff: [5s]}
queue: {in_flight_limit: 800}`,
		"intake": `
endpoints: [{count: 30}]
service: {rate_limit: 500/s}`,
		"speed": `
endpoints: [{count: 100}]`,
		"a fan-out": `
endpoints: [{name: plain, count: 19}, {name: all, count: 10, fanout: true, rules: [{attempts: 1, status: 500}, {chance: 50%, status: 500}]}]
service: {max_attempts: 2, backoff: [30s]}`,
		"gone endpoints": `
endpoints: [{name: healthy, count: 20}, {name: gone, count: 10, rules: [{during: 10s.., status: 410}]}]`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := load(t, steady+text)
			if name == "speed" {
				o.Capacity = &forecast.Capacity{MaxRate: 600, MaxDeliveryRate: 600, Replicas: 1}
			}
			if name == "an endpoint's rate" {
				o.Plan.Reference = false // and so no jitter: on the sample's two endpoints, chance would move the backlog by 5%
			}
			whole := predict(t, o)
			o.Sample = 1600
			sample := predict(t, o)
			if whole.Forecast.Scale != 1 || sample.Forecast.Scale < 20 || !assumes(sample, "A sample stands") || assumes(sample, "32,000 of the") {
				t.Fatalf("scales %v and %v: %v", whole.Forecast.Scale, sample.Forecast.Scale, sample.Forecast.Assumptions)
			}
			equal(t, "verdict", sample.Verdict, whole.Verdict)
			equal(t, "planned", sample.Metrics.Planned, 32_000)
			equal(t, "replicas", sample.Outlook.ReplicasNeeded, whole.Outlook.ReplicasNeeded)
			agree(t, sample, whole)
			few := 5 * sample.Forecast.Scale // deliveries that five recorded events stand for
			if name == "a fan-out" {
				few *= 10
			}
			near(t, "max_backlog", sample.Metrics.MaxBacklog, whole.Metrics.MaxBacklog, 0.05, few)
			near(t, "max_in_flight", *sample.Metrics.MaxInFlight, *whole.Metrics.MaxInFlight, 0.05, few)
			near(t, "sqs_requests", *sample.Metrics.SQSRequests, *whole.Metrics.SQSRequests, 0.05, 0)
		})
	}
}

// A refill for an endpoint that is down is no whole number of played deliveries.
func TestASampleKeepsThePaceOfRefills(t *testing.T) {
	o := load(t, `
load: [{burst: 65000}]
endpoints: [{rules: [{status: 503}]}]
service: {max_attempts: 1}
drain: 1h`)
	whole := predict(t, o)
	o.Sample = 1000
	agree(t, predict(t, o), whole)
}

func TestAGroupTooSmallForTheSampleCannotPassUnseen(t *testing.T) {
	o := load(t, `
load: [{rate: 1000/s, for: 100s}]
endpoints: [{name: many, count: 9999}, {name: one, rules: [{status: 500}]}]
expect: [exhausted == 0]`)
	o.Sample = 1000
	s := predict(t, o)
	equal(t, "verdict", s.Verdict, check.Inconclusive)
	equal(t, "reasons", s.Reasons, []string{"about 10 deliveries of one would be exhausted, too few to show in the sample: raise --sample"})
}

func TestASampleKeepsAReplayedLogsGroups(t *testing.T) {
	log := []string{"time,group"}
	for i := range 20_000 {
		group := "good"
		if i%10 == 0 || i >= 15_000 {
			group = "bad"
		}
		log = append(log, fmt.Sprintf("%.2f,%s", 1.7e9+float64(i)/100, group))
	}
	o := load(t, fmt.Sprintf(`
load: [{replay: %q}, {rate: 100/s, for: 20s}]
endpoints: [{name: good, count: 10}, {name: bad, count: 10, rules: [{status: 400}]}]`, write(t, "log.csv", strings.Join(log, "\n"))))
	o.Sample = 1000
	s := predict(t, o)
	equal(t, "planned", s.Metrics.Planned, 22_000)
	equal(t, "rejected", s.Metrics.Rejected, 1_500+5_000+1_000)
}

package forecast_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/forecast"
)

func randomScenario(r *rand.Rand) string {
	one := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	var groups []string
	for range 1 + r.IntN(3) {
		var rules []string
		for range r.IntN(3) {
			rules = append(rules, fmt.Sprintf("{%s, %s}",
				one("during: 1s..9s", "attempts: 1..2", "events: 30%", "chance: 40%", "above: 20/s", "above: 2"),
				one("status: 500", "status: 400", "status: 410", "status: 429, retry_after: 7s", "delay: {p50: 500ms, p99: 9s}", "delay: 2s",
					"fault: timeout", "fault: reset", "fault: lost-ack", "fault: drip", "status: 500, fault: flood", "fault: redirect")))
		}
		if r.IntN(5) == 0 {
			rules = append(rules, "{during: 2s..6s, fault: refuse}")
		}
		groups = append(groups, fmt.Sprintf("{count: %s, rules: [%s]}", one("1", "7", "60", "3, fanout: true"), strings.Join(rules, ", ")))
	}
	return fmt.Sprintf(`
load: [%s]
endpoints: [%s]
service: {max_attempts: %s, backoff: [%s], concurrency: %s, endpoint_concurrency: %s}
queue: {in_flight_limit: %s}
drain: 5000h`,
		one("{burst: 1}", "{burst: 1500}", "{rate: 250/s, for: 10s}", "{rate: 0/s, to: 99/s, for: 7s}, {pause: 1h}, {burst: 9}"), strings.Join(groups, ", "),
		one("1", "3", "5"), one("0s", "1s, 4s", "1500ms", "13h"), one("1", "70", "4096"), one("1", "50", "256"), one("1", "100", "120000"))
}

// The checks know nothing of the event loop, so they are an outside judge of it.
func TestEveryForecastSettlesAndKeepsThePromises(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		text := randomScenario(r)
		o := load(t, text)
		o.Sample = 1000 * r.IntN(2)
		if r.IntN(3) == 0 {
			o.Capacity = &forecast.Capacity{MaxRate: 150, MaxDeliveryRate: 150, Replicas: 1}
		}
		s := predict(t, o)
		blindSpot := s.Verdict == check.Inconclusive && len(s.Reasons) == len(s.Notes)
		if m := s.Metrics; s.Verdict != check.Pass && !blindSpot || m.Pending+m.Lost > 0 || m.Accepted != o.Scenario.Schedule().Count() {
			t.Errorf("seed %d, sample %d: %s %v, %+v%s", seed, o.Sample, s.Verdict, s.Reasons, m.Counts, text)
		}
	}
}

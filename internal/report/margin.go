package report

import (
	"math"
	"slices"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
)

// Two runs of one sender differ by chance as two Poisson counts do: with a
// variance of their sum. Four deviations are passed once in 30,000 tries, and a
// suite makes a few hundred. Timing moves whole bursts of deliveries across the
// edge of a fault at once, so it adds a share of the count.
const (
	deviations  = 4
	timingShare = 0.5
)

// noise is what, besides the sender, can make a count differ between two runs.
type noise struct {
	chance bool // other events were drawn to fail
	timing bool // outcomes depend on the clock
	// doubtful counts the excused cases and late answers of both runs. Each may have changed one delivery.
	doubtful int
}

func noiseBetween(base, next Summary, group string) noise {
	n := noise{
		chance: base.Seed != next.Seed || !samePlan(base, next),
		timing: (base.Forecast == nil) != (next.Forecast == nil),
	}
	for _, s := range []Summary{base, next} {
		n.chance = n.chance || s.Forecast != nil && s.Forecast.Scale > 1
		n.timing = n.timing || s.Conditions.ChaosSteps > 0 || s.Ending != history.Drained || s.Metrics.Accepted != s.Metrics.Planned
		for _, g := range s.Conditions.Groups {
			if group == "" || g.Name == group {
				n.timing, n.doubtful = n.timing || g.Varies, n.doubtful+g.Late
			}
		}
		n.doubtful += excusedDeliveries(s)
	}
	return n
}

// excusedDeliveries is the most that any one check excused, since one extra attempt shows in several.
func excusedDeliveries(s Summary) (most int) {
	for _, c := range s.Checks {
		if c.Name != "accepts" {
			most = max(most, c.Excused)
		}
	}
	return most
}

func samePlan(base, next Summary) bool {
	a, b := base.Conditions, next.Conditions
	return base.Metrics.Planned == next.Metrics.Planned && a.LoadEnds == b.LoadEnds && a.ChaosSteps == b.ChaosSteps &&
		slices.EqualFunc(a.Groups, b.Groups, func(x, y GroupConditions) bool {
			return x.Name == y.Name && x.Endpoints == y.Endpoints && x.Fanout == y.Fanout &&
				base.Groups[x.Name].Planned == next.Groups[y.Name].Planned
		})
}

// margin is how far a count may lie above what was expected. One delivery adds up to weight to it.
func (n noise) margin(expected, observed, weight float64) float64 {
	margin := float64(n.doubtful) * weight
	if n.chance || n.timing {
		margin += deviations * math.Sqrt(weight*(expected+observed))
	}
	if n.timing {
		margin += timingShare * expected
	}
	return margin
}

// outcomeCounts are gated without being asked for.
var outcomeCounts = []string{"lost", "exhausted", "rejected", "dlq", "duplicates", "redeliveries", "declined", "unknown"}

// countLimit is the highest that an outcome count may be in the new run. It is not gated if no number would be fair.
func countLimit(subject check.Subject, base, next Summary) (limit float64, gated bool) {
	before, _ := metricsOf(base, subject.Group)
	after, _ := metricsOf(next, subject.Group)
	was, _ := subject.Read(&before)
	now, _ := subject.Read(&after)
	n := noiseBetween(base, next, subject.Group)
	weight, growth := 1.0, ratio(after.Deliveries, before.Deliveries)

	switch subject.Metric() {
	case "lost":
		if !checkNamed(next, "no-loss").MustFail {
			return was, true
		}
		if n.timing {
			return 0, false // it loses whatever happened to be in hand
		}
	case "dlq":
		if next.Conditions.ChaosSteps > 0 {
			return 0, false // a fault may use up receives, and the sender then takes the letter up again
		}
	case "declined", "unknown":
		growth = ratio(after.Planned, before.Planned)
		n.timing, n.doubtful = was > 0 || next.Conditions.ChaosSteps > 0, checkNamed(next, "accepts").Excused
	case "duplicates", "redeliveries":
		weight = float64(max(before.MaxAttempts-1, 1))
	}
	expected := was * growth
	return math.Floor(expected + n.margin(expected, now, weight)), true
}

func ratio(a, b int) float64 {
	if b == 0 {
		return 1
	}
	return float64(a) / float64(b)
}

func checkNamed(s Summary, name string) check.Check {
	if i := slices.IndexFunc(s.Checks, func(c check.Check) bool { return c.Name == name }); i >= 0 {
		return s.Checks[i]
	}
	return check.Check{}
}

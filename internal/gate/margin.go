package gate

import (
	"math"
	"slices"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/summary"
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
	chance bool    // other deliveries were drawn to fail
	timed  float64 // the share of the count that depends on the clock
	// doubtful counts the excused cases and late answers of both runs. Each may have changed one delivery.
	doubtful int
	weight   float64 // the most that one draw adds to the count
}

func (p Pair) noise(subject check.Subject) noise {
	n := noise{chance: p.Base.Seed != p.New.Seed || !p.SamePlan(), weight: 1}
	if p.Mixed() {
		n.timed = 1
	}
	for _, s := range []summary.Summary{p.Base, p.New} {
		// Chaos and refusals change which events are owed.
		n.chance = n.chance || s.Conditions.ChaosSteps > 0 || s.Metrics.Accepted != s.Metrics.Planned
		n.doubtful += excusedDeliveries(s)
		if s.Ending != history.Drained {
			n.timed = 1
		}
		var whole, varying float64
		for _, g := range s.Conditions.Groups {
			if subject.Group != "" && g.Name != subject.Group {
				continue
			}
			count, _ := read(subjectOf(g.Name, subject.Metric()), s)
			whole, n.doubtful = whole+count, n.doubtful+g.Late
			if g.Varies {
				n.chance, varying = true, varying+count
			}
			if g.Fanout && count > 0 {
				n.weight = max(n.weight, float64(g.Endpoints))
			}
		}
		n.timed = max(n.timed, varying/max(whole, 1))
		if s.Forecast != nil && s.Forecast.Scale > 1 {
			n.chance, n.weight = true, max(n.weight, s.Forecast.Scale)
		}
	}
	return n
}

// excusedDeliveries is the most that any one check excused, since one extra attempt shows in several.
func excusedDeliveries(s summary.Summary) (most int) {
	for _, c := range s.Checks {
		if c.Name != "accepts" {
			most = max(most, c.Excused)
		}
	}
	return most
}

// SamePlan is false if the load, the groups or the chaos differ.
func (p Pair) SamePlan() bool {
	base, next := p.Base, p.New
	a, b := base.Conditions, next.Conditions
	return base.Metrics.Planned == next.Metrics.Planned && a.LoadEnds == b.LoadEnds && a.ChaosSteps == b.ChaosSteps &&
		slices.EqualFunc(a.Groups, b.Groups, func(x, y summary.GroupConditions) bool {
			return x.Name == y.Name && x.Endpoints == y.Endpoints && x.Fanout == y.Fanout &&
				base.Groups[x.Name].Planned == next.Groups[y.Name].Planned
		})
}

// limit is the highest count that noise explains. With chance, it is the x that
// solves x = allowed + deviations × √(weight × (expected + x)).
func (n noise) limit(expected float64) float64 {
	allowed := expected*(1+timingShare*n.timed) + float64(n.doubtful)*n.weight
	if n.chance || n.timed > 0 {
		k := deviations * deviations * n.weight
		allowed += k/2 + math.Sqrt(k*k/4+k*(allowed+expected))
	}
	return math.Floor(allowed + 1e-9)
}

// outcomeCounts are gated without being asked for.
var outcomeCounts = []string{"lost", "exhausted", "rejected", "dlq", "duplicates", "redeliveries", "declined", "unknown"}

// countLimit is the highest that an outcome count may be in the new run. It is not gated if no number would be fair.
func (p Pair) countLimit(subject check.Subject) (limit float64, gated bool) {
	base, next := p.Base, p.New
	before, after := metricsOf(base, subject.Group), metricsOf(next, subject.Group)
	was, _ := subject.Read(&before)
	n := p.noise(subject)
	expected, chaos := inProportion(subject, base, next), next.Conditions.ChaosSteps > 0

	switch subject.Metric() {
	case "lost":
		if !checkNamed(next, "no-loss").MustFail {
			return was, true
		}
		if chaos {
			return 0, false // it loses whatever happened to be in hand
		}
	case "dlq":
		if chaos {
			return 0, false // a fault may use up receives, and the sender then takes the letter up again
		}
	case "declined", "unknown":
		// How much a sender turns away depends on its speed, once it turns away any.
		expected, n = was*ratio(after.Planned, before.Planned), noise{doubtful: checkNamed(next, "accepts").Excused, weight: 1}
		if was > 0 || chaos {
			n.timed = 1
		}
	case "duplicates", "redeliveries":
		n.weight *= float64(max(before.MaxAttempts-1, 1))
		if chaos {
			n.timed = 1
		}
	}
	return n.limit(expected), true
}

// inProportion scales the baseline's count to the new run's deliveries: group by group, if the baseline has them all.
func inProportion(subject check.Subject, base, next summary.Summary) (expected float64) {
	groups := next.GroupNames(math.MaxInt)
	if subject.Group != "" || slices.ContainsFunc(groups, func(name string) bool { return base.Groups[name].Deliveries == 0 }) {
		groups = []string{subject.Group}
	}
	for _, group := range groups {
		before, after := metricsOf(base, group), metricsOf(next, group)
		was, _ := subject.Read(&before)
		expected += was * ratio(after.Deliveries, before.Deliveries)
	}
	return expected
}

func ratio(a, b int) float64 {
	if b == 0 {
		return 1
	}
	return float64(a) / float64(b)
}

func checkNamed(s summary.Summary, name string) check.Check {
	if i := slices.IndexFunc(s.Checks, func(c check.Check) bool { return c.Name == name }); i >= 0 {
		return s.Checks[i]
	}
	return check.Check{}
}

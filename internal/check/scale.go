package check

import (
	"math"
	"strconv"

	"github.com/hookforge/hookforge/internal/units"
)

// Rounding is what whole events do to a load that was scaled.
type Rounding struct {
	Events      int     // that an expectation is about
	Off         float64 // how many of their deliveries may differ from an exact multiple
	MaxAttempts int     // of each
}

// followsLoad is false of a share, a time and a limit, and of a bound that means none.
// Connections follow the sender's pool.
func (e Expectation) followsLoad() bool {
	counted := (e.metric.unit == events || e.metric.unit == deliveries) && e.metric.name != "connections"
	none := e.bound == 0 || e.operator == "<" && e.bound == 1
	return (counted || e.metric.unit == perSecond) && !e.share && !none
}

// Times is the expectation for so many times the load, with the nearest count above zero.
func (e Expectation) Times(factor float64) Expectation {
	switch {
	case !e.followsLoad():
		return e
	case e.metric.unit == perSecond:
		return e.with(e.operator, units.Rate(e.bound*factor).String())
	}
	return e.withCount(e.operator, max(1, math.Round(e.bound*factor)))
}

// Loosened is Times, but holds whichever way the load was rounded. An == may become two bounds.
func (e Expectation) Loosened(factor float64, r Rounding) []Expectation {
	const noise = 1e-6
	if e.metric.traits&perAttempt != 0 {
		r.Off *= float64(r.MaxAttempts)
	}
	all := e.bound == 1 && e.metric.traits&perAttempt == 0
	if e.share && e.operator == "==" && e.bound != 0 && !all && r.Off > noise {
		off, low, high := r.Off/float64(max(r.Events, 1))+noise, e, e
		low.operator, high.operator = ">=", "<="
		return []Expectation{low.WithShare(max(e.bound-off, 0)), high.WithShare(e.bound + off)}
	}
	low, high := max(math.Floor(e.bound*factor-r.Off+noise), 0), math.Ceil(e.bound*factor+r.Off-noise)
	switch {
	case !e.followsLoad() || e.metric.unit == perSecond || e.operator == "!=" || low == high:
		return []Expectation{e.Times(factor)}
	case e.operator == "==":
		return []Expectation{e.withCount(">=", low), e.withCount("<=", high)}
	case e.operator[0] == '>':
		return []Expectation{e.withCount(e.operator, low)}
	}
	return []Expectation{e.withCount(e.operator, high)}
}

func (e Expectation) withCount(operator string, count float64) Expectation {
	return e.with(operator, strconv.FormatFloat(count, 'f', 0, 64))
}

func (e Expectation) with(operator, bound string) Expectation {
	text := e.Name() + " " + operator + " " + bound
	if e.Scheduled != nil {
		text += " scheduled " + e.Scheduled.String()
	}
	return parseAll([]string{text})[0]
}

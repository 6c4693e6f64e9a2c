package capacity

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/loadgen"
	"github.com/hookforge/hookforge/receiver"
)

// steady returns a scenario without what is tied to its own load or clock, and says what that was.
func steady(s scenario.Scenario) (_ scenario.Scenario, leftOut []string) {
	if len(s.Chaos) > 0 {
		leftOut = append(leftOut, format.Plural(len(s.Chaos), "chaos step", "chaos steps"))
	}
	s.Endpoints = slices.Clone(s.Endpoints)
	for i, group := range s.Endpoints {
		s.Endpoints[i].Rules = without(group.Rules, func(rule receiver.Rule) bool {
			return rule.During != nil || receiver.TraitsOf(rule.Fault).Shuts
		})
		if removed := len(group.Rules) - len(s.Endpoints[i].Rules); removed > 0 {
			leftOut = append(leftOut, fmt.Sprintf("%s of the group %s", format.Plural(removed, "outage rule", "outage rules"), group.Name))
		}
	}
	var kept []check.Expectation
	faultsRemoved := len(leftOut) > 0
	for _, e := range s.Expect {
		if fitsAnyLoad(e) && (!faultsRemoved || !expectsTrouble(e)) {
			kept = append(kept, e)
		} else {
			leftOut = append(leftOut, "the expectation "+e.String())
		}
	}
	if len(s.Assume) > 0 {
		leftOut = append(leftOut, "assume")
	}
	if len(s.MustFail) > 0 {
		leftOut = append(leftOut, "must_fail")
	}
	s.Chaos, s.Assume, s.MustFail, s.Expect = nil, nil, nil, kept
	s.Needs = without(s.Needs, target.Need.IsFault)
	return s, leftOut
}

func without[T any](items []T, unwanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), unwanted)
}

func isUpperBound(e check.Expectation) bool { return e.Operator()[0] == '<' }

// allowsNone is true of == 0, <= 0 and < 1.
func allowsNone(e check.Expectation) bool {
	value, share := e.Bound()
	return value == 0 && (e.Operator() == "==" || e.Operator() == "<=") || value == 1 && e.Operator() == "<" && !share
}

// fitsAnyLoad is false of delivered == 2000, which only one rate and length can meet.
func fitsAnyLoad(e check.Expectation) bool {
	value, share := e.Bound()
	switch metric := e.Metric(); {
	case e.Scheduled != nil, metric == "recovery_time", metric == "throughput":
		return false
	case e.IsTime(), metric == "max_attempts", metric == "max_concurrency", metric == "max_in_flight":
		return isUpperBound(e)
	case share && (metric == "connections" || metric == "sqs_requests" || metric == "max_backlog"):
		return false // these are a larger share of a smaller load
	case share:
		return e.Operator() != "==" || value == math.Trunc(value) // few counts divide into exactly 7%
	default:
		return allowsNone(e)
	}
}

// expectsTrouble is true of what needs a fault to come true, such as exhausted == 100%.
func expectsTrouble(e check.Expectation) bool {
	if e.Metric() == "delivered" || e.Metric() == string(history.Accepted) {
		value, _ := e.Bound()
		return e.Operator()[0] != '>' && (e.Operator() != "==" || value != 1)
	}
	return !isUpperBound(e) && !allowsNone(e)
}

// firstRate is where the search starts.
func firstRate(s scenario.Scenario) float64 {
	for _, phase := range s.Load {
		for _, rate := range []*units.Rate{phase.Rate, phase.To} {
			if rate != nil && *rate > 0 {
				return float64(*rate)
			}
		}
	}
	return max(float64(s.Schedule().PeakRate()), lowestRate)
}

// stepScenario gives a steady scenario one step's load.
func stepScenario(s scenario.Scenario, t trial, drain time.Duration) (*scenario.Scenario, error) {
	s.Load = []loadgen.Phase{{Rate: new(units.Rate(t.rate)), For: units.Duration(t.length())}}
	s.Warmup, s.Drain, s.Expect = units.Duration(t.lead), units.Duration(drain), slices.Clone(s.Expect)
	for i, e := range s.Expect {
		s.Expect[i] = allowRounding(s.Endpoints, e, t.rate*t.length().Seconds())
	}
	return s.Plan()
}

// allowRounding widens a share by one event for each place where the events are divided.
// Otherwise `events: 1%` of 1,250 events, which is 13, would miss delivered >= 99% at any speed.
func allowRounding(groups []scenario.Group, e check.Expectation, events float64) check.Expectation {
	value, share := e.Bound()
	divisions, weight, total := -1, 0, 0
	for _, g := range groups {
		total += g.Weight
		if e.Group == "" || e.Group == g.Name {
			weight += g.Weight
			divisions += 1 + len(without(g.Rules, func(r receiver.Rule) bool { return r.Events == nil }))
		}
	}
	switch slack := float64(divisions) / (events * ratio(weight, total)); {
	case !share || value == math.Trunc(value) || divisions == 0:
	case e.Operator() == "<=":
		return e.WithShare(value + slack)
	case e.Operator() == ">=":
		return e.WithShare(max(value-slack, 0))
	}
	return e
}

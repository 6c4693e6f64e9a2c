package capacity

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/receiver"
)

// steady returns a scenario without what is tied to its own load or clock, and says what that was.
func steady(s *scenario.Scenario) (_ *scenario.Scenario, leftOut []string, err error) {
	needs := slices.DeleteFunc(slices.Clone(s.Needs), target.Need.IsFault)
	sets := []string{"chaos=[]", "must_fail=[]", "assume=[]", setList("needs", needs)}
	if len(s.Chaos) > 0 {
		leftOut = append(leftOut, format.Plural(len(s.Chaos), "chaos step", "chaos steps"))
	}
	for g, group := range s.Endpoints {
		removed := 0
		for r, rule := range group.Rules {
			if rule.During != nil || receiver.TraitsOf(rule.Fault).Shuts {
				sets = append(sets, fmt.Sprintf("endpoints.%d.rules.%d=null", g, r-removed))
				removed++
			}
		}
		if removed > 0 {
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
	s, err = s.With(append(sets, setList("expect", kept))...)
	return s, leftOut, err
}

func setList[T any](key string, items []T) string {
	list, _ := json.Marshal(append([]T{}, items...)) // they are all text, and JSON is YAML
	return key + "=" + string(list)
}

// bound is the right-hand side of an expectation. The value of a time or a rate is 0.
type bound struct {
	subject, operator string
	value             float64
	share             bool
}

var boundForm = regexp.MustCompile(`(?s)^(.*?)(==|!=|<=|>=|<|>)([^<>=]+)$`)

func boundOf(e check.Expectation) bound {
	parts := boundForm.FindStringSubmatch(e.String())
	number, share := strings.CutSuffix(strings.TrimSpace(parts[3]), "%")
	value, _ := strconv.ParseFloat(strings.TrimSpace(number), 64)
	return bound{parts[1], parts[2], value, share}
}

func (b bound) upper() bool { return b.operator[0] == '<' }

// none is true of == 0, <= 0 and < 1.
func (b bound) none() bool {
	return b.value == 0 && (b.operator == "==" || b.operator == "<=") || b.value == 1 && b.operator == "<" && !b.share
}

// fitsAnyLoad is false of delivered == 2000, which only one rate and length can meet.
func fitsAnyLoad(e check.Expectation) bool {
	switch b, metric := boundOf(e), e.Metric(); {
	case e.Scheduled != nil, metric == "recovery_time", metric == "throughput":
		return false
	case e.IsTime(), metric == "max_attempts", metric == "max_concurrency", metric == "max_in_flight":
		return b.upper()
	case b.share && (metric == "connections" || metric == "sqs_requests" || metric == "max_backlog"):
		return false // these are a larger share of a smaller load
	case b.share:
		return b.operator != "==" || math.Mod(b.value, 100) == 0 // few counts divide into exactly 7%
	default:
		return b.none()
	}
}

// expectsTrouble is true of what needs a fault to come true, such as exhausted == 100%.
func expectsTrouble(e check.Expectation) bool {
	b := boundOf(e)
	if e.Metric() == "delivered" || e.Metric() == string(history.Accepted) {
		return b.operator[0] != '>' && (b.operator != "==" || b.value != 100)
	}
	return !b.upper() && !b.none()
}

// firstRate is where the search starts.
func firstRate(s *scenario.Scenario) float64 {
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
func stepScenario(s *scenario.Scenario, t trial, drain time.Duration) (*scenario.Scenario, error) {
	var expect []string
	for _, e := range s.Expect {
		expect = append(expect, allowRounding(s, e, t.rate*t.length().Seconds()))
	}
	return s.With(
		fmt.Sprintf("load=[{rate: %v, for: %v}]", units.Rate(t.rate), units.Duration(t.length())),
		fmt.Sprint("warmup=", units.Duration(t.lead)), fmt.Sprint("drain=", units.Duration(drain)), setList("expect", expect))
}

// allowRounding widens a share by one event for each place where events are dealt out.
// Otherwise `events: 1%` of 1,250 events, which is 13, would miss delivered >= 99% at any speed.
func allowRounding(s *scenario.Scenario, e check.Expectation, events float64) string {
	b := boundOf(e)
	if !b.share || math.Mod(b.value, 100) == 0 || b.operator != ">=" && b.operator != "<=" {
		return e.String()
	}
	deals, weight, total := -1, 0, 0
	for _, g := range s.Endpoints {
		total += g.Weight
		if e.Group == "" || e.Group == g.Name {
			weight += g.Weight
			deals += 1 + len(slices.DeleteFunc(slices.Clone(g.Rules), func(r receiver.Rule) bool { return r.Events == nil }))
		}
	}
	if deals == 0 {
		return e.String()
	}
	slack := 100 * float64(deals) / (events * ratio(weight, total))
	if !b.upper() {
		slack = -slack
	}
	return fmt.Sprintf("%s%s %.4f%%", b.subject, b.operator, max(b.value+slack, 0))
}

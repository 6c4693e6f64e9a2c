package scenario

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/units"
)

// Scale multiplies a scenario's load. Zero leaves it as it is.
type Scale float64

// UnmarshalText takes a number above zero.
func (s *Scale) UnmarshalText(text []byte) error {
	factor, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !(factor > 0 && factor <= 1e6) {
		return fmt.Errorf("%.40q is not a factor above 0 and up to a million, such as 0.2", text)
	}
	*s = Scale(factor)
	return nil
}

// rate drops the noise that would make 7% of 100/s 7.000000000000001/s.
func (s Scale) rate(r units.Rate) units.Rate {
	scaled, _ := strconv.ParseFloat(strconv.FormatFloat(float64(r)*float64(s), 'g', 13, 64), 64)
	return units.Rate(scaled)
}

// Scaled multiplies every rate and burst, and the counts that are expected of them.
func (s *Scenario) Scaled(by Scale) (*Scenario, error) {
	if by == 0 || by == 1 {
		return s, nil
	}
	scaled, err := s.Plan() // a copy to edit
	if err == nil {
		err = scaled.scaleLoad(by)
	}
	if err == nil {
		scaled, err = scaled.Plan()
	}
	if err != nil {
		return nil, fmt.Errorf("--scale %v: %w", by, err)
	}
	scaled.Expect, scaled.Assume = nil, nil
	for _, e := range s.Expect {
		scaled.Expect = append(scaled.Expect, e.Loosened(float64(by), scaled.rounding(s, by, e))...)
	}
	for _, e := range s.Assume {
		if e.Operator() == "==" {
			scaled.Assume = append(scaled.Assume, e.Loosened(float64(by), scaled.rounding(s, by, e))...)
		} else { // to loosen attempts >= 1 would be to assume nothing
			scaled.Assume = append(scaled.Assume, e.Times(float64(by)))
		}
	}
	for i, e := range s.StopIf {
		scaled.StopIf[i] = e.Times(float64(by))
	}
	return scaled, nil
}

func (s *Scenario) scaleLoad(by Scale) error {
	rates := []*units.Rate{&s.Service.RateLimit}
	for i, phase := range s.Load {
		if phase.Replay != "" {
			return fmt.Errorf("%s: load.%d replays a log, whose events are given: change its speed instead", s.Name, i)
		}
		if phase.Burst > 0 {
			s.Load[i].Burst = max(1, int(math.Round(float64(phase.Burst)*float64(by))))
		}
		rates = append(rates, phase.Rate, phase.To)
	}
	for _, rule := range slices.Concat(s.Rules()...) {
		if rule.Above != nil {
			rates = append(rates, &rule.Above.Rate)
		}
	}
	for _, rate := range rates {
		if rate != nil {
			*rate = by.rate(*rate)
		}
	}
	return nil
}

// rounding says how far whole events take what e counts from an exact multiple of the original.
// A quarter of 100 events is 25, but a rule for 10% of them gets 2 or 3.
func (s *Scenario) rounding(original *Scenario, by Scale, e check.Expectation) check.Rounding {
	before, after := original.layout.GroupEvents(original.schedule.Count()), s.layout.GroupEvents(s.schedule.Count())
	factor := float64(by)
	_, share := e.Bound()
	if share { // only the proportions of the groups matter
		factor = float64(s.schedule.Count()) / float64(original.schedule.Count())
	}
	r := check.Rounding{MaxAttempts: s.Service.MaxAttempts}
	for i, g := range s.Endpoints {
		if e.Group != "" && e.Group != g.Name {
			continue
		}
		events, off := float64(after[i]), 0.0
		if !share || e.Group == "" {
			off = math.Abs(events - factor*float64(before[i]))
		}
		if e.Scheduled != nil {
			off++
		}
		for _, rule := range g.Rules {
			if rule.Events != nil && math.Abs(math.Remainder(events*float64(*rule.Events), 1)) > 1e-6 {
				off++
			}
		}
		if g.Fanout {
			off *= float64(g.Count)
		}
		r.Events, r.Off = r.Events+after[i], r.Off+off
	}
	return r
}

package scenario

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// checkVerdict refuses a name that would make part of the verdict mean nothing.
func (s *Scenario) checkVerdict() error {
	for i, name := range s.MustFail {
		if !slices.Contains(check.Names(), name) {
			return yamlfile.At(item("must_fail", i), units.Unknown("check", name, check.Names()))
		}
	}
	for i, condition := range s.StopIf {
		if condition.AtEnd() {
			return yamlfile.At(item("stop_if", i), fmt.Errorf("%s is only known once the run is over", condition.Metric()))
		}
	}
	return cmp.Or(s.checkSubjects("stop_if", s.StopIf), s.checkSubjects("expect", s.Expect), s.checkSubjects("assume", s.Assume))
}

func (s *Scenario) checkSubjects(key string, expectations []check.Expectation) error {
	names := s.groupNames()
	for i, expectation := range expectations {
		if expectation.Group != "" && !slices.Contains(names, expectation.Group) {
			return yamlfile.At(item(key, i), units.Unknown("group", expectation.Group, names))
		}
	}
	return nil
}

// checkTimes refuses what could never happen within the run.
func (s *Scenario) checkTimes() error {
	loadEnds := units.Duration(s.schedule.Duration())
	if s.Warmup > loadEnds {
		return yamlfile.At("warmup", fmt.Errorf("it is longer than the load, which ends at %v", loadEnds))
	}
	for i, step := range s.Chaos {
		switch key := item("chaos", i); {
		case step.At > loadEnds+s.Drain:
			return yamlfile.At(key+".at", fmt.Errorf("the load and the drain are over by %v", loadEnds+s.Drain))
		case step.Replica > s.Service.Replicas:
			return yamlfile.At(key+".replica", fmt.Errorf("there is no replica %d: service.replicas is %d", step.Replica, s.Service.Replicas))
		}
	}
	return nil
}

// checkChanges refuses a change of endpoints that are not there.
func (s *Scenario) checkChanges() error {
	for i, step := range s.Chaos {
		key := item("chaos", i) + ".endpoints"
		if step.Change != "" && !slices.Contains(s.groupNames(), step.Endpoints) {
			return yamlfile.At(key, units.Unknown("group", step.Endpoints, s.groupNames()))
		}
		for j, other := range s.Chaos {
			if j != i && other.Change == target.Delete && other.Endpoints == step.Endpoints && other.At <= step.At {
				return yamlfile.At(key, fmt.Errorf("another step deletes them at %v", other.At))
			}
		}
	}
	return nil
}

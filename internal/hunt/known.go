package hunt

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/chaos"
	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/loadgen"
	"github.com/hookforge/hookforge/receiver"
)

// known are the failures that are not to be found again.
type known []knownFailure

// knownFailure is of one check, in a scenario that has any of some ingredients. With none, it is in every scenario.
type knownFailure struct {
	check       string
	ingredients []string
}

// knownTo takes each of a profile's to be caused by what its scenario is about.
// That scenario is a built-in one, or a file beside the profile.
func knownTo(profile *target.Profile, links []string) (all known, err error) {
	for _, listed := range profile.KnownFailures {
		name, failed, _ := strings.Cut(string(listed), "/")
		if failed == check.KnownExpectations {
			continue
		}
		source, k := scenario.Source{Name: name}, knownFailure{check: failed}
		_, notBuiltIn := source.Parse()
		if notBuiltIn != nil {
			source.Path = filepath.Join(profile.Dir, name+".yaml")
		}
		if _, missing := os.Stat(source.Path); notBuiltIn == nil || missing == nil {
			s, err := scenario.Load(source, nil)
			if err != nil {
				return nil, fmt.Errorf("known_failures names %s: %w", listed, err)
			}
			s.Chaos = forEachLink(s.Chaos, links)
			k.ingredients = about(s)
		}
		all = append(all, k)
	}
	return all, nil
}

// forEachLink spells out the steps that are for all links, as a hunt's own never are.
func forEachLink(steps []chaos.Step, links []string) (each []chaos.Step) {
	for _, s := range steps {
		if s.Fault == "" || cmp.Or(s.Link, target.AllLinks) != target.AllLinks {
			each = append(each, s)
			continue
		}
		for _, s.Link = range links {
			each = append(each, s)
		}
	}
	return each
}

func (all known) ingredients() (names []string) {
	for _, k := range all {
		names = append(names, k.ingredients...)
	}
	return names
}

func (all known) explains(failed string, s *scenario.Scenario) bool {
	faults, traits, answers := ingredients(s)
	has := slices.Concat(faults, traits, answers)
	return slices.ContainsFunc(all, func(k knownFailure) bool {
		return k.check == failed && (k.ingredients == nil || slices.ContainsFunc(k.ingredients, func(name string) bool { return slices.Contains(has, name) }))
	})
}

// about is a scenario's weightiest ingredients. One that kills the sender also has 500s, but only so that retries are waiting.
func about(s *scenario.Scenario) []string {
	switch faults, traits, answers := ingredients(s); {
	case faults != nil:
		return faults
	case traits != nil:
		return traits
	default:
		return answers
	}
}

func ingredients(s *scenario.Scenario) (faults, traits, answers []string) {
	for _, step := range s.Chaos {
		faults = append(faults, nameOfStep(step))
	}
	traits = appendIf(traits, slices.ContainsFunc(s.Load, func(p loadgen.Phase) bool { return p.Burst > len(s.Endpoints) }), burst)
	for _, g := range s.Endpoints {
		payload := cmp.Or(g.Payload, &s.Payload)
		traits = appendIf(traits, payload.Inline != nil || payload.Files != "", oddPayloads)
		traits = appendIf(traits, payload.Size != nil && *payload.Size > loadgen.DefaultSize, largePayloads)
		traits = appendIf(appendIf(traits, g.Fanout, fanout), g.Query != "", query)
		for _, rule := range g.Rules {
			answers = appendIf(answers, ingredientOf(rule) != "", ingredientOf(rule))
		}
	}
	return faults, traits, answers
}

// ingredientOf is what stands out in an answer, if anything does.
func ingredientOf(r receiver.Rule) string {
	switch {
	case r.Fault != "":
		return string(r.Fault)
	case r.Status != 0 && r.Status != 200:
		return fmt.Sprint(r.Status)
	case r.Interim != 0 || r.Body != nil:
		return "an odd answer"
	}
	return ""
}

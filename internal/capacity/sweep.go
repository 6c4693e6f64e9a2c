package capacity

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
)

// Sweep is a scenario's key, and the values to search with.
type Sweep struct {
	Key    string
	Values []string
}

// UnmarshalText reads KEY=A,B,C. A comma within brackets or braces belongs to its value.
func (s *Sweep) UnmarshalText(text []byte) error {
	if s.Key != "" {
		return errors.New("only one setting can be swept at a time")
	}
	key, list, _ := strings.Cut(string(text), "=")
	depth, start := 0, 0
	for i, c := range list + "," {
		switch {
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == ',' && (depth == 0 || i == len(list)):
			s.Values, start = append(s.Values, strings.TrimSpace(list[start:i])), i+1
		}
	}
	s.Key = strings.TrimSpace(key)
	section, _, _ := strings.Cut(s.Key, ".")
	switch {
	case s.Key == "" || slices.Contains(s.Values, ""):
		return errors.New("write KEY=A,B,C, such as service.replicas=1,2,4")
	case section == "load" || section == "chaos":
		return fmt.Errorf("the steps replace a scenario's %s, so sweeping it would change nothing", section)
	}
	return nil
}

// variant is the scenario under one value of the sweep, made steady.
type variant struct {
	value, label string // of the sweep, as VALUE and as KEY=VALUE
	folder       string
	scenario     scenario.Scenario
	plan         target.Plan
	leftOut      []string
}

var unsafeInPath = regexp.MustCompile(`[^A-Za-z0-9]+`)

func (q Question) newVariants() ([]variant, error) {
	s, profile := q.Sweep, q.Profile
	if s.Key == "" {
		v, err := newVariant(q.Scenario, profile)
		return []variant{v}, err
	}
	var variants []variant
	for i, value := range s.Values {
		changed, err := q.WithSet(s.Key + "=" + value)
		if err != nil {
			return nil, fmt.Errorf("--sweep, value %d: %w", i+1, err)
		}
		v, err := newVariant(changed, profile)
		if err != nil {
			return nil, fmt.Errorf("--sweep, value %d: %w", i+1, err)
		}
		if !v.plan.Reference && s.isReferenceOnly() {
			return nil, fmt.Errorf("--sweep: %s configures the reference service, and would change nothing for %s", s.Key, profile.Name)
		}
		v.value = redact.New(changed.Resolved(), profile.Document()).Value(s.Key, value)
		v.label = s.Key + "=" + v.value
		v.folder = fmt.Sprintf("sweep-%d-%.30s", i+1, cmp.Or(strings.Trim(unsafeInPath.ReplaceAllString(v.value, "-"), "-"), "value"))
		variants = append(variants, v)
	}
	return variants, nil
}

func (s Sweep) isReferenceOnly() bool {
	parts := strings.Split(s.Key, ".")
	return len(parts) > 1 && parts[0] == "service" && !slices.Contains([]string{"max_attempts", "timeout", "backoff"}, parts[1])
}

func newVariant(s *scenario.Scenario, profile *target.Profile) (v variant, err error) {
	v.scenario, v.leftOut = steady(*s)
	if v.plan, err = profile.Resolve(s.Service); err != nil {
		return v, err
	}
	return v, v.plan.CheckEnvironment()
}

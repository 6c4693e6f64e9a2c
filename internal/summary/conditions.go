package summary

import (
	"slices"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/totals"
)

// Conditions are what a run was put through. They tell how far another run's counts may differ.
type Conditions struct {
	LoadEnds   totals.Seconds    `json:"load_ends"`
	ChaosSteps int               `json:"chaos_steps"`
	Groups     []GroupConditions `json:"groups"` // in the scenario's order
}

// GroupConditions are those of one group.
type GroupConditions struct {
	Name      string `json:"name"`
	Endpoints int    `json:"endpoints"`
	Fanout    bool   `json:"fanout,omitempty"`
	// Varies is set if its outcomes depend on when or how fast attempts come.
	Varies bool `json:"varies,omitempty"`
	// Late counts the answers that the sender missed, and may fairly have stopped waiting for.
	Late int `json:"late_answers,omitempty"`
}

func conditionsOf(r check.Result) Conditions {
	l := r.Ledger
	c := Conditions{LoadEnds: totals.InSeconds(l.Header.LoadEnds), ChaosSteps: l.Header.ChaosSteps}
	for i, g := range l.Header.Groups {
		c.Groups = append(c.Groups, GroupConditions{Name: g.Name, Endpoints: g.Count, Fanout: g.Fanout, Varies: g.Varies || r.Margins[i].Borrowed > 0, Late: r.Margins[i].Missed})
	}
	// Which deliveries get through before their endpoint is disabled is a race.
	for endpoint := range l.Layout.Endpoints() {
		if _, gone := l.GoneAt(endpoint); gone {
			c.Groups[l.Layout.TopicOf(endpoint).Group].Varies = true
		}
	}
	return c
}

// GroupNames lists the groups in the scenario's order. If there are more than most, it keeps those with the most trouble.
func (s Summary) GroupNames(most int) (names []string) {
	for _, g := range s.Conditions.Groups {
		names = append(names, g.Name)
	}
	if len(names) <= most {
		return names
	}
	trouble := func(name string) []int {
		m := s.Groups[name]
		return []int{m.Lost, m.Pending, m.Exhausted, m.Rejected, m.Redeliveries}
	}
	slices.SortStableFunc(names, func(a, b string) int { return slices.Compare(trouble(b), trouble(a)) })
	return names[:most]
}

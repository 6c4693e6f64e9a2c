package report

import (
	"net/http"
	"slices"

	"github.com/hookforge/hookforge/internal/ledger"
)

// Conditions are what a run was put through. They tell how far another run's counts may differ.
type Conditions struct {
	LoadEnds   ledger.Seconds    `json:"load_ends"`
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

func conditionsOf(l *ledger.Ledger) Conditions {
	c := Conditions{LoadEnds: ledger.InSeconds(l.Header.LoadEnds), ChaosSteps: l.Header.ChaosSteps}
	for _, g := range l.Header.Groups {
		c.Groups = append(c.Groups, GroupConditions{Name: g.Name, Endpoints: g.Count, Fanout: g.Fanout, Varies: g.Varies})
	}
	for event, deliveries := range l.Events() {
		group := &c.Groups[event.Group]
		for i := range deliveries {
			d := &deliveries[i]
			for n, a := range d.Attempts {
				// Which deliveries get through before their endpoint is disabled is a race.
				group.Varies = group.Varies || a.Status == http.StatusGone && l.Header.Promises.GoneDisables
				// A failure that comes late changes nothing: it is retried either way.
				final, heeded := a.Taken() || l.Refuses(a), n == len(d.Attempts)-1 && !d.Dead
				if (a.Status == 0 && a.Fault == "" || final && !heeded) && late(l, a) {
					group.Late++
				}
			}
		}
	}
	return c
}

// late is true of a slow answer that the sender hung up on, of one that a stall
// of the harness made slow, and of one that a kill or a pause kept from the sender.
func late(l *ledger.Ledger, a ledger.Attempt) bool {
	if slices.ContainsFunc(l.Disturbances, func(d ledger.Disturbance) bool { return d.Halts() && a.Arrived <= d.From && d.From <= a.Ended }) {
		return true
	}
	stalled := l.Stalled(a.Arrived-2*l.Patience(), a.Ended+l.Patience())
	return a.Ended-a.Arrived+stalled > l.Patience() && (stalled > 0 || a.HungUp && a.Fault == "")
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

package ledger

import (
	"math"
	"slices"

	"github.com/hookforge/hookforge/internal/units"
)

// Scope chooses how to measure. Its zero value takes the whole run as it was.
type Scope struct {
	Scheduled *units.TimeRange
	// FromSend starts an event's times at its actual send if the generator alone made it late,
	// and leaves out the time for which the harness was stalled.
	FromSend bool
}

// Measurement is the metrics of a run and of each of its groups.
type Measurement struct {
	All    Metrics
	Groups []Metrics // as in the header
	// The distributions behind All's percentiles, out to p99.9.
	LatencyCurve, DLQLatencyCurve []Quantile
}

// Part is one group's share of a scope, or with Group at AllGroups the whole of it.
type Part struct {
	Scope
	Group int
}

// AllGroups is the Group of a Part that takes every event.
const AllGroups = -1

// Measure passes over every delivery.
func (l *Ledger) Measure(scope Scope) Measurement {
	parts := []Part{{scope, AllGroups}}
	if len(l.Header.Groups) > 1 {
		for group := range l.Header.Groups {
			parts = append(parts, Part{scope, group})
		}
	}
	tallies := l.tally(parts)
	m := Measurement{All: tallies[0].finish(), LatencyCurve: tallies[0].latency.curve(), DLQLatencyCurve: tallies[0].dlqLatency.curve()}
	for _, group := range tallies[len(tallies)-len(l.Header.Groups):] {
		m.Groups = append(m.Groups, group.finish())
	}
	if l.End != nil && scope.Scheduled == nil {
		l.addTotals(&m)
	}
	return m
}

// MeasureParts measures any number of parts in one pass. It leaves out the totals of the history's End.
func (l *Ledger) MeasureParts(parts []Part) (metrics []Metrics) {
	for _, t := range l.tally(parts) {
		metrics = append(metrics, t.finish())
	}
	return metrics
}

func (l *Ledger) tally(parts []Part) (tallies []*tally) {
	if len(parts) == 0 {
		return nil
	}
	faultEnd, planned := l.lastFaultEnd(), append([]int{l.Header.Planned}, l.Layout.GroupEvents(l.Header.Planned)...)
	byGroup := make([][]*tally, len(planned)) // like planned, with AllGroups first
	for _, part := range parts {
		t := l.newTally(part, faultEnd)
		if part.Scheduled == nil {
			t.Planned = planned[part.Group+1]
		}
		tallies, byGroup[part.Group+1] = append(tallies, t), append(byGroup[part.Group+1], t)
	}
	for event, deliveries := range l.Events() {
		for _, takers := range [...][]*tally{byGroup[0], byGroup[event.Group+1]} {
			for _, t := range takers {
				if window := t.scope.Scheduled; window == nil || event.Published && window.Contains(event.Scheduled) {
					t.add(&event, deliveries)
				}
			}
		}
	}
	return tallies
}

// addTotals copies in what the receiver and the queue counted for themselves.
func (l *Ledger) addTotals(m *Measurement) {
	m.All.SQSRequests, m.All.MaxInFlight, m.All.Strays = l.End.SQSRequests, l.End.MaxInFlight, l.End.Strays
	if len(l.End.Connections) == len(m.Groups) {
		m.All.Connections = new(0)
		for i, connections := range l.End.Connections {
			m.Groups[i].Connections = new(connections)
			*m.All.Connections += connections
		}
	}
	if len(l.End.Concurrency) == len(m.Groups) {
		m.All.MaxConcurrency = new(slices.Max(l.End.Concurrency))
		for i, peak := range l.End.Concurrency {
			m.Groups[i].MaxConcurrency = new(peak)
		}
	}
}

func round(x float64) float64 { return math.Round(x*1000) / 1000 }

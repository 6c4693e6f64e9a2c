package ledger

import (
	"math"
	"slices"

	"github.com/hookforge/hookforge/internal/units"
)

// Scope chooses how to measure. Its zero value takes the whole run as it was.
type Scope struct {
	Scheduled *units.TimeRange
	// FromSend starts an event's times at its actual send if the generator alone made it late.
	FromSend bool
}

// Measurement is the metrics of a run and of each of its groups.
type Measurement struct {
	All    Metrics
	Groups []Metrics // as in the header
	// The distributions behind All's percentiles, out to p99.9.
	LatencyCurve, DLQLatencyCurve []Quantile
}

// Measure passes over every delivery.
func (l *Ledger) Measure(scope Scope) Measurement {
	// Three digits cost a quarter of a megabyte a histogram, which is too much for hundreds of groups.
	digits := 3
	if len(l.Header.Groups) > 20 {
		digits = 2
	}
	all := l.newTally(scope, 3)
	groups := make([]*tally, len(l.Header.Groups))
	for i := range groups {
		groups[i] = l.newTally(scope, digits)
	}
	for event, deliveries := range l.Events() {
		if scope.Scheduled == nil || event.Published && scope.Scheduled.Contains(event.Scheduled) {
			all.add(event, deliveries)
			groups[event.Group].add(event, deliveries)
		}
	}

	if scope.Scheduled == nil {
		all.Planned = l.Header.Planned
		for i, planned := range l.Layout.GroupEvents(l.Header.Planned) {
			groups[i].Planned = planned
		}
	}
	m := Measurement{All: all.finish(), LatencyCurve: all.latency.curve(), DLQLatencyCurve: all.dlqLatency.curve()}
	for _, group := range groups {
		m.Groups = append(m.Groups, group.finish())
	}
	if l.End != nil && scope.Scheduled == nil {
		l.addTotals(&m)
	}
	return m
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

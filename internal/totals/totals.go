package totals

import (
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/units"
)

// Part is some of a run's events, and a way to time them.
type Part struct {
	Group     int             // or AllGroups
	Scheduled units.TimeRange // zero for the whole run
	// SendersShare leaves out of its times what the harness itself added.
	SendersShare bool
}

// AllGroups is the Group of a Part that takes every event.
const AllGroups = -1

func (p Part) whole() bool { return p.Scheduled == units.TimeRange{} }

// Holds reports whether an event is among its own.
func (p Part) Holds(e *ledger.Event) bool {
	return (p.Group == AllGroups || p.Group == e.Group) && (p.whole() || e.Published && p.Scheduled.Contains(e.Scheduled))
}

// Totals measure some of a ledger's events: all together, by group, over time, and in further parts.
type Totals struct {
	ledger  *ledger.Ledger
	tallies map[Part]*tally
	byGroup [][]*tally // with AllGroups first
	planned []int      // likewise
	series  timeline[point]

	faultsEnded, asOf time.Duration
}

// New holds no event yet.
func New(l *ledger.Ledger, further ...Part) *Totals {
	t := &Totals{ledger: l, tallies: map[Part]*tally{}, byGroup: make([][]*tally, len(l.Header.Groups)+1), series: newSeries(l.Header), asOf: -1}
	parts := slices.Clone(further)
	for group := AllGroups; group < len(l.Header.Groups); group++ {
		parts = append(parts, Part{Group: group})
	}
	for _, part := range parts {
		if part = t.plain(part); t.tallies[part] == nil {
			t.tallies[part] = newTally(l, part)
			t.byGroup[part.Group+1] = append(t.byGroup[part.Group+1], t.tallies[part])
		}
	}
	return t
}

// plain spares a sole group a tally of its own.
func (t *Totals) plain(part Part) Part {
	if len(t.ledger.Header.Groups) == 1 {
		part.Group = AllGroups
	}
	return part
}

// Add takes an event, with how far faults may have changed its counts.
func (t *Totals) Add(e *ledger.Event, margin Margin) {
	if t.asOf != t.ledger.Now {
		t.faultsEnded, t.asOf = t.ledger.FaultsEnded(), t.ledger.Now
	}
	for _, tallies := range [...][]*tally{t.byGroup[0], t.byGroup[e.Group+1]} {
		for _, tally := range tallies {
			if tally.part.Holds(e) {
				tally.add(e, t.faultsEnded)
				tally.margin.Add(margin)
			}
		}
	}
	addToSeries(&t.series, e)
}

// Merge adds the events of totals that were made for at least the same parts.
func (t *Totals) Merge(other *Totals) {
	for part, tally := range t.tallies {
		tally.merge(other.tallies[part])
	}
	t.series.add(&other.series)
}

// Of measures one of its parts.
func (t *Totals) Of(part Part) Metrics {
	l := t.ledger
	if t.planned == nil {
		t.planned = append([]int{l.Header.Planned}, l.Layout.GroupEvents(l.Header.Planned)...)
	}
	m := t.tallies[t.plain(part)].finish(t.planned[part.Group+1])
	if l.End == nil || !part.whole() {
		return m
	}
	// The receiver and the queue counted these for themselves.
	if part.Group == AllGroups {
		m.SQSRequests, m.MaxInFlight, m.Strays = l.End.SQSRequests, l.End.MaxInFlight, l.End.Strays
	}
	own := func(byGroup []int) []int {
		switch {
		case len(byGroup) != len(l.Header.Groups):
			return nil
		case part.Group == AllGroups:
			return byGroup
		}
		return byGroup[part.Group : part.Group+1]
	}
	if connections := own(l.End.Connections); connections != nil {
		m.Connections = new(0)
		for _, n := range connections {
			*m.Connections += n
		}
	}
	if peaks := own(l.End.Concurrency); peaks != nil {
		m.MaxConcurrency = new(slices.Max(peaks))
	}
	return m
}

// MarginOf is that of all the events of one of its parts.
func (t *Totals) MarginOf(part Part) Margin { return t.tallies[t.plain(part)].margin }

// LastSettled is when the last delivery settled.
func (t *Totals) LastSettled() time.Duration { return t.tallies[Part{Group: AllGroups}].lastSettled }

// Margin is how far the counts of some deliveries may be from those of an undisturbed run.
type Margin struct {
	Attempts     int // too many or too few, in all
	MostAttempts int // of those, at one delivery
	Outcomes     int // deliveries at which that can have decided whether they were given up on
	Unaccepted   int // deliveries whose event slowness kept from being accepted
	Unpromised   int // deliveries that are pending only since nobody promised how long that may last
	Missed       int // answers that the sender missed, and may fairly have stopped waiting for
	Borrowed     int // deliveries that were given the answer for another event of their batch
	Unrepeated   int // deliveries that were taken without the sender's knowing, and whose retry may still come
}

// Add takes another's deliveries in.
func (m *Margin) Add(other Margin) {
	*m = Margin{
		m.Attempts + other.Attempts, max(m.MostAttempts, other.MostAttempts), m.Outcomes + other.Outcomes,
		m.Unaccepted + other.Unaccepted, m.Unpromised + other.Unpromised, m.Missed + other.Missed,
		m.Borrowed + other.Borrowed, m.Unrepeated + other.Unrepeated,
	}
}

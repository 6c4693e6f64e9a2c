package ledger

import (
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// phase is where a delivery stands on its own records, before silence and faults are taken into account.
type phase uint8

const (
	notOwed phase = iota
	open
	delivered
	rejected
	exhausted
	// awaited is exhausted by only one of its two signs, so more should come: its dead
	// letter is on its way, or came early and the sender may yet queue it again.
	awaited
	phaseCount
)

// live is kept up to date with each record, closed events included.
type live struct {
	Counts
	phases   [phaseCount]int // as they count, with gone endpoints taken into account
	lettered int             // deliveries with a dead letter
}

type endpoint struct {
	gone   bool
	goneAt time.Duration
	// released is gone by the scenario's own doing, and the sender need not even keep its records.
	released bool
	phases   [phaseCount]int // of its open deliveries
	// reached is when the latest event was sent that the sender has got to there.
	reached time.Duration
}

func (l *Ledger) spent(d *Delivery) bool {
	limit := l.Header.Promises.MaxAttempts
	return limit > 0 && len(d.Attempts) >= limit
}

func (d *Delivery) endsInLetter() bool {
	return len(d.Letters) > 0 && d.LastLetter() >= d.lastArrival()
}

func (l *Ledger) phaseOf(d *Delivery) phase {
	switch dead := d.endsInLetter(); {
	case !d.Event.owed():
		return notOwed
	case d.Taken != nil:
		return delivered
	case l.Refuses(d.Last()):
		return rejected
	case !l.spent(d) && !dead:
		return open
	case l.Header.Sees.Dead && l.Header.Promises.MaxAttempts > 0 && l.spent(d) != dead:
		return awaited
	default:
		return exhausted
	}
}

func (l *Ledger) restate(d *Delivery) {
	was, e := d.phase, &l.endpoints[d.Endpoint]
	d.phase = l.phaseOf(d)
	e.phases[was]--
	e.phases[d.phase]++
	l.live.phases[e.countsAs(was)]--
	l.live.phases[e.countsAs(d.phase)]++
}

func (l *Ledger) restateAll(e *Event) {
	for i := range e.Deliveries {
		l.restate(&e.Deliveries[i])
	}
}

func (e *endpoint) countsAs(p phase) phase {
	if e.gone && p != notOwed && p != delivered {
		return rejected
	}
	return p
}

// disable takes note of a 410, after which the sender owes the endpoint nothing.
func (l *Ledger) disable(e *endpoint, at time.Duration) {
	if e.gone {
		e.goneAt = min(e.goneAt, at)
		return
	}
	e.gone, e.goneAt = true, at
	for p, count := range e.phases {
		l.live.phases[p] -= count
		l.live.phases[e.countsAs(phase(p))] += count
	}
}

// release frees the sender from all that it owes a group, which it has been told to delete or must not trust.
func (l *Ledger) release(group string, at time.Duration) {
	for i := range l.endpoints {
		if l.Header.Groups[l.Layout.TopicOf(i).Group].Name == group {
			l.endpoints[i].released = true
			l.disable(&l.endpoints[i], at)
		}
	}
}

// GoneAt is since when the sender owes an endpoint nothing: it was released, or answered 410 to a sender that then disables it.
func (l *Ledger) GoneAt(endpoint int) (at time.Duration, gone bool) {
	return l.endpoints[endpoint].goneAt, l.endpoints[endpoint].gone
}

// Counts are the metrics that can be had cheaply while a run goes on.
type Counts struct {
	Planned  int `json:"planned"`
	Accepted int `json:"accepted"`
	Declined int `json:"declined"`
	Unknown  int `json:"unknown"`
	Unsent   int `json:"unsent"`

	Deliveries int  `json:"deliveries"`
	Delivered  int  `json:"delivered"`
	Rejected   int  `json:"rejected"`
	Exhausted  int  `json:"exhausted"`
	Lost       int  `json:"lost"`
	Pending    int  `json:"pending"`
	DLQ        *int `json:"dlq,omitempty"`
	Attempts   int  `json:"attempts"`
}

// AddEvent counts a publish. Unsent is left to be worked out from the others.
func (c *Counts) AddEvent(outcome history.Outcome) {
	switch outcome {
	case history.Accepted:
		c.Accepted++
	case history.Declined:
		c.Declined++
	case history.Unknown:
		c.Unknown++
	}
}

// Live counts the run so far, without a pass over its deliveries. It leaves
// out what only such a pass can tell: lost deliveries are still pending here.
func (l *Ledger) Live() Counts {
	l.assignStale()
	counts, phases := l.live.Counts, &l.live.phases
	counts.Planned = l.Header.Planned
	counts.Unsent = counts.Planned - counts.Accepted - counts.Declined - counts.Unknown
	counts.Delivered, counts.Rejected = phases[delivered], phases[rejected]
	counts.Exhausted, counts.Pending = phases[exhausted]+phases[awaited], phases[open]
	counts.Deliveries = counts.Delivered + counts.Rejected + counts.Exhausted + counts.Pending
	if l.Header.Sees.Dead {
		counts.DLQ = new(l.live.lettered)
	}
	return counts
}

// Settled reports whether nothing more is expected of the sender.
func (l *Ledger) Settled() bool {
	l.assignStale()
	return l.live.phases[open]+l.live.phases[awaited] == 0
}

package ledger

import "time"

// phase is where a delivery stands on its own records, before silence is taken into account.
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

func (l *Ledger) spent(d deliveryRow) bool {
	limit := l.Header.Promises.MaxAttempts
	return limit > 0 && int(d.attempts) >= limit
}

func (l *Ledger) phaseOf(event eventRow, d deliveryRow) phase {
	switch {
	case !event.owed():
		return notOwed
	case d.taken:
		return delivered
	case d.refused:
		return rejected
	case !l.spent(d) && !d.dead:
		return open
	case l.Header.Sees.Dead && l.Header.Promises.MaxAttempts > 0 && l.spent(d) != d.dead:
		return awaited
	default:
		return exhausted
	}
}

func (l *Ledger) restate(event eventRow, index int, e *endpoint) {
	delivery := l.deliveries.at(index)
	was := delivery.phase
	delivery.phase = l.phaseOf(event, *delivery)
	e.phases[was]--
	e.phases[delivery.phase]++
	l.phases[e.countsAs(was)]--
	l.phases[e.countsAs(delivery.phase)]++
}

func (l *Ledger) restateEvent(event int) {
	row, topic, first := l.events.get(event), l.Layout.Route(event), l.Layout.Deliveries(event)
	for i := range topic.Endpoints {
		l.restate(row, first+i, &l.endpoints[topic.FirstEndpoint+i])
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
		l.phases[p] -= count
		l.phases[e.countsAs(phase(p))] += count
	}
}

// GoneAt is when an endpoint first answered 410 to a sender that then disables it.
func (l *Ledger) GoneAt(endpoint int) (at time.Duration, gone bool) {
	return l.endpoints[endpoint].goneAt, l.endpoints[endpoint].gone
}

// Live counts the run so far, without a pass over its deliveries. It leaves
// out what only such a pass can tell: lost deliveries are still pending here.
func (l *Ledger) Live() Counts {
	l.dealUnnamed()
	counts := l.live
	counts.Planned = l.Header.Planned
	counts.Unsent = counts.Planned - counts.Accepted - counts.Declined - counts.Unknown
	counts.Delivered, counts.Rejected = l.phases[delivered], l.phases[rejected]
	counts.Exhausted, counts.Pending = l.phases[exhausted]+l.phases[awaited], l.phases[open]
	counts.Deliveries = counts.Delivered + counts.Rejected + counts.Exhausted + counts.Pending
	if l.Header.Sees.Dead {
		counts.DLQ = new(len(l.letters.arrivals))
	}
	return counts
}

// Settled reports whether nothing more is expected of the sender.
func (l *Ledger) Settled() bool {
	l.dealUnnamed()
	return l.phases[open]+l.phases[awaited] == 0
}

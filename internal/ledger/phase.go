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

func (l *Ledger) phaseOf(event eventRow, d *deliveryRow) phase {
	limit := l.Header.Promises.MaxAttempts
	spent := limit > 0 && int(d.attempts) >= limit
	switch {
	case !event.owed():
		return notOwed
	case d.taken:
		return delivered
	case d.refused:
		return rejected
	case !spent && !d.dead:
		return open
	case l.Header.Sees.Dead && limit > 0 && spent != d.dead:
		return awaited
	default:
		return exhausted
	}
}

func (l *Ledger) restate(event, endpoint int) {
	index, _ := l.Layout.Delivery(event, endpoint)
	delivery, phases := l.deliveries.at(index), &l.endpoints[endpoint].phases
	phases[delivery.phase]--
	delivery.phase = l.phaseOf(l.events.get(event), delivery)
	phases[delivery.phase]++
}

func (l *Ledger) restateEvent(event int) {
	topic := l.Layout.Route(event)
	for i := range topic.Endpoints {
		l.restate(event, topic.FirstEndpoint+i)
	}
}

// Live counts the run so far, without a pass over its deliveries. It leaves
// out what only such a pass can tell: lost deliveries are still pending here.
func (l *Ledger) Live() Counts {
	counts := l.live
	counts.Planned = l.Header.Planned
	counts.Unsent = counts.Planned - counts.Accepted - counts.Declined - counts.Unknown
	for i := range l.endpoints {
		e := &l.endpoints[i]
		counts.Delivered += e.phases[delivered]
		counts.Rejected += e.phases[rejected]
		if e.gone {
			counts.Rejected += e.phases[open] + e.phases[exhausted] + e.phases[awaited]
		} else {
			counts.Exhausted += e.phases[exhausted] + e.phases[awaited]
			counts.Pending += e.phases[open]
		}
	}
	counts.Deliveries = counts.Delivered + counts.Rejected + counts.Exhausted + counts.Pending
	if l.Header.Sees.Dead {
		counts.DLQ = new(len(l.letters.arrivals))
	}
	return counts
}

// Settled reports whether nothing more is expected of the sender.
func (l *Ledger) Settled() bool {
	for i := range l.endpoints {
		if e := &l.endpoints[i]; !e.gone && e.phases[open]+e.phases[awaited] > 0 {
			return false
		}
	}
	return true
}

// AllSilent reports whether the sender has left every endpoint alone for longer than it promised.
func (l *Ledger) AllSilent(now time.Duration) bool {
	for endpoint := range l.endpoints {
		if !l.silent(endpoint, now) {
			return false
		}
	}
	return true
}

// silent counts from an endpoint's last sign of life, or from when the sender was last kept from it.
// Time in which the harness was stalled does not count.
func (l *Ledger) silent(endpoint int, now time.Duration) bool {
	since := l.endpoints[endpoint].active
	for _, d := range l.Disturbances {
		since = max(since, d.To)
	}
	for _, shut := range l.shutSpans(endpoint) {
		if shut.From <= now {
			since = max(since, shut.To)
		}
	}
	return since < now && now-since-l.Stalled(since, now) >= l.Header.Promises.RetryWithin
}

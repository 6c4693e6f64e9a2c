package ledger

import (
	"slices"
	"sort"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// tally adds events up into the metrics of one group, or of all.
type tally struct {
	Metrics
	ledger   *Ledger
	scope    Scope
	faultEnd time.Duration

	latency, firstAttempt, accept, dlqLatency, lag histogram
	backlog                                        backlog

	lastScheduled, lastSettled time.Duration
	recovered                  time.Duration
	unrecovered                bool
	timedDeliveries            int
	lastTaken                  time.Duration
}

func (l *Ledger) newTally(part Part, faultEnd time.Duration) *tally {
	// Full precision costs over a megabyte a tally, which is too much for hundreds of groups.
	h, steps := histogram{digits: 3}, time.Duration(1<<15)
	if part.Group != AllGroups && len(l.Header.Groups) > 20 {
		h.digits, steps = 2, 1<<11
	}
	t := &tally{
		ledger: l, scope: part.Scope, faultEnd: faultEnd,
		latency: h, firstAttempt: h, accept: h, dlqLatency: h, lag: h,
		backlog: newBacklog(max(l.Now/steps, time.Millisecond), l.Now),
	}
	if l.Header.Sees.Dead {
		t.DLQ = new(0)
	}
	return t
}

func (t *tally) add(event *Event, deliveries []Delivery) {
	if t.scope.Scheduled != nil {
		t.Planned++
	}
	t.addEvent(event.Outcome)
	t.lastScheduled = max(t.lastScheduled, event.Scheduled)

	origin := event.Scheduled
	if t.scope.FromSend && !event.Queued {
		origin = event.Sent
	}
	timed := event.Published && event.Outcome != history.Unsent && event.Scheduled >= t.ledger.Header.Warmup
	if timed {
		t.lag.add(event.Sent - event.Scheduled)
		t.accept.add(t.between(origin, event.Answered))
	}
	for i := range deliveries {
		d := &deliveries[i]
		t.countAttempts(d)
		if d.State == NotOwed {
			continue
		}
		t.countDelivery(d)
		if timed {
			t.time(d, origin)
		}
	}
}

func (t *tally) countAttempts(d *Delivery) {
	t.Attempts += len(d.Attempts)
	t.Redeliveries += max(len(d.Attempts)-1, 0)
	t.MaxAttempts = max(t.MaxAttempts, len(d.Attempts))
	if len(d.Letters) > 0 && t.DLQ != nil {
		*t.DLQ++
	}
	if len(d.Attempts) < 2 {
		return
	}
	if taken, ok := d.Taken(); ok {
		t.Duplicates += len(d.Attempts) - sort.Search(len(d.Attempts), func(i int) bool { return d.Attempts[i].Arrived > taken.Arrived })
	}
}

func (t *tally) countDelivery(d *Delivery) {
	t.addDelivery(d.State)
	column := min(len(d.Attempts), MostAttemptsListed)
	for len(t.ByAttempts) <= column {
		t.ByAttempts = append(t.ByAttempts, 0)
	}
	t.ByAttempts[column]++
	t.backlog.add(d)
	t.lastSettled = max(t.lastSettled, d.Settled)
	if d.Event.Scheduled < t.faultEnd {
		t.recovered = max(t.recovered, d.Settled)
		t.unrecovered = t.unrecovered || d.unsettled()
	}
}

func (t *tally) time(d *Delivery, origin time.Duration) {
	if taken, ok := d.Taken(); ok {
		t.latency.add(t.between(origin, taken.Arrived))
		t.timedDeliveries++
		t.lastTaken = max(t.lastTaken, taken.Arrived)
	}
	if len(d.Attempts) > 0 {
		t.firstAttempt.add(t.between(origin, d.Attempts[0].Arrived))
	}
	if len(d.Letters) > 0 {
		t.dlqLatency.add(t.between(origin, d.Letters[0]))
	}
}

func (t *tally) between(origin, at time.Duration) time.Duration {
	if t.scope.FromSend {
		return at - origin - t.ledger.Stalled(origin, at)
	}
	return at - origin
}

func (t *tally) finish() Metrics {
	m, header := t.Metrics, t.ledger.Header
	m.ByAttempts = slices.Clone(m.ByAttempts)
	if m.DLQ != nil {
		m.DLQ = new(*m.DLQ) // scaling must not reach back into the tally
	}
	m.Unsent = m.Planned - m.Accepted - m.Declined - m.Unknown
	m.Latency, m.FirstAttempt, m.Accept = t.latency.percentiles(), t.firstAttempt.percentiles(), t.accept.percentiles()
	m.DLQLatency, m.Lag = t.dlqLatency.percentiles(), t.lag.percentiles()
	m.MaxBacklog = t.backlog.peak()

	start, loadEnd := header.Warmup, header.LoadEnds
	if m.Unsent > 0 {
		loadEnd = t.lastScheduled
	}
	if m.Deliveries > 0 && m.Lost+m.Pending == 0 {
		m.DrainTime = new(InSeconds(max(t.lastSettled-loadEnd, 0)))
	}
	if m.Deliveries > 0 && t.faultEnd > 0 && !t.unrecovered {
		m.RecoveryTime = new(InSeconds(max(t.recovered-t.faultEnd, 0)))
	}
	if window := t.scope.Scheduled; window != nil {
		start, loadEnd = max(start, window.From), min(loadEnd, window.To)
	}
	if span := max(loadEnd, t.lastTaken) - start; span > 0 && m.Deliveries > 0 {
		m.Throughput = new(round(float64(t.timedDeliveries) / span.Seconds()))
	}
	if scale := t.ledger.Scale(); scale != 1 {
		m.scale(scale)
	}
	return m
}

func (d *Delivery) unsettled() bool { return d.State == Lost || d.State == Pending }

package totals

import (
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// tally adds events up into the metrics of one part.
type tally struct {
	Metrics
	ledger *ledger.Ledger
	part   Part
	margin Margin

	dlq, timed, unrecovered                        int
	latency, firstAttempt, accept, dlqLatency, lag histogram
	backlog                                        timeline[int32] // its changes

	lastScheduled, lastSettled, lastTaken, recovered time.Duration
}

func newTally(l *ledger.Ledger, part Part) *tally {
	// Full precision costs over a megabyte a tally, which is too much for hundreds of groups.
	h, steps := histogram{digits: 3}, 1<<15
	if part.Group != AllGroups && len(l.Header.Groups) > 20 {
		h.digits, steps = 2, 1<<11
	}
	return &tally{
		ledger: l, part: part, latency: h, firstAttempt: h, accept: h, dlqLatency: h, lag: h,
		backlog: timeline[int32]{step: time.Millisecond, most: steps, merge: func(into, other *int32) { *into += *other }},
	}
}

// These three list what merge must treat alike.

func (t *tally) sums() []*int {
	return []*int{&t.Planned, &t.Accepted, &t.Declined, &t.Unknown, &t.Deliveries, &t.Delivered, &t.Rejected, &t.Exhausted, &t.Lost, &t.Pending,
		&t.Attempts, &t.Redeliveries, &t.Duplicates, &t.Requests, &t.Reordered, &t.Waiting, &t.dlq, &t.timed, &t.unrecovered}
}

func (t *tally) latest() []*time.Duration {
	return []*time.Duration{&t.lastScheduled, &t.lastSettled, &t.lastTaken, &t.recovered}
}

func (t *tally) histograms() []*histogram {
	return []*histogram{&t.latency, &t.firstAttempt, &t.accept, &t.dlqLatency, &t.lag}
}

func (t *tally) merge(other *tally) {
	pairwise(t.sums(), other.sums(), func(into, other *int) { *into += *other })
	pairwise(t.latest(), other.latest(), func(into, other *time.Duration) { *into = max(*into, *other) })
	pairwise(t.histograms(), other.histograms(), (*histogram).merge)
	for attempts, deliveries := range other.ByAttempts {
		*t.withAttempts(attempts) += deliveries
	}
	t.MaxAttempts = max(t.MaxAttempts, other.MaxAttempts)
	t.backlog.add(&other.backlog)
	t.margin.Add(other.margin)
}

func pairwise[T any](into, others []*T, merge func(into, other *T)) {
	for i := range into {
		merge(into[i], others[i])
	}
}

func (t *tally) withAttempts(attempts int) *int {
	column := min(attempts, MostAttemptsListed)
	for len(t.ByAttempts) <= column {
		t.ByAttempts = append(t.ByAttempts, 0)
	}
	return &t.ByAttempts[column]
}

// add takes the end of the faults as it is known now. A delivery that closed before a later one ended was no part of the recovery from it.
func (t *tally) add(e *ledger.Event, faultsEnded time.Duration) {
	if e.Reopened {
		t.addLate(&e.Deliveries[0])
		return
	}
	t.Planned++
	t.AddEvent(e.Outcome)
	t.lastScheduled = max(t.lastScheduled, e.Scheduled)
	timed := e.Published && e.Outcome != history.Unsent && e.Scheduled >= t.ledger.Header.Warmup
	if timed {
		t.lag.add(e.Sent - e.Scheduled)
		t.accept.add(t.until(e, e.Answered))
	}
	for i := range e.Deliveries {
		d := &e.Deliveries[i]
		t.countAttempts(d)
		if d.State == ledger.NotOwed {
			continue
		}
		t.countDelivery(d, faultsEnded)
		if timed {
			t.time(d)
		}
	}
}

func (t *tally) addLate(d *ledger.Delivery) {
	if d.Dead {
		t.dlq++
	}
	t.countRequests(d)
	if d.State != ledger.NotOwed {
		t.Redeliveries += len(d.Attempts)
	}
	if d.State == ledger.Delivered {
		t.Duplicates += len(d.Attempts)
	}
}

func (t *tally) countRequests(d *ledger.Delivery) {
	t.Attempts += len(d.Attempts)
	for _, a := range d.Attempts {
		if a.Place == 0 {
			t.Requests++
		}
	}
}

func (t *tally) countAttempts(d *ledger.Delivery) {
	t.countRequests(d)
	t.Redeliveries += max(len(d.Attempts)-1, 0)
	t.MaxAttempts = max(t.MaxAttempts, len(d.Attempts))
	t.dlq += min(len(d.Letters), 1)
	for i := len(d.Attempts) - 1; i >= 0 && d.Taken != nil && d.Attempts[i].Arrived > d.Taken.Arrived; i-- {
		t.Duplicates++
	}
}

func (t *tally) countDelivery(d *ledger.Delivery, faultsEnded time.Duration) {
	t.Deliveries++
	switch d.State {
	case ledger.Delivered:
		t.Delivered++
	case ledger.Rejected:
		t.Rejected++
	case ledger.Exhausted:
		t.Exhausted++
	case ledger.Lost:
		t.Lost++
	case ledger.Pending:
		t.Pending++
	}
	if d.Waiting {
		t.Waiting++
	}
	if d.Reordered() {
		t.Reordered++
	}
	*t.withAttempts(len(d.Attempts))++
	changeBacklog(d, func(at time.Duration, by int32) { *t.backlog.at(at) += by })
	t.lastSettled = max(t.lastSettled, d.Settled)
	if d.Event.Scheduled < faultsEnded {
		t.recovered = max(t.recovered, d.Settled)
		if d.Unsettled() {
			t.unrecovered++
		}
	}
}

// changeBacklog tells when an owed delivery joined the backlog, and when it left.
func changeBacklog(d *ledger.Delivery, change func(at time.Duration, by int32)) {
	if d.Event.Published {
		change(d.Event.Sent, 1)
	}
	if d.Event.Published && !d.Unsettled() {
		change(max(d.Settled, d.Event.Sent), -1)
	}
}

func (t *tally) time(d *ledger.Delivery) {
	if d.Taken != nil {
		t.latency.add(t.until(d.Event, d.Taken.Arrived))
		t.timed++
		t.lastTaken = max(t.lastTaken, d.Taken.Arrived)
	}
	if len(d.Attempts) > 0 {
		t.firstAttempt.add(t.until(d.Event, d.Attempts[0].Arrived))
	}
	if len(d.Letters) > 0 {
		t.dlqLatency.add(t.until(d.Event, d.Letters[0]))
	}
}

func (t *tally) until(e *ledger.Event, at time.Duration) time.Duration {
	if t.part.SendersShare {
		return t.ledger.SendersShare(e.Publish, at)
	}
	return at - e.Scheduled
}

// finish takes the number of events that are planned for its group.
func (t *tally) finish(planned int) Metrics {
	m, header := t.Metrics, t.ledger.Header
	m.ByAttempts = slices.Clone(m.ByAttempts)
	if header.Sees.Dead {
		m.DLQ = new(t.dlq)
	}
	if t.part.whole() {
		m.Planned = planned
	}
	m.Unsent = m.Planned - m.Accepted - m.Declined - m.Unknown
	m.Latency, m.FirstAttempt, m.Accept = t.latency.percentiles(), t.firstAttempt.percentiles(), t.accept.percentiles()
	m.DLQLatency, m.Lag = t.dlqLatency.percentiles(), t.lag.percentiles()
	level := 0
	for _, change := range t.backlog.points {
		level += int(change)
		m.MaxBacklog = max(m.MaxBacklog, level)
	}

	start, loadEnd := header.Warmup, header.LoadEnds
	if m.Unsent > 0 {
		loadEnd = t.lastScheduled
	}
	if m.Deliveries > 0 && m.Lost+m.Pending == 0 {
		m.DrainTime = new(InSeconds(max(t.lastSettled-loadEnd, 0)))
	}
	if faultsEnded := t.ledger.FaultsEnded(); m.Deliveries > 0 && faultsEnded > 0 && t.unrecovered == 0 {
		m.RecoveryTime = new(InSeconds(max(t.recovered-faultsEnded, 0)))
	}
	if window := t.part.Scheduled; !t.part.whole() {
		start, loadEnd = max(start, window.From), min(loadEnd, window.To)
	}
	if span := max(loadEnd, t.lastTaken) - start; span > 0 && m.Deliveries > 0 {
		m.Throughput = new(round(float64(t.timed) / span.Seconds()))
	}
	if scale := header.Scale(); scale != 1 {
		m.scale(scale)
	}
	return m
}

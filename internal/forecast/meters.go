package forecast

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/sizing"
	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

// meters count all that is played, recorded or not, at full size.
type meters struct {
	events, deliveries, attempts                 window
	sends, receives, hides, deletes, deadLetters calls
	answered, answerSeconds                      float64 // of the attempts that ended in time
	mostInFlight                                 float64
	pulse                                        time.Duration
}

func newMeters(o Options, sender sender) meters {
	// A shorter peak is soon worked off, and is no reason for another replica.
	peak := window{span: min(max(o.Scenario.Schedule().Duration()/5, time.Second), time.Minute).Truncate(time.Second)}
	kind := calls{second: window{span: time.Second}, callSeconds: o.SQSLatency.Seconds() / float64(sender.replicas)}
	return meters{
		events: peak, deliveries: peak, attempts: peak,
		sends: kind, receives: kind, hides: kind, deletes: kind, deadLetters: kind,
		pulse: policy.Pulse(sender.retry.Lease),
	}
}

// renew counts the lease renewals of a job. They come each pulse during its attempt, and ever more rarely before.
func (m *meters) renew(now, waited, attempted time.Duration, weight float64) {
	if waited+attempted >= m.pulse {
		renewals := math.Log2(1+float64(waited/m.pulse)) + float64(attempted/m.pulse)
		m.hides.add(now, math.Floor(renewals)*weight)
	}
}

// window adds amounts up in consecutive spans of time.
type window struct {
	span, end time.Duration
	sum, most float64
}

// add returns the sum of the span that it closed, if it closed one.
func (w *window) add(now time.Duration, amount float64) (closed float64) {
	if now >= w.end {
		closed, w.sum, w.end = w.sum, 0, now.Truncate(w.span)+w.span
	}
	w.sum += amount
	w.most = max(w.most, w.sum)
	return closed
}

func (w *window) peakRate() float64 { return w.most / w.span.Seconds() }

// calls turns the entries of one kind of SQS call into requests.
type calls struct {
	second      window
	callSeconds float64 // for all replicas together
	entries     float64
	requests    float64 // before the current second
}

func (c *calls) add(now time.Duration, entries float64) {
	c.entries += entries
	if closed := c.second.add(now, entries); closed > 0 {
		c.requests += c.batched(closed)
	}
}

// batched is the requests for one second's entries. A batch takes what gathered during the call before it.
func (c *calls) batched(entries float64) float64 {
	return entries / min(max(entries*c.callSeconds, 1), queue.MaxBatch)
}

// noteArrival follows the peaks at the receiver.
func (e *endpoint) noteArrival(now time.Duration) {
	e.mostOpen = max(e.mostOpen, e.open*e.thinning)
	if now < e.healsAt {
		return
	}
	if e.arrivals.add(now-e.healsAt, float64(e.thinning)); e.arrivals.sum > e.surge.Rate {
		e.surge.Rate, e.surge.At = e.arrivals.sum, (e.healsAt + e.arrivals.end - time.Second).Seconds()
	}
}

// conclude adds to a history's End what its records cannot tell. The demand is that of a sender that keeps up.
func (w *world) conclude(end *history.End, demand *world) {
	m, wanted := &w.meters, &demand.meters
	// Each replica polls the queue and the DLQ, even while they are empty.
	idle := 2 * float64(w.sender.replicas) * float64(end.At/policy.PollWait(w.sender.retry.Lease))
	var requests, entries float64
	for _, kind := range []*calls{&m.sends, &m.receives, &m.hides, &m.deletes, &m.deadLetters, &m.deadLetters} { // a dead letter is received, then deleted
		requests += kind.requests + kind.batched(kind.second.sum)
		entries += kind.entries
	}
	dollars := func(requests float64) float64 { return math.Round(w.Price.Of(idle+requests)*1e6) / 1e6 }
	outlook := &history.Outlook{
		PeakEventRate: wanted.events.peakRate(), PeakAttemptRate: max(wanted.attempts.peakRate(), wanted.deliveries.peakRate()),
		PeakSpan: wanted.events.span.Seconds(), Replicas: w.sender.replicas, Headroom: float64(w.Headroom), InFlightLimit: w.sender.inFlight,
		Price: float64(w.Price), Cost: dollars(requests), LeastCost: dollars(entries / queue.MaxBatch), MostCost: dollars(entries),
	}
	if w.Capacity != nil {
		// By Little's law. Attempts that time out are left out, since the policy keeps them from the others' slots.
		slots := outlook.PeakAttemptRate * wanted.answerSeconds / max(wanted.answered, 1)
		outlook.ReplicasNeeded = max(w.Capacity.replicasFor(outlook.PeakEventRate, outlook.PeakAttemptRate, w.Headroom),
			sizing.Replicas(slots, w.Headroom, float64(w.sender.slots.Concurrency), w.sender.replicas))
	}

	load := max(w.Scenario.Schedule().Duration(), time.Second).Seconds()
	for _, g := range w.groups {
		end.Concurrency = append(end.Concurrency, g.mostOpen)
		if g.surge.Rate == 0 {
			continue
		}
		if g.surge.Group, g.surge.Usual = g.name, float64(g.events)/load; !g.fanout {
			g.surge.Usual /= float64(g.count)
		}
		outlook.Surges = append(outlook.Surges, g.surge)
	}
	slices.SortStableFunc(outlook.Surges, func(a, b history.Surge) int { return cmp.Compare(b.Rate, a.Rate) })
	end.Outlook, end.SQSRequests = outlook, new(int(math.Round(idle+requests)))
	end.MaxInFlight = new(min(int(m.mostInFlight), w.sender.inFlight))
}

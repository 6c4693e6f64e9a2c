package ledger

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
)

const (
	// DefaultRoom is how many deliveries stay open although they could close, since an open case tells a fuller story.
	DefaultRoom = 20_000
	// lateness is the longest that a record takes to reach the history.
	lateness = time.Second
	// statusSample is about how many ordinary deliveries are held open for their status to be read, and the most others that are.
	statusSample = 10_000
)

// closing decides which events to close.
type closing struct {
	closed func(*Event)
	room   int
	held   map[int]bool // whatever the sample

	watched    []*Event // the open ones, but for those that are held
	deliveries int      // theirs
	unusual    int      // deliveries that are held because they were not ordinary
	published  int      // every event before this one has its publish

	// The last look: when it was, and the time up to which all was known then, slow publishes included.
	looked, known time.Duration
	horizon       time.Duration // what was known at the look before, which closing went by
	due           int           // deliveries at which to look again
	// unsure: the events before this one may have closed before it was known that something had been slow.
	unsure int

	outcomes outcomes
}

func newClosing(closed func(*Event)) closing {
	return closing{closed: closed, room: DefaultRoom, held: map[int]bool{}, outcomes: outcomes{}}
}

// SetRoom replaces DefaultRoom.
func (l *Ledger) SetRoom(deliveries int) { l.closing.room = deliveries }

// Hold keeps an event open to the end.
func (l *Ledger) Hold(event int) { l.closing.held[event] = true }

func (c *closing) watch(e *Event) {
	c.watched, c.deliveries = append(c.watched, e), c.deliveries+len(e.Deliveries)
}

// noteStall allows for a slow call that was under way for long, since it is only recorded when it ends.
func (c *closing) noteStall(stall *history.Stall) {
	if stall.From < c.horizon {
		c.unsure = c.published
	}
}

// closeOldEvents depends on nothing but the records and their order, so a saved history closes as its run did.
func (l *Ledger) closeOldEvents() {
	c := &l.closing
	if c.deliveries <= max(c.room, c.due) || l.Now < c.looked+lateness {
		return
	}
	l.catchUp(c.watched)
	c.horizon = min(c.known, l.HurriesKnown())
	for _, e := range c.watched {
		if e.Number == c.published && e.Published {
			c.published, c.known = c.published+1, e.Sent
		}
		for i := range e.Deliveries {
			if d := &e.Deliveries[i]; len(d.Attempts)+len(d.Letters) > 0 {
				l.endpoints[d.Endpoint].reached = max(l.endpoints[d.Endpoint].reached, e.Sent)
			}
		}
	}
	c.watched = slices.DeleteFunc(c.watched, func(e *Event) bool {
		if c.deliveries <= c.room || e.Number >= c.published || !l.canClose(e, c.horizon) {
			return false
		}
		if c.deliveries -= len(e.Deliveries); !l.hold(e) {
			l.close(e)
		}
		return true
	})
	// A backlog is looked through no more often than its growth pays for.
	c.looked, c.due = l.Now, c.deliveries+c.deliveries/8
}

// canClose waits for a plain success until no fault can still touch it. Whatever else has settled may be taken up
// again, so it waits until the sender has worked its way to events that were published retry_within later.
func (l *Ledger) canClose(e *Event, known time.Duration) bool {
	l.assign(e)
	for i := range e.Deliveries {
		if d := &e.Deliveries[i]; l.endpoints[d.Endpoint].countsAs(d.phase) == open {
			return false
		}
	}
	l.resolveAs(e, evidence.Maybe) // as it would stand if nothing more came
	for i := range e.Deliveries {
		d, endpoint := &e.Deliveries[i], &l.endpoints[e.Deliveries[i].Endpoint]
		if l.awaitsMore(d) {
			return false
		}
		if stored := l.markFinal(d); d.State == Delivered && d.Final && stored <= known {
			continue
		}
		due, reached := d.LastSign(), known
		for _, a := range d.Attempts {
			due = max(due, a.Ended+min(a.RetryAfter, history.LongestTime))
		}
		if d.State != NotOwed && !endpoint.gone {
			reached = min(known, endpoint.reached)
		}
		if !l.Outlasted(due, reached) {
			return false
		}
	}
	return true
}

// awaitsMore reports whether a record of the delivery may still come, or is known to be missing.
func (l *Ledger) awaitsMore(d *Delivery) bool {
	if last := d.Last(); d.Unsettled() || last != nil && last.Number > len(d.Attempts) { // an earlier attempt is still open
		return true
	}
	switch l.endpoints[d.Endpoint].countsAs(d.phase) {
	case notOwed:
		return d.Event.Outcome == history.Unknown
	case awaited:
		l.Read(&l.reading, evidence.Chaos, d)
		return !d.Dead || len(d.Attempts)+l.Unseen(d, &l.reading) < l.Header.Promises.MaxAttempts
	}
	return false
}

// markFinal works out whether anything could excuse a further attempt. A fault that begins after stored cannot.
func (l *Ledger) markFinal(d *Delivery) (stored time.Duration) {
	if d.Final = d.State == NotOwed; d.Final || len(d.Attempts) == 0 {
		return 0
	}
	r := &l.reading
	l.Read(r, evidence.Any, d)
	last := &r.Attempts[len(d.Attempts)-1]
	ended := last.Heard == evidence.Yes && (last.Taken() || l.Refuses(last.Attempt)) || d.State == Exhausted && l.spent(d)
	d.Final = ended && r.Faults(last.Over.To) == 0
	return last.Over.To
}

// InStatusSample reports whether a delivery's status is worth reading: it is in the run's sample, or is not ordinary.
func (l *Ledger) InStatusSample(d *Delivery) bool {
	return l.Header.Sees.Status && d.State != NotOwed && !l.endpoints[d.Endpoint].released && (!d.ordinary() || l.drawn(d.Event))
}

func (d *Delivery) ordinary() bool { return d.State == Delivered && d.Taken == d.Last() }

func (l *Ledger) drawn(e *Event) bool {
	var chance rand.PCG
	chance.Seed(l.Header.Seed, uint64(e.Number))
	return chance.Uint64()%uint64(l.Layout.Deliveries(l.Header.Planned)) < statusSample
}

func (l *Ledger) hold(e *Event) bool {
	c := &l.closing
	if c.held[e.Number] || l.Header.Sees.Status && l.drawn(e) {
		return true
	}
	for i := range e.Deliveries {
		if c.unusual < statusSample && l.InStatusSample(&e.Deliveries[i]) {
			c.unusual += len(e.Deliveries)
			return true
		}
	}
	return false
}

func (l *Ledger) close(e *Event) {
	delete(l.open, e.Number)
	l.forgetIDs(e)
	first := l.Layout.Deliveries(e.Number)
	for i := range e.Deliveries {
		d := &e.Deliveries[i]
		l.endpoints[d.Endpoint].phases[d.phase]--
		l.closing.outcomes.set(first+i, outcomeOf(d))
	}
	l.closing.closed(e)
}

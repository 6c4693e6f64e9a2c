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
	due           int // deliveries at which to look again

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

// closeOldEvents depends on nothing but the records and their order, so a saved history closes as its run did.
func (l *Ledger) closeOldEvents() {
	c := &l.closing
	if c.deliveries <= max(c.room, c.due) || l.Now < c.looked+lateness {
		return
	}
	l.catchUp(c.watched)
	known, reached := c.known, time.Duration(0)
	for _, e := range c.watched {
		if e.Number == c.published && e.Published {
			c.published, c.known = c.published+1, e.Sent
		}
		if e.seen {
			reached = max(reached, e.Sent)
		}
	}
	c.watched = slices.DeleteFunc(c.watched, func(e *Event) bool {
		if c.deliveries <= c.room || e.Number >= c.published || !l.canClose(e, known, min(known, reached)) {
			return false
		}
		if c.deliveries -= len(e.Deliveries); !l.hold(e) {
			l.close(e)
		}
		return true
	})
	// A backlog is looked through no more often than its growth pays for.
	c.looked, c.due = l.Now, c.deliveries+c.deliveries/16
}

// canClose waits for a plain success until no fault can still touch it. Whatever else has settled may be taken up
// again, so it waits until the sender has worked its way to events that were published retry_within later.
func (l *Ledger) canClose(e *Event, known, reached time.Duration) bool {
	l.assign(e)
	for i := range e.Deliveries {
		d := &e.Deliveries[i]
		if phase := l.endpoints[d.Endpoint].countsAs(d.phase); phase == open || phase == awaited || phase == notOwed && e.Outcome == history.Unknown {
			return false
		}
	}
	l.resolveAs(e, evidence.Maybe) // as it would stand if nothing more came
	for i := range e.Deliveries {
		d := &e.Deliveries[i]
		stored, due := l.markFinal(d), d.LastSign()
		for _, a := range d.Attempts {
			due = max(due, a.Ended+min(a.RetryAfter, history.LongestTime))
		}
		if d.Unsettled() || (d.State != Delivered || !d.Final || stored > known) && l.HadTime(due, reached) == evidence.No {
			return false
		}
	}
	return true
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
	return l.Header.Sees.Status && d.State != NotOwed && (!d.ordinary() || l.drawn(d.Event))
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

package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
)

// Event is one publish, with the deliveries that it was to make.
type Event struct {
	Number, Group int
	Published     bool // false if its publish has no record, and so no times
	*history.Publish
	Deliveries []Delivery
	// SentLate is set if the generator was too late with it. No generator sends a burst in no time, so that is as late as its first event.
	SentLate bool
	// Reopened is set on a stand-in for a closed event. It has one delivery, with one record that came late.
	Reopened bool

	seen    bool            // an attempt or a dead letter shows that the sender kept it
	onTime  bool            // the opposite of SentLate, which stays set once its neighbours have closed
	unnamed []time.Duration // its dead letters that do not say which endpoint they are for
	keys    []idKey         // under which ids holds it
}

// Delivery is the case of one event at one endpoint.
type Delivery struct {
	Event    *Event
	Endpoint int
	Attempts []*history.Attempt // by arrival
	Follows  []*history.Attempt // requests to a redirect's Location
	Taken    *history.Attempt   // the first of either by which the receiver took the event
	Letters  []time.Duration    // arrivals in the DLQ, in order
	Claim    *history.Status    // the sender's own record, if it was read
	// SharesIDWith is another event that reached the endpoint under the same ID.
	SharesIDWith *int
	// Follower is the first attempt that was taken there, of an event published after this one was accepted.
	// It is only sure to be set if it came first.
	Follower *history.Attempt

	State State
	// Settled is when it was delivered, rejected or exhausted.
	Settled time.Duration
	// Dead is true if it reached the DLQ and was not attempted again.
	Dead bool
	// Waiting is set on a pending one whose retry the sender has scheduled, by its own record, for after the run.
	Waiting bool
	// Silent tells whether the sender had stopped working for its endpoint when the run ended.
	Silent evidence.Certainty
	// Once it has closed, Final is set if nothing could excuse a further attempt, and Repeated if such a late record has come before.
	Final, Repeated bool

	phase phase
}

// These stand in for a publish that has no record.
var neverSent, unanswered = &history.Publish{Outcome: history.Unsent}, &history.Publish{Outcome: history.Unknown}

func (l *Ledger) newEvent(number int) *Event {
	topic := l.Layout.Route(number)
	e := &Event{Number: number, Group: topic.Group, Publish: neverSent, Deliveries: make([]Delivery, topic.Endpoints)}
	for i := range e.Deliveries {
		e.Deliveries[i] = Delivery{Event: e, Endpoint: topic.FirstEndpoint + i}
	}
	return e
}

// At returns its delivery to one of its endpoints.
func (e *Event) At(endpoint int) *Delivery { return &e.Deliveries[endpoint-e.Deliveries[0].Endpoint] }

func (e *Event) owed() bool {
	return e.Outcome == history.Accepted || e.seen && e.Outcome == history.Unknown
}

// SenderID is what the sender calls the event: in its answer to the publish, or else in an attempt.
func (e *Event) SenderID() string {
	id := e.ID
	for i := 0; id == "" && i < len(e.Deliveries); i++ {
		for _, a := range e.Deliveries[i].Attempts {
			id = cmp.Or(id, a.ID)
		}
	}
	return id
}

// Last is its latest attempt, or nil.
func (d *Delivery) Last() *history.Attempt {
	if len(d.Attempts) == 0 {
		return nil
	}
	return d.Attempts[len(d.Attempts)-1]
}

func (d *Delivery) lastArrival() time.Duration {
	if last := d.Last(); last != nil {
		return last.Arrived
	}
	return 0
}

// LastLetter is when it last reached the DLQ. It must have.
func (d *Delivery) LastLetter() time.Duration { return d.Letters[len(d.Letters)-1] }

// LastSign is when it was last heard of.
func (d *Delivery) LastSign() time.Duration {
	if last := d.Last(); last != nil {
		return max(d.Settled, last.Ended)
	}
	return max(d.Settled, d.Event.Answered)
}

// Unsettled is true of a delivery that is lost or pending.
func (d *Delivery) Unsettled() bool { return d.State == Lost || d.State == Pending }

// Read fills a reading of a delivery.
func (l *Ledger) Read(into *evidence.Reading, admits evidence.Cause, d *Delivery) {
	l.Run.Read(into, admits, d.Event.Group, d.Event.Publish, d.Attempts)
}

// Open lists, in order, the events that have a record and are not closed, as they stand now.
func (l *Ledger) Open() []*Event {
	events := slices.Collect(maps.Values(l.open))
	l.catchUp(events)
	for _, e := range events {
		l.resolve(e)
	}
	return events
}

// catchUp puts events in order, and works out what depends on that.
func (l *Ledger) catchUp(events []*Event) {
	slices.SortFunc(events, func(a, b *Event) int { return a.Number - b.Number })
	for i, e := range events {
		if e.Outcome == history.Accepted {
			l.SawAccepted(e.Sent)
		}
		inBurst := i > 0 && events[i-1].Scheduled == e.Scheduled && events[i-1].onTime
		e.onTime = e.onTime || e.Published && (inBurst || !evidence.SentLate(e.Publish))
		e.SentLate = e.Published && !e.onTime
	}
	l.findFollowers(events)
}

// Find returns an event as it stands now, or nil if it is closed or was not planned.
func (l *Ledger) Find(number int) *Event {
	e := l.open[number]
	if e == nil && l.planned(number) && number >= l.closing.published {
		e = l.newEvent(number)
	}
	if e != nil {
		l.resolve(e)
	}
	return e
}

package ledger

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// State is where a delivery ended.
type State string

const (
	NotOwed   State = "not owed" // the sender did not accept its event
	Delivered State = "delivered"
	Rejected  State = "rejected"
	Exhausted State = "exhausted"
	Lost      State = "lost"
	Pending   State = "pending"
)

// Event is one publish, with the deliveries that it was to make.
type Event struct {
	Number    int
	Group     int
	Published bool // false if its publish has no record, and so no times
	Scheduled time.Duration
	Sent      time.Duration
	Answered  time.Duration
	Outcome   history.Outcome
	Status    int
	Queued    bool
}

// Attempt is a history.Attempt within its delivery.
type Attempt struct {
	Arrived, Ended     time.Duration
	Status             int
	Fault              history.Fault
	RetryAfter         time.Duration
	HungUp, Followed   bool
	ID                 ID
	Signed             int64
	Signature, Payload history.Flaw
}

// Taken reports whether the receiver took the event, whatever the sender then learned.
func (a Attempt) Taken() bool {
	return a.Status/100 == 2 && (!a.Followed || a.Payload != history.Missing)
}

// Answer says in a few words what the attempt met.
func (a Attempt) Answer() string {
	switch {
	case a.Status == 0 && a.Fault == "":
		return "no answer"
	case a.Status == 0:
		return string(a.Fault)
	case a.Fault == "":
		return fmt.Sprint(a.Status)
	default:
		return fmt.Sprintf("%d (%s)", a.Status, a.Fault)
	}
}

// Delivery is the whole story of one event at one endpoint.
type Delivery struct {
	Event    Event
	Endpoint int
	Attempts []Attempt       // by arrival
	Follows  []Attempt       // requests to a redirect's Location
	Letters  []time.Duration // arrivals in the DLQ, in order
	Claim    *history.Status // the sender's own record, if it was read
	State    State
	// Dead is true if it reached the DLQ and was not attempted again.
	Dead bool
	// Silent is true if the sender had left its endpoint alone for retry_within when the run ended.
	Silent bool
	// Settled is when it was delivered, rejected or exhausted.
	Settled time.Duration
}

// Taken returns the first request by which the receiver took the event.
func (d *Delivery) Taken() (first Attempt, ok bool) {
	for _, requests := range [][]Attempt{d.Attempts, d.Follows} {
		if i := slices.IndexFunc(requests, Attempt.Taken); i >= 0 && (!ok || requests[i].Arrived < first.Arrived) {
			first, ok = requests[i], true
		}
	}
	return first, ok
}

// Events yields each event that has a record, in order, with its deliveries.
// What it yields is only valid until the next step.
func (l *Ledger) Events() iter.Seq2[Event, []Delivery] {
	return func(yield func(Event, []Delivery) bool) {
		l.dealUnnamed()
		silent := make([]bool, len(l.endpoints))
		for endpoint := range silent {
			silent[endpoint] = l.fellSilent(endpoint)
		}
		var deliveries []Delivery
		for number, row := range l.events.all() {
			if row.outcome == 0 && !row.seen {
				continue
			}
			deliveries = l.tell(deliveries, number, func(endpoint int) bool { return silent[endpoint] })
			if !yield(deliveries[0].Event, deliveries) {
				return
			}
		}
	}
}

// Story returns the deliveries of one event, or none if it was not planned.
func (l *Ledger) Story(event int) []Delivery {
	if !l.planned(event) {
		return nil
	}
	l.dealUnnamed()
	return l.tell(nil, event, l.fellSilent)
}

// Refusal is the start of the sender's answer to a publish that it did not accept.
func (l *Ledger) Refusal(event int) string { return l.refusals[event] }

// fellSilent is never true without an End, before which attempts under way have no record.
func (l *Ledger) fellSilent(endpoint int) bool { return l.End != nil && l.silent(endpoint, l.Now) }

// tell unpacks an event's deliveries, reusing the memory of into.
func (l *Ledger) tell(into []Delivery, number int, silent func(endpoint int) bool) []Delivery {
	row, topic, first := l.events.get(number), l.Layout.Route(number), l.Layout.Deliveries(number)
	event := Event{
		Number: number, Group: topic.Group, Published: row.outcome != 0, Scheduled: row.scheduled,
		Outcome: outcomes[row.outcome], Status: int(row.status), Queued: row.queued,
	}
	event.Sent = event.Scheduled + row.lag.duration()
	event.Answered = event.Sent + row.took.duration()
	if !event.Published {
		event.Outcome = history.Unsent
		if row.seen {
			event.Outcome = history.Unknown
		}
	}

	into = slices.Grow(into[:0], topic.Endpoints)[:topic.Endpoints]
	for i := range into {
		d, packed := &into[i], l.deliveries.get(first+i)
		*d = Delivery{
			Event: event, Endpoint: topic.FirstEndpoint + i, Attempts: d.Attempts[:0], Follows: d.Follows[:0],
			Letters: l.letters.arrivals[first+i], Dead: packed.dead, Silent: silent(topic.FirstEndpoint + i),
		}
		for at := packed.newest; at != 0; at = l.attempts.at(int(at)).older {
			if attempt := l.unpack(l.attempts.at(int(at))); attempt.Followed {
				d.Follows = append(d.Follows, attempt)
			} else {
				d.Attempts = append(d.Attempts, attempt)
			}
		}
		slices.Reverse(d.Attempts)
		slices.Reverse(d.Follows)
		if claim, read := l.claims[first+i]; read {
			d.Claim = new(claim)
		}
		if !packed.taken && len(d.Letters) > 0 {
			d.Dead = !l.disputed(d) && (d.Dead || d.Silent && l.overtaken(d))
		}
		d.State, d.Settled = l.stateOf(d, packed.phase)
	}
	return into
}

package ledger

import (
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// outcome is all that is remembered of a closed delivery. That of a plain success is 0.
type outcome uint8

const (
	stateBits   outcome = 3      // an index into closedStates
	excusable   outcome = 1 << 2 // the opposite of Delivery.Final
	lettered    outcome = 1 << 3
	lateAttempt outcome = 1 << 4 // one has come since it closed
	lateLetter  outcome = 1 << 5
)

var closedStates = []State{Delivered, Rejected, Exhausted, NotOwed}

func outcomeOf(d *Delivery) outcome {
	o := outcome(slices.Index(closedStates, d.State))
	if !d.Final {
		o |= excusable
	}
	if len(d.Letters) > 0 {
		o |= lettered
	}
	return o
}

// outcomes are by delivery, in pages. One that would hold only zeros is never made.
type outcomes map[int]*[pageSize]outcome

const pageSize = 4096

func (o outcomes) get(delivery int) outcome {
	if page := o[delivery/pageSize]; page != nil {
		return page[delivery%pageSize]
	}
	return 0
}

func (o outcomes) set(delivery int, to outcome) {
	if to == 0 {
		return
	}
	if o[delivery/pageSize] == nil {
		o[delivery/pageSize] = new([pageSize]outcome)
	}
	o[delivery/pageSize][delivery%pageSize] = to
}

// reopen makes a stand-in for a closed delivery, and marks that as having had a late record of some kind.
func (l *Ledger) reopen(event, endpoint int, kind outcome) (d *Delivery, was outcome) {
	index, _ := l.Layout.Delivery(event, endpoint)
	was = l.closing.outcomes.get(index)
	l.closing.outcomes.set(index, was|kind)
	e := &Event{Number: event, Group: l.Layout.Route(event).Group, Publish: unanswered, Reopened: true}
	e.Deliveries = []Delivery{{
		Event: e, Endpoint: endpoint, State: closedStates[was&stateBits],
		Final: was&excusable == 0 && event >= l.closing.unsure, Repeated: was&kind != 0,
	}}
	return &e.Deliveries[0], was
}

func (l *Ledger) addLateAttempt(a *history.Attempt) {
	d, _ := l.reopen(a.Event, a.Endpoint, lateAttempt)
	d.add(a)
	l.closing.closed(d.Event)
}

// addLateLetter gives a letter that names no endpoint to a delivery that it could rightly be for, if there is one.
func (l *Ledger) addLateLetter(at time.Duration, event, endpoint int, named bool) {
	topic, first := l.Layout.Route(event), l.Layout.Deliveries(event)
	for i := 0; !named && i < topic.Endpoints; i++ {
		if l.closing.outcomes.get(first+i)&(stateBits|excusable) != 0 {
			endpoint, named = topic.FirstEndpoint+i, true
		}
	}
	d, was := l.reopen(event, endpoint, lateLetter)
	d.Letters, d.Dead = []time.Duration{at}, was&(lettered|lateLetter) == 0 // only its first letter counts
	if d.Dead {
		l.live.lettered++
	}
	l.closing.closed(d.Event)
}

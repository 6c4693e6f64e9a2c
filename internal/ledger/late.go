package ledger

import (
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// outcome is all that is remembered of a closed delivery. That of a plain success is 0.
type outcome uint8

const (
	stateBits outcome = 3      // an index into closedStates
	excusable outcome = 1 << 2 // the opposite of Delivery.Final
	lettered  outcome = 1 << 3
	repeated  outcome = 1 << 4 // an attempt has come since it closed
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

// reopen makes a stand-in for a closed delivery, marks that, and reports whether the mark is new.
func (l *Ledger) reopen(event, endpoint int, mark outcome) (d *Delivery, first bool) {
	index, _ := l.Layout.Delivery(event, endpoint)
	was := l.closing.outcomes.get(index)
	l.closing.outcomes.set(index, was|mark)
	e := &Event{Number: event, Group: l.Layout.Route(event).Group, Publish: unanswered, Reopened: true}
	e.Deliveries = []Delivery{{Event: e, Endpoint: endpoint, State: closedStates[was&stateBits], Final: was&excusable == 0}}
	return &e.Deliveries[0], was&mark == 0
}

func (l *Ledger) addLateAttempt(a *history.Attempt) {
	d, first := l.reopen(a.Event, a.Endpoint, repeated)
	d.add(a)
	d.Repeated = !first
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
	if d, first := l.reopen(event, endpoint, lettered); first {
		l.file(d, at)
		l.closing.closed(d.Event)
	}
}

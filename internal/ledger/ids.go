package ledger

import (
	"maps"

	"github.com/cespare/xxhash/v2"

	"github.com/hookforge/hookforge/internal/history"
)

// idKey is the hash of one of the sender's IDs, alone or with an endpoint.
type idKey uint64

// keptIDs is how many IDs of closed events are remembered.
const keptIDs = 100_000

// ids finds events by the sender's IDs. It holds those of every open event, and a sample of the others:
// the keys that begin with so many zeros. An ID that is used again has the same key, so no distance hides it.
type ids struct {
	events map[idKey]int
	closed int // keys
	zeros  int
}

func keyOf(id string) idKey { return idKey(xxhash.Sum64String(id)) }

func (x *ids) sampled(key idKey) bool { return x.zeros == 0 || key>>(64-x.zeros) == 0 }

func (x *ids) add(key idKey, e *Event) {
	x.events[key], e.keys = e.Number, append(e.keys, key)
}

func (l *Ledger) forgetIDs(e *Event) {
	x := &l.ids
	for _, key := range e.keys {
		if x.sampled(key) {
			x.closed++
		} else if x.events[key] == e.Number {
			delete(x.events, key)
		}
	}
	if x.closed > keptIDs {
		x.zeros, x.closed = x.zeros+1, x.closed/2
		maps.DeleteFunc(x.events, func(key idKey, event int) bool { return !x.sampled(key) && l.open[event] == nil })
	}
}

// learnID takes note of an ID that an event's publish or one of its attempts had, since its dead letter may bear no more.
func (l *Ledger) learnID(e *Event, id string) {
	if id == "" || !l.Header.Sees.Dead {
		return
	}
	key := keyOf(id)
	if _, known := l.ids.events[key]; !known {
		l.ids.add(key, e)
		l.joinWaiting(key, e.Number)
	}
}

// compareID finds two events that reach one endpoint under one ID. The later one is at fault.
func (l *Ledger) compareID(d *Delivery, a *history.Attempt) {
	if a.ID == "" || a.Followed {
		return
	}
	key := keyOf(a.ID) + idKey(d.Endpoint) + 1
	switch holder, held := l.ids.events[key]; {
	case !held:
		l.ids.add(key, d.Event)
	case holder > d.Event.Number && l.open[holder] != nil && l.isFor(holder, d.Endpoint):
		l.open[holder].At(d.Endpoint).SharesIDWith = new(d.Event.Number)
		l.ids.add(key, d.Event)
	case holder != d.Event.Number:
		d.SharesIDWith = new(holder)
	}
}

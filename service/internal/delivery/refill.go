package delivery

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

const (
	refillAtOnce    = 2000 // deliveries in a round
	endpointsAtOnce = 100  // whose outboxes are read together
)

// run refills the queue from the outbox until ctx ends. Two lines of endpoints take turns:
// those that are working off their jobs, and at each tick all others that have a delivery due.
func (r *relay) run(ctx context.Context) {
	tick := time.NewTicker(policy.RefillEvery)
	defer tick.Stop()
	var hungry, others []store.EndpointID
	crowd := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
		case <-tick.C:
			due := r.withDeliveriesDue()
			if crowd = len(due) > policy.WideFanOut; len(others) == 0 {
				others = due
			}
		}
		if len(hungry) == 0 {
			hungry = r.takeHungry()
		}
		if !crowd {
			hungry, _ = r.round(ctx, hungry, refillAtOnce)
			others, _ = r.round(ctx, others, refillAtOnce)
			if len(hungry)+len(others) > 0 {
				r.rouse()
			}
		} else if r.pace.due(time.Now()) {
			room := min(r.pace.room(r.slots.use(), time.Now()), refillAtOnce) - r.sends.outstanding()
			var first, second int
			hungry, first = r.round(ctx, hungry, room/2)
			others, second = r.round(ctx, others, room-first)
			r.pace.released(first+second, time.Now())
		}
	}
}

func (r *relay) withDeliveriesDue() (due []store.EndpointID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.Store.Now()
	for id, a := range r.accounts {
		if a.waiting(now) && (r.load(a).Room() > 0 || !a.full) {
			due = append(due, id)
		}
	}
	return due
}

func (r *relay) takeHungry() []store.EndpointID {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer clear(r.hungry)
	return slices.Collect(maps.Keys(r.hungry))
}

// round queues up to so many deliveries from the head of a line, and returns the rest of the line.
// What a failure leaves in the outbox, the next survey finds.
func (r *relay) round(ctx context.Context, line []store.EndpointID, room int) (rest []store.EndpointID, queued int) {
	var keys []store.Key
	var err error
	for err == nil && len(line) > 0 && len(keys) < room {
		n := min(len(line), endpointsAtOnce, room-len(keys))
		keys, err = r.appendDue(ctx, keys, line[:n], (room-len(keys))/n)
		line = line[n:]
	}
	if now := r.Store.Now(); err == nil {
		err = r.Store.UpdateAll(keys, func(d *policy.Delivery, e *store.Endpoint) {
			if !r.abandoned(d, e, now) {
				d.Enqueue(now)
			}
		})
	}
	if err != nil && ctx.Err() == nil {
		r.storeFailed("move the outbox to the queue", err)
	}
	return line, len(keys)
}

// appendDue adds the deliveries that the endpoints have room for, after those already gathered, and up to so many each.
func (r *relay) appendDue(ctx context.Context, keys []store.Key, endpoints []store.EndpointID, each int) ([]store.Key, error) {
	queued, err := r.Store.Queued(ctx, endpoints)
	if err != nil {
		return nil, err
	}
	limits := r.allot(queued, len(keys), each)
	first, err := r.Store.First(ctx, policy.Outbox, limits)
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.Store.Now()
	for _, owed := range first {
		if limits[owed.Endpoint]--; limits[owed.Endpoint] > 0 && !owed.Due.After(now) {
			keys = append(keys, owed.Key)
		} else {
			r.account(owed.Endpoint).waitsAt(owed.Due)
		}
	}
	return keys, err
}

// allot takes the store's counts, and says how far to read in each outbox: one past its room, to learn whether more waits.
func (r *relay) allot(queued map[store.EndpointID]int, promised, each int) map[store.EndpointID]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	limits := make(map[store.EndpointID]int, len(queued))
	for id, n := range queued {
		a := r.account(id)
		// Cleared before the read, so that what is committed meanwhile is not forgotten.
		a.OutboxDue, a.rateLimit = time.Time{}, r.Store.Known(id).RateLimit
		r.setQueued(a, n)
		load := r.load(a)
		load.Total += promised
		room := min(load.Refill(a.failures), each)
		limits[id], a.full, promised = room+1, !load.Hungry(a.failures), promised+room
	}
	return limits
}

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
	refillAtOnce    = 2000 // deliveries for one line
	endpointsAtOnce = 100  // whose outboxes are read together
)

// run refills the queue from the outbox until ctx ends. Two lines of endpoints take turns:
// those that are working off their jobs, and at each tick all others that have a delivery due.
func (r *relay) run(ctx context.Context) {
	tick := time.NewTicker(policy.RefillEvery)
	defer tick.Stop()
	var low, others []store.EndpointID
	paced := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
		case <-tick.C:
			due := r.withDeliveriesDue()
			paced = len(due) > policy.WideFanOut
			if len(others) == 0 {
				others = due
			}
		}
		if len(low) == 0 {
			low = r.takeLow()
		}
		room := 2 * refillAtOnce // for both lines
		if paced {
			r.mu.Lock()
			room = min(r.Round(time.Now()), refillAtOnce)
			r.mu.Unlock()
			room -= r.sends.outstanding()
		}
		first := r.refill(ctx, &low, room/2)
		second := r.refill(ctx, &others, min(room-first, refillAtOnce))
		if paced {
			r.mu.Lock()
			r.RoundQueued(first+second, time.Now())
			r.mu.Unlock()
		} else if len(low)+len(others) > 0 {
			r.refillSoon()
		}
	}
}

func (r *relay) withDeliveriesDue() (due []store.EndpointID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.Store.Now()
	for id, l := range r.lanes {
		if l.Due(now) && (r.Room(l.Lane) > 0 || !l.full) {
			due = append(due, id)
		}
	}
	return due
}

func (r *relay) takeLow() []store.EndpointID {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer clear(r.low)
	return slices.Collect(maps.Keys(r.low))
}

// refill queues up to so many deliveries for the endpoints that it takes from the head of a line.
// What a failure leaves in the outbox, the next survey finds.
func (r *relay) refill(ctx context.Context, line *[]store.EndpointID, room int) (queued int) {
	var keys []store.Key
	var err error
	for err == nil && len(*line) > 0 && len(keys) < room {
		n := min(len(*line), endpointsAtOnce, room-len(keys))
		keys, err = r.appendDue(ctx, keys, (*line)[:n], (room-len(keys))/n)
		*line = (*line)[n:]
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
	return len(keys)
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
			r.lane(owed.Endpoint).Park(owed.Due)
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
		l := r.laneOf(r.endpoint(id))
		l.OutboxDue = time.Time{} // before the read, so that what is committed meanwhile is not forgotten
		r.SetQueued(l.Lane, n)
		room := min(r.Refill(l.Lane, promised), each)
		limits[id], l.full, promised = room+1, !r.RunsLow(l.Lane), promised+room
	}
	return limits
}

package delivery

import (
	"context"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

// refillAtOnce is how many deliveries are gathered before they are queued.
const refillAtOnce = 1000

// run refills the queue from the outbox until ctx ends.
func (r *relay) run(ctx context.Context) {
	tick := time.NewTicker(policy.RefillEvery)
	defer tick.Stop()
	for {
		var ready []store.EndpointID
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
			ready = r.choose(r.eager)
		case <-tick.C:
			ready = r.choose(func(a *account, now time.Time) bool {
				return a.waiting(now) && (r.load(a).Room() > 0 || !a.full)
			})
		}
		// What a failure leaves in the outbox, the next survey finds.
		if err := r.refill(ctx, ready); err != nil && ctx.Err() == nil {
			r.storeFailed("move the outbox to the queue", err)
		}
	}
}

func (r *relay) choose(wanted func(*account, time.Time) bool) (ready []store.EndpointID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for id, a := range r.accounts {
		if wanted(a, now) {
			ready = append(ready, id)
		}
	}
	return ready
}

func (r *relay) refill(ctx context.Context, endpoints []store.EndpointID) error {
	var keys []store.Key
	for i, id := range endpoints {
		due, err := r.due(ctx, id, len(keys))
		if err != nil {
			return err
		}
		if keys = append(keys, due...); len(keys) < refillAtOnce && i < len(endpoints)-1 {
			continue
		}
		now := time.Now()
		err = r.Store.UpdateAll(keys, func(d *policy.Delivery, e *store.Endpoint) {
			if !r.abandoned(d, e, now) {
				d.Enqueue(now)
			}
		})
		if err != nil {
			return err
		}
		keys = nil
	}
	return nil
}

// due returns what the endpoint has room for, after the jobs already promised to others.
func (r *relay) due(ctx context.Context, id store.EndpointID, promised int) ([]store.Key, error) {
	edit := func(change func(*account)) {
		r.mu.Lock()
		defer r.mu.Unlock()
		change(r.account(id))
	}
	// Cleared before the read, so that what is committed meanwhile is not forgotten.
	edit(func(a *account) { a.OutboxDue = time.Time{} })
	keys, left, err := r.Store.Due(ctx, id, time.Now(), func(queued int) (room int) {
		edit(func(a *account) {
			if e := r.Store.Known(id); e != nil {
				a.rateLimit = e.RateLimit
			}
			r.setQueued(a, queued)
			load := r.load(a)
			load.Total += promised
			room, a.full = load.Refill(a.failures), !load.Hungry(a.failures)
		})
		return room
	})
	edit(func(a *account) { a.waitsAt(left.OutboxDue) })
	return keys, err
}

// abandoned ends a delivery whose endpoint is closed, unless an attempt or the DLQ is about to.
func (s *Setup) abandoned(d *policy.Delivery, e *store.Endpoint, now time.Time) bool {
	if e.Closed == policy.NoReason || d.LeaseEnd.After(now) || (d.Place == policy.Queue && s.Retry.Spent(d)) {
		return false
	}
	d.Abandon(e.Closed, now)
	return true
}

// survey replaces the counts with the store's, and ends what closed endpoints are owed.
func (r *relay) survey(ctx context.Context) error {
	backlogs, err := r.Store.Survey(ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	oldest := now
	r.mu.Lock()
	for id, a := range r.accounts {
		if r.setQueued(a, 0); a.OutboxDue.IsZero() && backlogs[id] == (store.Backlog{}) {
			delete(r.accounts, id)
		}
	}
	for id, backlog := range backlogs {
		a := r.account(id)
		r.setQueued(a, backlog.Queued)
		if a.waitsAt(backlog.OutboxDue); a.waiting(oldest) {
			oldest = a.OutboxDue
		}
	}
	r.Metrics.queued.Set(float64(r.total))
	r.mu.Unlock()
	r.Metrics.outboxAge.Set(now.Sub(oldest).Seconds())

	for id := range backlogs {
		if e := r.Store.Known(id); e == nil || e.Closed == policy.NoReason {
			continue
		}
		for _, place := range []policy.Place{policy.Queue, policy.Outbox} {
			keys, err := r.Store.Owed(ctx, id, place, sweepAtOnce)
			if err == nil {
				err = r.Store.UpdateAll(keys, func(d *policy.Delivery, e *store.Endpoint) { r.abandoned(d, e, now) })
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

package delivery

import (
	"context"
	"slices"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

// survey replaces the counts with the store's, and ends what closed endpoints are owed.
func (r *relay) survey(ctx context.Context) error {
	backlogs, err := r.Store.Survey(ctx)
	if err != nil {
		return err
	}
	r.recount(backlogs)
	var closed []store.EndpointID
	for id := range backlogs {
		if r.Store.Known(id).Closed != policy.NoReason {
			closed = append(closed, id)
		}
	}
	for some := range slices.Chunk(closed, endpointsAtOnce) {
		if err := r.abandon(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

func (r *relay) recount(backlogs map[store.EndpointID]store.Backlog) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.Store.Now()
	oldest := now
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
	r.Metrics.outboxAge.Set(now.Sub(oldest).Seconds())
}

// owes reports whether the endpoint had anything coming at the last survey, or has since.
func (r *relay) owes(id store.EndpointID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.accounts[id] != nil
}

func (r *relay) abandon(ctx context.Context, closed []store.EndpointID) error {
	limits := map[store.EndpointID]int{}
	for _, id := range closed {
		limits[id] = sweepAtOnce / len(closed)
	}
	var keys []store.Key
	for _, place := range []policy.Place{policy.Queue, policy.Outbox} {
		first, err := r.Store.First(ctx, place, limits)
		if err != nil {
			return err
		}
		for _, owed := range first {
			keys = append(keys, owed.Key)
		}
	}
	now := r.Store.Now()
	return r.Store.UpdateAll(keys, func(d *policy.Delivery, e *store.Endpoint) { r.abandoned(d, e, now) })
}

// abandoned ends a delivery whose endpoint is closed, unless an attempt or the DLQ is about to.
func (s *Setup) abandoned(d *policy.Delivery, e *store.Endpoint, now time.Time) bool {
	if e.Closed == policy.NoReason || d.LeaseEnd.After(now) || (d.Place == policy.Queue && s.Retry.Spent(d)) {
		return false
	}
	d.Abandon(e.Closed, now)
	return true
}

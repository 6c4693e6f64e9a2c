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
	queued, oldest := r.recount(backlogs, r.Store.Now())
	r.Metrics.queued.Set(float64(queued))
	r.Metrics.outboxAge.Set(oldest.Seconds())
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

// recount also drops the lanes that are idle. It returns the jobs in the queue, and how long the outbox's oldest has been due.
func (s *scheduler) recount(backlogs map[store.EndpointID]store.Backlog, now time.Time) (queued int, oldest time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, backlog := range backlogs {
		s.lane(id).Park(backlog.OutboxDue)
		queued += backlog.Queued
	}
	for id, l := range s.lanes {
		s.SetQueued(l.Lane, backlogs[id].Queued)
		if l.Idle(time.Now()) {
			delete(s.lanes, id)
		} else if _, owed := backlogs[id]; owed && l.Due(now) {
			oldest = max(oldest, now.Sub(l.OutboxDue))
		}
	}
	return queued, oldest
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

package delivery

import (
	"context"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

// leastSends may be under way however slow the queue is, so that some can overtake one that hangs.
const leastSends = 4

// relay moves deliveries from the outbox to the queue, within the admission
// bounds. Its counts follow this replica's commits, and are read again from the
// store each pulse and before each refill, which is how replicas share the bounds.
type relay struct {
	*Setup
	*scheduler
	sends *batcher[message]
	low   map[store.EndpointID]bool // whose refill should not wait for the tick; under the scheduler's lock
}

func newRelay(s *Setup, scheduler *scheduler) *relay {
	send := func(ctx context.Context, batch []message) []error {
		outgoing := make([]queue.Outgoing, len(batch))
		for i, m := range batch {
			outgoing[i] = m.outgoing()
		}
		return s.Jobs.Send(ctx, outgoing)
	}
	sends := newBatcher(s, "send jobs", leastSends, send, func(_ message, err error) bool { return err != nil })
	return &relay{s, scheduler, sends, map[store.EndpointID]bool{}}
}

// Admit implements store.Relay.
func (r *relay) Admit(e *store.Endpoint, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.laneOf(e).Lane
	if !r.Admits(l, now) {
		return false
	}
	r.AddQueued(l, 1)
	return true
}

// Moved implements store.Relay.
func (r *relay) Moved(moves []store.Move) {
	var jobs []message
	now := r.Store.Now()
	r.mu.Lock()
	for _, m := range moves {
		l := r.lane(m.Key.Endpoint)
		switch was, is := m.From.Place == policy.Queue, m.To.Place == policy.Queue; {
		case was && !is:
			r.AddQueued(l.Lane, -1)
		case is && !was && !m.New:
			r.AddQueued(l.Lane, 1)
		}
		if m.To.Place == policy.Outbox {
			l.Park(m.To.Due)
		} else if m.To.Current(m.From.Generation + 1) {
			jobs = append(jobs, message{ticket{m.Key, m.To.Generation}, m.To.Due})
		}
		// An endpoint that has just filled its window is counted again, since other replicas may have emptied it.
		if !m.Wide && l.Due(now) && (r.RunsLow(l.Lane) || (r.Room(l.Lane) == 0 && !l.full)) {
			r.low[m.Key.Endpoint] = true
			r.refillSoon()
		}
	}
	r.mu.Unlock()
	r.sends.add(jobs...)
	for _, m := range moves {
		r.report(m)
	}
}

func (r *relay) report(m store.Move) {
	switch m.To.Status {
	case m.From.Status:
	case policy.Delivered:
		r.Metrics.delivered.Inc()
	case policy.Dead:
		r.Metrics.dead.WithLabelValues(m.To.Reason.String()).Inc()
		r.Log.Info().Stringer("eventId", m.Key.Event).Stringer("endpointId", m.Key.Endpoint).
			Stringer("reason", m.To.Reason).Int("attempts", m.To.Attempts).Msg("delivery is dead")
	}
}

// flush sends what is still unsent, or else returns it to the outbox.
func (r *relay) flush(ctx context.Context) {
	var recalls []*store.Change
	for _, m := range r.sends.flush(ctx) {
		recalls = append(recalls, &store.Change{Key: m.key, Apply: func(d *policy.Delivery, _ *store.Endpoint) { d.Recall(m.generation) }})
	}
	if err := r.Store.Update(recalls...); err != nil {
		r.storeFailed("return unsent jobs to the outbox", err)
	}
}

package delivery

import (
	"context"
	"sync"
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
	slots *slots
	sends *batcher[message]
	wake  chan struct{}
	pace  pace

	mu       sync.Mutex
	total    int
	accounts map[store.EndpointID]*account
	hungry   map[store.EndpointID]bool // whose refill should not wait for the tick
}

// account is what the relay knows of one endpoint.
type account struct {
	store.Backlog
	rateLimit float64
	failures  int  // attempts in a row
	full      bool // the last count from the store left little room
}

func newRelay(s *Setup, slots *slots) *relay {
	send := func(ctx context.Context, batch []message) []error {
		outgoing := make([]queue.Outgoing, len(batch))
		for i, m := range batch {
			outgoing[i] = m.outgoing()
		}
		return s.Jobs.Send(ctx, outgoing)
	}
	return &relay{
		Setup:    s,
		slots:    slots,
		pace:     pace{lease: s.Retry.Lease},
		sends:    newBatcher(s, "send jobs", leastSends, send, func(_ message, err error) bool { return err != nil }),
		wake:     make(chan struct{}, 1),
		accounts: map[store.EndpointID]*account{},
		hungry:   map[store.EndpointID]bool{},
	}
}

func (r *relay) account(id store.EndpointID) *account {
	a := r.accounts[id]
	if a == nil {
		a = &account{}
		r.accounts[id] = a
	}
	return a
}

func (r *relay) load(a *account) policy.Load {
	return policy.Load{Endpoint: a.Queued, Total: r.total, RateLimit: a.rateLimit}
}

func (r *relay) setQueued(a *account, n int) {
	n = max(n, 0) // another replica may have queued what this one finishes
	r.total += n - a.Queued
	a.Queued = n
}

func (a *account) waitsAt(due time.Time) {
	if !due.IsZero() && (a.OutboxDue.IsZero() || due.Before(a.OutboxDue)) {
		a.OutboxDue = due
	}
}

func (a *account) waiting(now time.Time) bool {
	return !a.OutboxDue.IsZero() && !a.OutboxDue.After(now)
}

// Admit implements store.Relay. A new delivery does not overtake those that are waiting.
func (r *relay) Admit(e *store.Endpoint, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.account(e.ID)
	a.rateLimit = e.RateLimit
	if a.waiting(now) || r.load(a).Room() == 0 {
		return false
	}
	r.setQueued(a, a.Queued+1)
	return true
}

// Moved implements store.Relay.
func (r *relay) Moved(moves []store.Move) {
	var jobs []message
	now := r.Store.Now()
	r.mu.Lock()
	for _, m := range moves {
		a := r.account(m.Key.Endpoint)
		switch was, is := m.From.Place == policy.Queue, m.To.Place == policy.Queue; {
		case was && !is:
			r.setQueued(a, a.Queued-1)
		case is && !was && !m.New:
			r.setQueued(a, a.Queued+1)
		}
		if m.To.Place == policy.Outbox {
			a.waitsAt(m.To.Due)
		} else if m.To.Current(m.From.Generation + 1) {
			jobs = append(jobs, message{ticket{m.Key, m.To.Generation}, m.To.Due})
		}
		if !m.Wide && r.eager(a, now) {
			r.hungry[m.Key.Endpoint] = true
			r.rouse()
		}
	}
	r.mu.Unlock()
	r.sends.add(jobs...)
	for _, m := range moves {
		r.report(m)
	}
}

func (r *relay) rouse() {
	select {
	case r.wake <- struct{}{}:
	default:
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

// attempted notes an outcome, and reports whether the queue is too crowded for a retry to wait in.
func (r *relay) attempted(e *store.Endpoint, outcome policy.Outcome) (crowded bool) {
	if r.pace.attemptEnded() {
		r.rouse()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.account(e.ID)
	if a.failures++; outcome != policy.Failure {
		a.failures = 0
	}
	return r.load(a).Crowded()
}

// eager reports whether a refill should not wait for the tick. An endpoint that
// has just filled its share is counted again, since other replicas may have emptied it.
func (r *relay) eager(a *account, now time.Time) bool {
	load := r.load(a)
	return a.waiting(now) && (load.Hungry(a.failures) || (load.Room() == 0 && !a.full))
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

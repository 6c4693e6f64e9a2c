package delivery

import (
	"context"
	"sync"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

// sweepAtOnce bounds how many deliveries one pulse recovers or abandons.
const sweepAtOnce = 10_000

// Pipeline is the relay, the worker and their chores.
type Pipeline struct {
	*worker
	relay       *relay
	deadLetters *poller
}

// New attaches a pipeline to the store. Events are relayed to the queue from then on.
func New(setup Setup) *Pipeline {
	s := &setup
	w := &worker{Setup: s, scheduler: newScheduler(s), acks: newAcks(s, s.Jobs), engine: newEngine(s)}
	w.leases = &leases{Setup: s, acks: w.acks, held: map[*job]struct{}{}}
	w.poller = &poller{Setup: s, queue: s.Jobs, acks: w.acks, awaitRoom: w.scheduler.awaitFree, handle: w.receive}
	p := &Pipeline{worker: w, relay: newRelay(s, w.scheduler)}
	p.deadLetters = &poller{
		Setup: s, queue: s.DeadLetters, acks: newAcks(s, s.DeadLetters),
		awaitRoom: func(context.Context) bool { return false }, handle: p.reconcile,
	}
	s.Store.Attach(p.relay)
	return p
}

// Run delivers until ctx ends. It then finishes the attempts under way, stores and
// acknowledges them, and releases the other jobs that it holds. It waits for nothing past cutOff.
func (p *Pipeline) Run(ctx, cutOff context.Context) {
	p.working, p.finishing = ctx, cutOff
	renewing, stopRenewing := context.WithCancel(cutOff)
	defer stopRenewing()

	var sources, renewals sync.WaitGroup
	sources.Go(func() { p.relay.run(ctx) })
	sources.Go(func() { p.poller.run(ctx, cutOff) })
	sources.Go(func() { p.deadLetters.run(ctx, cutOff) })
	sources.Go(func() { every(ctx, p.pulse(), func() { p.tidy(ctx) }) })
	sources.Go(func() { every(ctx, p.pulse(), p.leases.markWaiting) })
	renewals.Go(func() { every(renewing, p.pulse()/2, p.leases.renewMessages) })
	renewals.Go(func() { every(renewing, p.pulse(), p.leases.renewClaims) })

	sources.Wait()
	p.jobs.Wait()
	stopRenewing()
	renewals.Wait()

	flushing, cancel := context.WithTimeout(cutOff, p.Retry.Lease)
	defer cancel()
	p.acks.flush(flushing)
	p.deadLetters.acks.flush(flushing)
	p.relay.flush(flushing)
	p.engine.client.closeAll()
}

// QueueFailing reports whether the latest calls to either queue failed.
func (p *Pipeline) QueueFailing() bool { return p.jobsFailing() || p.deadLetters.failing.Load() }

func (p *Pipeline) jobsFailing() bool { return p.poller.failing.Load() || p.relay.sends.failing.Load() }

// reconcile marks dead letters in the store, and only then deletes them.
func (p *Pipeline) reconcile(messages []queue.Message) {
	var changes []*store.Change
	now := p.Store.Now()
	for _, m := range messages {
		if t, ok := p.readTicket(m); ok {
			changes = append(changes, &store.Change{Key: t.key, Apply: func(d *policy.Delivery, _ *store.Endpoint) {
				if d.Current(t.generation) && p.Retry.Spent(d) {
					p.deadLetters.arrivals.Arrived(now.Sub(d.Due)) // since the job was handed back
				}
				p.Retry.Reconcile(d, t.generation, now)
			}})
		}
	}
	if p.persist(p.working, "reconcile dead letters", func() error { return p.Store.Update(changes...) }) {
		for _, m := range messages {
			p.deadLetters.acks.delete(m.Receipt)
		}
	}
}

func (p *Pipeline) tidy(ctx context.Context) {
	p.engine.client.close((*connection).expired)
	if err := p.Store.CatchUp(); err != nil {
		p.storeFailed("catch up with the other replicas", err)
	}
	if err := p.sweep(ctx); err != nil && ctx.Err() == nil {
		p.storeFailed("sweep for lost jobs", err)
	}
	if err := p.relay.survey(ctx); err != nil && ctx.Err() == nil {
		p.storeFailed("survey the outbox", err)
	}
}

// sweep returns to the outbox the deliveries whose jobs should have arrived by
// now. A mistake costs one message, since the new job makes the old one inert.
func (p *Pipeline) sweep(ctx context.Context) error {
	if p.jobsFailing() {
		return nil
	}
	// A job that is still on its way to the queue is late too.
	lost := p.poller.arrivals.LostBefore(p.Retry.Lease).Add(-2 * p.relay.sends.delay())
	held, deadLettersLost := p.leases.tickets(), p.deadLetters.arrivals.LostBefore(p.Retry.Lease)
	late, err := p.Store.Overdue(ctx, lost, sweepAtOnce, func(d store.Delivery) bool {
		return held[ticket{d.Key, d.Generation}] || (p.Retry.Spent(&d.Delivery) && d.Due.After(deadLettersLost))
	})
	if err != nil || len(late) == 0 {
		return err
	}
	recalls := make([]*store.Change, len(late))
	for i, seen := range late {
		recalls[i] = &store.Change{Key: seen.Key, Apply: func(d *policy.Delivery, _ *store.Endpoint) {
			if d.NotBefore().Before(lost) {
				p.Retry.Recover(d, seen.Generation, p.Store.Now())
			}
		}}
	}
	p.Metrics.swept.Add(float64(len(late)))
	p.Log.Warn().Int("jobs", len(late)).Msg("queueing overdue jobs again")
	return p.Store.Update(recalls...)
}

package delivery

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

// job is one receive of a delivery's message, from the poll to its acknowledgement.
type job struct {
	policy.Job
	key     store.Key
	receipt queue.Receipt
	lease
}

// worker follows jobs. While the store is away it holds them, and goes on when it is back.
type worker struct {
	*Setup
	poller    *poller
	scheduler *scheduler
	leases    *leases
	acks      *acks
	engine    *engine

	// Once working ends no attempt starts; once finishing ends no result is waited for.
	working, finishing context.Context
	jobs               sync.WaitGroup
}

// follow is the whole life of a job. There is no loop: after a failure the
// message is hidden for the backoff, and the queue brings it back.
func (w *worker) follow(j *job) {
	lane, step := w.awaitSlot(j)
	if lane == nil {
		w.settle(j, step)
		return
	}
	request, step := w.claim(j)
	if step.Action != policy.Attempt {
		w.scheduler.releaseUnused(j.key.Endpoint)
		w.settle(j, step)
		return
	}
	answer, made := w.engine.attempt(w.working, request, lane)
	if !made {
		w.scheduler.releaseUnused(j.key.Endpoint)
		w.settle(j, w.giveBack(j))
		return
	}
	w.settle(j, w.record(j, request.endpoint, answer))
}

func (w *worker) receive(messages []queue.Message) {
	now := w.Store.Now()
	for _, m := range messages {
		t, ok := w.readTicket(m)
		if !ok {
			w.acks.delete(m.Receipt)
			continue
		}
		if m.Receives == 1 {
			w.poller.arrivals.Arrived(now.Sub(queuedAt(m, t)))
		}
		j := &job{key: t.key, receipt: m.Receipt}
		j.Job = policy.Job{Generation: t.generation, Receives: m.Receives, Received: now, Claim: rand.Int64() | 1}
		w.leases.hold(j)
		w.jobs.Go(func() { w.follow(j) })
	}
}

// awaitSlot returns the lane in which the job got a slot, or else what to do with it.
func (w *worker) awaitSlot(j *job) (*lane, policy.Step) {
	if w.working.Err() != nil {
		return nil, w.giveBack(j)
	}
	// The endpoint may be newer than this replica's copy of them, and have a rate limit.
	known := w.Store.Known(j.key.Endpoint).Closed != policy.Deleted
	if known {
		if lane := w.scheduler.tryAcquire(j.key.Endpoint); lane != nil {
			return lane, policy.Step{}
		}
	}
	// A job that has been here before may only be on its way to the DLQ, and needs no slot for that.
	if j.Receives > 1 || !known {
		if _, step := w.examine(j, "look at a job", w.Retry.Screen); step.Action != policy.Attempt {
			return nil, step
		}
	}
	if lane := w.scheduler.acquire(w.working, j.key.Endpoint); lane != nil {
		return lane, policy.Step{}
	}
	return nil, w.giveBack(j)
}

// claim takes the delivery's lease in the store, so that no other job attempts it meanwhile.
func (w *worker) claim(j *job) (request, policy.Step) {
	r, step := w.examine(j, "claim a delivery", w.Retry.Begin)
	j.claimed.Store(step.Action == policy.Attempt)
	return r, step
}

// examine applies Screen or Begin to the job's delivery, and gives the request that it calls for.
func (w *worker) examine(j *job, doing string, rule func(*policy.Delivery, policy.Job, policy.Reason, time.Time) policy.Step) (request, policy.Step) {
	var r request
	change := &store.Change{Key: j.key, WantContent: true}
	step := w.decide(w.working, doing, change, func(d *policy.Delivery, e *store.Endpoint) policy.Step {
		if j.Receives > 1 && d.Current(j.Generation) {
			w.poller.arrivals.Arrived(j.Received.Sub(d.NotBefore()))
		}
		r = request{j.key.Event, e, change.Content.Payload}
		return rule(d, j.Job, e.Refuses(change.Content.Type), w.Store.Now())
	})
	return r, step
}

// record frees the slot and stores the result, before the message may be touched.
func (w *worker) record(j *job, e *store.Endpoint, a answer) policy.Step {
	outcome := policy.Classify(a.Status)
	crowded := w.scheduler.release(j.key.Endpoint, policy.Ending{Outcome: outcome, Took: a.Duration, TimedOut: a.timedOut})
	w.Metrics.attempts[outcome].Inc()
	w.Metrics.duration.Observe(a.Duration.Seconds())
	if policy.Disables(a.Status) {
		w.disable(e)
	}
	result := policy.Result{Status: a.Status, RetryAfter: a.retryAfter, Ended: w.Store.Now(), Jitter: rand.Float64(), Crowded: crowded}
	change := &store.Change{Key: j.key, Attempt: &a.Attempt}
	return w.decide(w.finishing, "record an attempt", change, func(d *policy.Delivery, _ *store.Endpoint) policy.Step {
		return w.Retry.Record(d, j.Job, result)
	})
}

// giveBack releases a job through the outbox, which costs it none of its receives.
func (w *worker) giveBack(j *job) policy.Step {
	return w.decide(w.working, "release a job", &store.Change{Key: j.key}, func(d *policy.Delivery, _ *store.Endpoint) policy.Step {
		if d.Claim == j.Claim {
			d.Claim, d.LeaseEnd = 0, time.Time{}
		}
		d.Recall(j.Generation)
		return policy.Step{Action: policy.Delete}
	})
}

// decide applies a decision to a stored delivery. A job whose delivery does not
// exist is deleted. One whose decision could not be stored is left to its lease.
func (w *worker) decide(ctx context.Context, doing string, change *store.Change, decision func(*policy.Delivery, *store.Endpoint) policy.Step) policy.Step {
	var step policy.Step
	change.Apply = func(d *policy.Delivery, e *store.Endpoint) { step = decision(d, e) }
	stored := w.persist(ctx, doing, func() error {
		step = policy.Step{Action: policy.Delete}
		return w.Store.Update(change)
	})
	if !stored {
		return policy.Step{Action: policy.Hide, Until: w.Store.Now().Add(w.Retry.Lease)}
	}
	return step
}

func (w *worker) settle(j *job, step policy.Step) {
	if step.Action == policy.Hide {
		// The queue counts whole seconds, which would undo the jitter. The rest passes here.
		sleep(w.working, step.Until.Sub(w.Store.Now())%time.Second)
	}
	w.leases.drop(j)
	if step.Action == policy.Delete {
		w.acks.delete(j.receipt)
		return
	}
	w.leases.awaitRenewal(w.finishing, j) // which would otherwise overwrite the backoff
	w.acks.hide(j.receipt, max(step.Until.Sub(w.Store.Now()), 0), nil)
}

// disable switches off an endpoint that said it is gone, unless it has been given another URL since.
func (w *worker) disable(gone *store.Endpoint) {
	w.persist(w.finishing, "disable an endpoint", func() error {
		if w.Store.Known(gone.ID).Closed != policy.NoReason {
			return nil
		}
		_, err := w.Store.UpdateEndpoint(gone.ID, func(e *store.Endpoint) {
			if e.URL == gone.URL && e.Closed == policy.NoReason {
				e.Closed = policy.Disabled
				w.Log.Warn().Stringer("endpointId", e.ID).Msg("disabling an endpoint that answered 410")
			}
		})
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return err
	})
}

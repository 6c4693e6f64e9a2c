package forecast

import (
	"time"

	"github.com/hookforge/hookforge/receiver"
	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

// job is a delivery's message, and its latest receive.
type job struct {
	delivery
	endpoint *endpoint
	state    policy.Delivery

	receive  policy.Job
	handle   queue.Handle
	started  time.Duration
	exchange exchange
}

// poll receives jobs while the sender has the time for them. It need not have the slots:
// each one that comes free lets the service fetch whole batches, so jobs wait in their lanes.
func (w *world) poll() {
	for w.show(); w.inFlight < float64(w.sender.inFlight); w.show() {
		if at := w.speed.opens(w.now); at > w.now {
			if w.pollAt <= w.now {
				w.pollAt = at
				w.timers.push(at, timer{})
			}
			return
		}
		// A worker renews its lease for as long as it holds a job.
		message, ok := w.jobs.Receive(w.now, never)
		if ok {
			w.receive(message)
		}
		if reconciled := w.reconcile(); !ok && !reconciled {
			return
		}
	}
}

// show follows the messages that have become visible again. The queue does that by itself, but knows no weights.
func (w *world) show() {
	for w.hidden.next() <= w.now {
		_, weight := w.hidden.pop()
		w.inFlight -= weight
	}
}

func (w *world) receive(message queue.Received[*job]) {
	j, e, now := message.Value, message.Value.endpoint, clock(w.now)
	j.handle = message.Handle
	j.receive = policy.Job{Generation: j.state.Generation, Receives: message.Receives, Received: now, Claim: 1}
	w.inFlight += e.weight
	w.meters.mostInFlight = max(w.meters.mostInFlight, w.inFlight)
	w.meters.receives.add(w.now, e.weight)

	if step := w.sender.retry.Screen(&j.state, j.receive, e.closed, now); step.Action != policy.Attempt {
		w.settle(j, step)
		return
	}
	w.speed.charge(w.now, e.weight)
	w.scheduler.Wait(e.lane, j)
	w.serve()
}

// serve hands out the slots that are open. No endpoint has a rate limit here, so no job comes with a pause.
func (w *world) serve() {
	for j := range w.scheduler.Turns(clock(w.now)) {
		w.beginAttempt(j)
	}
}

// beginAttempt takes a job that has been given a slot.
func (w *world) beginAttempt(j *job) {
	e := j.endpoint
	if step := w.sender.retry.Begin(&j.state, j.receive, e.closed, clock(w.now)); step.Action != policy.Attempt {
		w.scheduler.Cancel(e.lane, clock(w.now))
		w.settle(j, step)
		return
	}
	w.meters.attempts.add(w.now, e.weight)
	answer := w.decider.Decide(w.now, receiver.Arrival{Event: int(j.event), Endpoint: e.number, Attempt: int(j.arrivals) + 1, Open: e.open + 1})
	j.started, j.exchange = w.now, w.sender.meet(answer)
	if !receiver.TraitsOf(answer.Fault).Shuts {
		j.arrivals++
		e.open++
		e.noteArrival(w.now)
	}
	w.timers.push(w.now+j.exchange.Delay, timer{job: j})
}

func (w *world) endAttempt(j *job) {
	e := j.endpoint
	if !receiver.TraitsOf(j.exchange.Fault).Shuts {
		e.open--
		w.recorder.attempt(e, j.delivery, j.started, j.exchange)
	}
	result := w.sender.result(j.exchange, w.jitter.Float64())
	if policy.Disables(result.Status) {
		e.closed = policy.Disabled
	}
	result.Ended, result.Crowded = clock(w.now), w.scheduler.Crowded(e.lane)

	w.scheduler.End(e.lane, policy.Ending{Outcome: policy.Classify(result.Status), Took: j.exchange.Delay, TimedOut: j.exchange.timedOut}, result.Ended)
	w.meters.renew(w.now, j.started-j.receive.Received.Sub(epoch), j.exchange.Delay, e.weight)
	if !j.exchange.timedOut {
		w.meters.answered += e.weight
		w.meters.answerSeconds += e.weight * j.exchange.Delay.Seconds()
	}
	w.settle(j, w.sender.retry.Record(&j.state, j.receive, result))
	w.serve()
}

// settle deletes a job's message, or leaves it to the queue.
func (w *world) settle(j *job, step policy.Step) {
	if step.Action != policy.Delete {
		wait := max(step.Until.Sub(clock(w.now)), 0) + w.transit()
		if w.jobs.ChangeVisibility(w.now, j.handle, wait) == nil {
			w.meters.hides.add(w.now, j.endpoint.weight)
			w.hidden.push(w.now+wait, j.endpoint.weight)
			return
		}
		j.state.Recall(j.receive.Generation) // it was held for longer than SQS allows
	}
	w.jobs.Delete(j.handle)
	w.meters.deletes.add(w.now, j.endpoint.weight)
	w.inFlight -= j.endpoint.weight
	w.dequeue(j)
}

// transit is how long a call takes to show in the queue. It varies, or retries
// would stay in perfect step with an endpoint's rate limit, as real ones do not.
func (w *world) transit() time.Duration {
	return time.Duration((0.5 + w.jitter.Float64()) * float64(w.SQSLatency))
}

// reconcile empties the DLQ, and reports whether it held anything.
func (w *world) reconcile() (found bool) {
	for {
		letter, ok := w.deadLetters.Receive(w.now, never)
		if !ok {
			return found
		}
		j := letter.Value
		w.deadLetters.Delete(letter.Handle)
		w.meters.deadLetters.add(w.now, j.endpoint.weight)
		w.recorder.deadLetter(j.endpoint, j.delivery, w.now)
		w.sender.retry.Reconcile(&j.state, j.state.Generation, clock(w.now))
		w.dequeue(j)
		found = true
	}
}

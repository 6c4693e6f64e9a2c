package forecast

import (
	"github.com/hookforge/hookforge/service/policy"
)

// delivery is all that waits in an outbox, which may hold millions.
type delivery struct {
	event    int32 // in the scenario
	record   int32 // its event's number in the history, or unrecorded
	attempts int16 // that the sender made
	arrivals int16 // those of them that reached the receiver
}

const unrecorded = -1

// admit takes a new delivery.
func (w *world) admit(e *endpoint, d delivery) {
	w.owed++
	e.tally(d, pending, 1)
	if w.scheduler.Admits(e.lane, clock(w.now)) {
		w.enqueue(e, d)
		return
	}
	e.outbox.push(w.now, d)
	w.planRefill(e)
}

func (w *world) enqueue(e *endpoint, d delivery) {
	state := policy.Delivery{Place: policy.Outbox, Attempts: int(d.attempts), Due: clock(w.now)}
	if e.closed != policy.NoReason {
		state.Abandon(e.closed, state.Due)
		w.finish(e, d, &state)
		return
	}
	state.Enqueue(state.Due)
	w.scheduler.AddQueued(e.lane, 1)
	w.meters.sends.add(w.now, e.weight)
	transit := w.transit()
	w.jobs.Send(w.now, &job{delivery: d, endpoint: e, state: state}, transit)
	w.timers.push(w.now+transit, timer{})
}

// dequeue follows a job's end: its delivery is final, or back in the outbox.
func (w *world) dequeue(j *job) {
	e := j.endpoint
	w.scheduler.AddQueued(e.lane, -1)
	if j.state.Final() {
		w.finish(e, j.delivery, &j.state)
	} else {
		j.attempts = int16(j.state.Attempts)
		e.outbox.push(j.state.Due.Sub(epoch), j.delivery)
	}
	if e.outbox.next() <= w.now && w.scheduler.RunsLow(e.lane) {
		w.refill(e)
	} else {
		w.planRefill(e)
	}
}

func (w *world) finish(e *endpoint, d delivery, state *policy.Delivery) {
	w.owed--
	e.tally(d, pending, -1)
	switch state.Reason {
	case policy.NoReason:
	case policy.Rejected:
		e.tally(d, rejected, 1)
	case policy.Disabled:
		e.tally(d, rejected, 1)
		w.recorder.disabled(e, d, w.now)
	default:
		e.tally(d, exhausted, 1)
	}
}

func (w *world) refill(e *endpoint) {
	left := w.scheduler.Refill(e.lane, 0) - e.overdrawn
	// The room is read again for each job, since each stands for jobs of other endpoints too.
	for ; left > 0 && e.outbox.next() <= w.now && w.scheduler.Room(e.lane) > 0; left -= e.thinning {
		_, d := e.outbox.pop()
		w.enqueue(e, d)
	}
	e.overdrawn = max(-left, 0)
	w.planRefill(e)
}

// planRefill follows a change in the outbox. It sets a timer for the first of the relay's ticks that could find something to do.
func (w *world) planRefill(e *endpoint) {
	due := e.outbox.next()
	e.lane.OutboxDue = clock(due)
	if due == never {
		return
	}
	if tick := (max(due, w.now) + policy.RefillEvery).Truncate(policy.RefillEvery); tick < e.refillAt {
		e.refillAt = tick
		w.timers.push(tick, timer{endpoint: e})
	}
}

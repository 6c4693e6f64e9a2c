package loadgen

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// DefaultWorkers is the most publishes under way at once, unless Config says otherwise.
const DefaultWorkers = 512

// Config is one load. It needs an API or else a Publisher, and only the last two fields are optional.
type Config struct {
	Schedule  *Schedule
	Payloads  *Payloads
	Layout    *Layout
	Clock     *Clock // Run starts it, unless it is running
	API       API
	Publisher Publisher
	Sink      Sink // gets one Publish for each event sent

	// Workers is the most publishes under way at once. They are started only as needed.
	Workers int
	// Abort, once closed, stops the load and cancels the publishes under way.
	Abort <-chan struct{}
}

// Run sends a schedule's events in order, each as soon as it is due, and
// returns how many it sent once the schedule has ended and all are answered.
// When ctx ends it sends no more, but lets publishes under way finish, since
// cancelling one would leave its outcome unknown.
func Run(ctx context.Context, c Config) (sent int) {
	scheduling, stop := context.WithCancel(ctx)
	defer stop()
	publishing, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	go func() {
		select {
		case <-c.Abort:
			stop()
			abort()
		case <-publishing.Done():
		}
	}()

	workers := min(cmp.Or(max(c.Workers, 0), DefaultWorkers), c.Schedule.Count())
	pacer := newPacer(scheduling.Done(), c.Schedule, c.Clock, workers)
	defer pacer.nudge.close()
	a := newAttack(publishing, c.API, c.Publisher)
	if c.Clock.Now() == 0 {
		c.Clock.Start()
	}
	next := func() *hit {
		h := &hit{due: <-pacer.due, payload: buffers.Get().(*[]byte)}
		*h.payload = c.Payloads.Append((*h.payload)[:0], h.due.event)
		h.event = Event{Number: h.due.event, Topic: c.Layout.Route(h.due.event).Index, Payload: *h.payload}
		pacer.lastSent.Store(int64(c.Clock.Now()))
		return h
	}
	for h, result := range a.run(pacer, workers, next) {
		// Vegeta reads its clock before it asks for a target, so a worker that was held up may get a later event.
		began, answered := max(c.Clock.At(result.Timestamp), h.due.scheduled), c.Clock.At(result.End())
		// The worker counts as free from its answer, so that a slow sink is not blamed on the sender.
		pacer.freed <- answered
		buffers.Put(h.payload)
		c.Sink(Record{Publish: &Publish{
			Event: h.event.Number, Scheduled: h.due.scheduled, Sent: began, Answered: answered,
			Outcome: h.answer.Outcome, Status: h.answer.Status, ID: h.answer.ID, Error: h.answer.Error,
			Queued: h.due.queued(began),
		}})
		sent++
	}
	return sent
}

// Offer sends one event at once, in the way that Run would.
func Offer(ctx context.Context, api API, publisher Publisher, e Event) (answer Answer) {
	for h := range newAttack(ctx, api, publisher).run(once{}, 1, func() *hit { return &hit{event: e} }) {
		answer = h.answer
	}
	return answer
}

type once struct{}

func (once) Pace(_ time.Duration, hits uint64) (wait time.Duration, stop bool) { return 0, hits > 0 }
func (once) Rate(time.Duration) float64                                        { return 0 }

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// dueEvent is what the pacer hands to a worker.
type dueEvent struct {
	event     int
	scheduled time.Duration
	held      time.Duration // how much of its lateness is the sender's doing
}

// queued reports whether the sender caused most of the event's lateness.
func (d dueEvent) queued(sent time.Duration) bool { return d.held > 0 && 2*d.held >= sent-d.scheduled }

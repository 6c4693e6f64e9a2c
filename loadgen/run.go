package loadgen

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// DefaultWorkers is the most publishes under way at once, unless Config says otherwise.
const DefaultWorkers = 512

// Config is one load. Only the last two fields are optional.
type Config struct {
	Schedule  *Schedule
	Payloads  *Payloads
	Layout    *Layout
	Clock     *Clock // Run starts it, unless it is running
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
	defer pacer.alarm.close()
	attacker := vegeta.NewAttacker(vegeta.Workers(1), vegeta.MaxWorkers(uint64(workers)),
		vegeta.Client(&http.Client{Transport: &transport{Config: c, ctx: publishing, pacer: pacer}}))
	if c.Clock.Now() == 0 {
		c.Clock.Start()
	}
	for range attacker.Attack(func(*vegeta.Target) error { return nil }, pacer, 0, "") {
		sent++
	}
	return sent
}

// transport turns each of vegeta's hits into a publish. The request and the
// response are empty: the event comes from the pacer, and its record goes to
// the sink, so no body is copied and no header parsed on the way.
type transport struct {
	Config
	ctx   context.Context
	pacer *pacer
}

var (
	payloadBuffers = sync.Pool{New: func() any { return new([]byte) }}
	noResponse     = &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}
)

func (t *transport) RoundTrip(*http.Request) (*http.Response, error) {
	due := <-t.pacer.due
	payload := payloadBuffers.Get().(*[]byte)
	*payload = t.Payloads.Append((*payload)[:0], due.event)
	event := Event{Number: due.event, Topic: t.Layout.Route(due.event).Index, Payload: *payload}

	sent := t.Clock.Now()
	t.pacer.lastSent.Store(int64(sent))
	answer := t.Publisher.Publish(t.ctx, event)
	answered := t.Clock.Now()
	// The worker counts as free before the sink is called, so that a slow sink is not blamed on the sender.
	t.pacer.freed <- answered
	payloadBuffers.Put(payload)

	t.Sink(Record{Publish: &Publish{
		Event: due.event, Scheduled: due.scheduled, Sent: sent, Answered: answered,
		Outcome: answer.Outcome, Status: answer.Status, ID: answer.ID, Error: answer.Error,
		Queued: due.queued(sent),
	}})
	return noResponse, nil
}

// dueEvent is what the pacer hands to a worker.
type dueEvent struct {
	event     int
	scheduled time.Duration
	held      time.Duration // how much of its lateness is the sender's doing
}

// queued reports whether the sender caused most of the event's lateness.
func (d dueEvent) queued(sent time.Duration) bool { return d.held > 0 && 2*d.held >= sent-d.scheduled }

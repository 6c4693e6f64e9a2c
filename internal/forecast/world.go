package forecast

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/receiver"
	"github.com/hookforge/hookforge/service/policy"
	"github.com/hookforge/hookforge/service/queue"
)

const (
	never = 4 * history.LongestTime
	// mostOwed bounds the played backlog, and with it the memory.
	mostOwed = 20_000_000
	// speedBurst is how far a sender may run ahead of its measured speed.
	speedBurst = 100 * time.Millisecond
)

// world is one playing of a scenario. Totals that are float64 count each played delivery at its weight.
type world struct {
	Options
	sender   sender
	decider  *receiver.Decider
	recorder *recorder // nil if only the demand is wanted
	groups   []*group

	now     time.Duration
	timers  timeline[timer]
	jitter  *rand.Rand
	picking *rand.Rand
	steps   int
	owed    int // played deliveries
	err     error

	jobs, deadLetters *queue.Core[*job]
	inFlight          float64
	hidden            timeline[float64] // the weights of the messages in backoff
	intake, speed     pacer
	pollAt            time.Duration
	scheduler         *policy.Scheduler[*job]
	meters            meters
}

type group struct {
	groupSample
	name      string
	count     int
	fanout    bool
	endpoints []endpoint

	// How many of its events have been offered, played and recorded, and which are next.
	offered, nowPlayed, nowRecorded int
	nextPlayed, nextRecorded        int

	healsAt     time.Duration // the first end of a fault, or never
	surge       history.Surge
	mostOpen    int
	playedEnds  ends
	sampledEnds ends
}

type endpoint struct {
	*group
	number int // in the scenario's layout
	closed policy.Reason

	outbox    timeline[delivery]
	refillAt  time.Duration
	overdrawn int // by how much thinning made the last refill too large

	lane     *policy.Lane[*job]
	open     int // requests at the receiver
	arrivals window
}

// timer is the end of a job's attempt, or an endpoint's refill. With neither, it is only a poll.
type timer struct {
	job      *job
	endpoint *endpoint
}

func newWorld(o Options, sender sender, sample sample, r *recorder) *world {
	s := o.Scenario
	// The service queues again what outlives SQS's retention, so here nothing expires.
	limits := queue.Limits{InFlight: sender.inFlight, Retention: never}
	w := &world{
		Options: o, sender: sender, recorder: r,
		decider: receiver.NewDecider(s.Seed, s.Layout(), s.Schedule().Count(), s.Rules()),
		jitter:  rand.New(rand.NewPCG(s.Seed, 1)), picking: rand.New(rand.NewPCG(s.Seed, 2)),
		jobs: queue.NewCore[*job](limits), deadLetters: queue.NewCore[*job](limits),
		intake: pacer{rate: sender.intake, burst: time.Second}, speed: pacer{rate: sender.speed, burst: speedBurst},
		scheduler: policy.NewScheduler[*job](sender.slots, sender.retry.Lease), meters: newMeters(o, sender),
	}
	w.jobs.SetRedrive(w.deadLetters, sender.retry.MaxReceives)

	first := 0
	for i, described := range s.Groups() {
		g := &group{groupSample: sample.groups[i], name: described.Name, count: described.Count, fanout: described.Fanout, healsAt: never}
		g.nextRecorded = g.recordedAt(0, w.picking.Uint64())
		for _, fault := range described.Windows {
			if fault.To > 0 {
				g.healsAt = min(g.healsAt, fault.To)
			}
		}
		for n := range g.groupSample.endpoints {
			lane := policy.NewLane[*job](g.thinning, g.weight)
			g.endpoints = append(g.endpoints, endpoint{group: g, number: first + n, lane: lane, refillAt: never, arrivals: window{span: time.Second}})
		}
		w.groups, first = append(w.groups, g), first+described.Count
	}
	return w
}

// play offers the whole load, and then waits until nothing is owed or the scenario's drain has passed.
func (w *world) play(ctx context.Context) history.End {
	schedule, layout := w.Scenario.Schedule(), w.Scenario.Layout()
	for event, at := range schedule.All() {
		g := w.groups[layout.Route(event).Group]
		if g.offered++; g.offered <= g.nextPlayed {
			continue
		}
		if !w.advance(ctx, at) {
			return history.End{At: w.now, Ending: history.Interrupted}
		}
		w.now = at
		w.publish(g, event)
	}
	limit := min(schedule.Duration()+min(time.Duration(w.Scenario.Drain), history.LongestTime), history.LongestTime)
	switch {
	case !w.advance(ctx, limit):
		return history.End{At: w.now, Ending: history.Interrupted}
	case w.owed > 0:
		return history.End{At: limit, Ending: history.DrainLimit}
	default:
		return history.End{At: max(w.now, schedule.Duration()), Ending: history.Drained}
	}
}

// advance fires the timers that are due by a time, while anything is owed. It reports false if playing must stop.
func (w *world) advance(ctx context.Context, until time.Duration) bool {
	for w.mayGoOn(ctx) {
		next := min(w.timers.next(), w.hidden.next())
		if w.owed == 0 || next > until {
			return true
		}
		if w.now = max(w.now, next); w.timers.next() == next {
			w.fire(w.timers.pop())
		}
		w.poll()
	}
	return false
}

func (w *world) fire(at time.Duration, t timer) {
	switch {
	case t.job != nil:
		w.endAttempt(t.job)
	case t.endpoint != nil && t.endpoint.refillAt == at:
		t.endpoint.refillAt = never
		w.refill(t.endpoint)
	}
}

func (w *world) mayGoOn(ctx context.Context) bool {
	const lookEvery = 1 << 14
	if w.steps++; w.steps%lookEvery != 1 {
		return true
	}
	if w.Progress != nil {
		w.Progress(w.now)
	}
	if w.owed > mostOwed {
		w.err = fmt.Errorf("after %s the backlog is too large to play, at over %s deliveries: shorten the load, or give the sender more replicas",
			format.Duration(w.now), format.Count(mostOwed))
	}
	return w.err == nil && ctx.Err() == nil && (w.recorder == nil || w.recorder.err == nil)
}

// publish offers an event that is played.
func (w *world) publish(g *group, event int) {
	d := delivery{event: int32(event), record: unrecorded}
	if w.recorder != nil && g.nowPlayed == g.nextRecorded {
		d.record = g.recorded[g.nowRecorded]
		g.nowRecorded++
		g.nextRecorded = g.recordedAt(g.nowRecorded, w.picking.Uint64())
	}
	endpoints := g.endpoints
	if !g.fanout {
		endpoints = endpoints[g.nowPlayed%len(endpoints):][:1]
	}
	g.nowPlayed++
	g.nextPlayed = g.playedAt(g.nowPlayed)

	w.meters.events.add(w.now, g.weight)
	w.meters.deliveries.add(w.now, g.weight*float64(len(endpoints)))
	accepted := w.intake.opens(w.now) == w.now
	w.recorder.publish(d, w.now, accepted)
	if !accepted {
		return
	}
	w.intake.charge(w.now, g.weight)
	for i := range endpoints {
		w.admit(&endpoints[i], d)
	}
}

// clock gives the policy, which reads dates, the virtual time.
func clock(at time.Duration) time.Time { return epoch.Add(at) }

var epoch = time.Unix(0, 0)

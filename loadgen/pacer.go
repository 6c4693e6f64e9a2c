package loadgen

import (
	"sync/atomic"
	"time"
)

// wakeInterval is the least time between two wake-ups. Above 2,500 events a
// second, one wake-up therefore sends several, none later than this.
const wakeInterval = 400 * time.Microsecond

// pacer is a vegeta.Pacer that follows a Schedule. It does all its own
// waiting, for the time and for a free worker, because vegeta's cannot be
// interrupted and does not say why a hit was late.
type pacer struct {
	stop     <-chan struct{}
	schedule *Schedule
	times    cursor
	clock    *Clock
	timer    *time.Timer
	nudge    nudge
	woke     time.Duration
	backlog  backlog

	due      chan dueEvent      // to the worker that gets the hit
	freed    chan time.Duration // one for each free worker: when it became so
	lastSent atomic.Int64       // when the latest publish began
}

func newPacer(stop <-chan struct{}, schedule *Schedule, clock *Clock, workers int) *pacer {
	p := &pacer{
		stop: stop, schedule: schedule, times: cursor{ahead: schedule.stretches}, clock: clock,
		timer: time.NewTimer(MaxDuration), nudge: newNudge(), woke: -wakeInterval,
		due: make(chan dueEvent, workers), freed: make(chan time.Duration, workers),
	}
	for range workers {
		p.freed <- 0
	}
	return p
}

// Pace returns when the next event should be sent. Vegeta then makes exactly one hit.
func (p *pacer) Pace(_ time.Duration, hits uint64) (wait time.Duration, stop bool) {
	event := int(hits)
	if event == p.schedule.count {
		p.sleepUntil(p.schedule.duration)
		return 0, true
	}
	scheduled := p.times.next()
	now := p.sleepUntil(scheduled)
	var hold time.Duration
	select {
	case <-p.freed:
	default:
		select {
		case freed := <-p.freed:
			// A worker that had yet to begin, or had its answer, was not waiting on the sender.
			hold = max(0, freed-max(now, time.Duration(p.lastSent.Load())))
			now = p.clock.Now()
		case <-p.stop:
		}
	}
	select {
	case <-p.stop:
		return 0, true
	default:
		p.due <- dueEvent{event: event, scheduled: scheduled, held: p.backlog.blame(now-scheduled, hold)}
		return 0, false
	}
}

// Rate completes vegeta.Pacer. An attack never calls it.
func (p *pacer) Rate(time.Duration) float64 { return float64(p.schedule.peak) }

// sleepUntil returns the time, which is earlier than asked only if the load was stopped.
func (p *pacer) sleepUntil(at time.Duration) time.Duration {
	now := p.clock.Now()
	if now < at {
		wait := max(at, p.woke+wakeInterval) - now
		p.timer.Reset(wait)
		p.nudge.after(wait)
		select {
		case <-p.timer.C:
		case <-p.stop:
		}
		now = p.clock.Now()
		p.woke, p.backlog = now, backlog{}
	}
	return now
}

// backlog divides the pacer's lateness, since it was last on time, between
// the sender and the generator.
type backlog struct {
	senders time.Duration // spent with every worker waiting, and not yet made up
	own     time.Duration // the most that the rest has been
}

// blame takes an event's lateness and how long it was itself held, and
// returns the sender's part.
//
// A generator that stalls for two seconds then sends all it owes at once, which
// fills the workers however quick the sender is. So the sender has no part
// while the lateness is less than twice what the generator caused by itself.
func (b *backlog) blame(late, hold time.Duration) time.Duration {
	b.senders = min(b.senders+hold, late)
	b.own = max(b.own, late-b.senders)
	if late < 2*b.own {
		return 0
	}
	return b.senders
}

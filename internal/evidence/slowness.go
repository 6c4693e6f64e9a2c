package evidence

import (
	"fmt"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/units"
)

func (r *Run) addStall(stall history.Stall) error {
	if stall.To < stall.From {
		return fmt.Errorf("a stall ends at %v, before it begins", stall.To)
	}
	who, known := map[history.Subject]Cause{"": SlowHarness, history.Queue: SlowQueue, history.Service: SlowSender}[stall.Of]
	if !known {
		return fmt.Errorf("a stall of %q is of no known kind", stall.Of)
	}
	r.addSlow(who, Span{stall.From, stall.To})
	return r.advance(stall.From, stall.To)
}

// slowness is when one party was slow.
type slowness struct {
	stalls cover
	// periods join stalls that come thick and fast. A starved process has more to do than fits between
	// two of them, so a request can lie unread through all of them, for far longer than they add up to.
	periods cover
	long    cover // the periods that can make a lease or a request time out
}

func (r *Run) longPeriod() time.Duration { return min(r.Patience(), time.Second) }

func (r *Run) addSlow(who Cause, stall Span) {
	const longestGap, leastDensity = time.Second, 3 // one part in three
	s := &r.slow[who]
	r.anySlow.add(stall)
	s.stalls.add(stall)

	// One that is recorded late can change the periods from its own on.
	from := s.periods.dropFrom(stall.From)
	s.long.dropFrom(from)
	first, _ := s.stalls.reaching(Span{from, from})
	for _, period := range s.stalls.parts[first:] {
		if n := len(s.periods.parts); n > 0 {
			last := s.periods.parts[n-1]
			if both := (Span{last.From, period.To}); period.From-last.To <= longestGap && s.stalls.within(both) >= both.length()/leastDensity {
				period = both
			}
		}
		if s.periods.add(period); period.length() >= r.longPeriod() {
			s.long.add(period)
		}
	}
}

// faults is how many faults of one cause overlap a span. A long slow period counts as one, and as one that recurs.
// The queue and the sender seem slow whenever the harness stalls or chaos strikes, so that time is not their own.
func (r *Run) faults(cause Cause, span Span) (n int) {
	switch cause {
	case Chaos:
		return r.indexed().excusing.overlapping(span)
	case QueueDuplicate:
		return r.duplicates.overlapping(span)
	}
	long := &r.slow[cause].long
	first, end := long.reaching(span)
	for _, period := range long.parts[first:end] {
		if cause == SlowHarness || period.length()-max(r.Stalled(period.From, period.To), r.indexed().inForce.within(period)) >= r.longPeriod() {
			n++
		}
	}
	return n
}

// WasSlow reports whether the sender was too slow for its load at some point of a span.
func (r *Run) WasSlow(span Span) bool { return r.faults(SlowSender, span) > 0 }

// Stalls lists, in order, the spans in which the harness did not run.
func (r *Run) Stalls() []Span { return r.slow[SlowHarness].stalls.parts }

// Stalled is how much of a stretch the harness spent not running.
func (r *Run) Stalled(from, to time.Duration) time.Duration {
	return r.slow[SlowHarness].stalls.within(Span{from, to})
}

// Duplicates is how many messages the queue duplicated of its own accord.
func (r *Run) Duplicates() int { return len(r.duplicates.froms) }

// ownLag is how late the generator sent an event, unless the sender held it up.
func ownLag(p *history.Publish) time.Duration {
	if p.Queued {
		return 0
	}
	return p.Sent - p.Scheduled
}

// SendersShare is the time from an event's scheduled time until at, without what the harness itself added.
func (r *Run) SendersShare(p *history.Publish, at time.Duration) time.Duration {
	from := p.Scheduled + ownLag(p)
	return at - from - r.Stalled(from, at)
}

// HarnessShare is the most that the harness added to a stretch at the end of the run: by finishing its load late, and by stalls.
func (r *Run) HarnessShare(from, to time.Duration) time.Duration {
	return ownLag(&r.lastSent) + r.Stalled(from, to)
}

const lateSend = 500 * time.Millisecond

// SentLate reports whether the generator was too late with an event for the load to be the one that was planned.
func SentLate(p *history.Publish) bool { return ownLag(p) > lateSend }

// Starved says why the harness lacked the CPU to play its part, if it did. Of the events sent, so many were late.
func (r *Run) Starved(sent, late int) string {
	load, run := r.Header.LoadEnds, r.Now
	switch inLoad, inRun := r.Stalled(0, load), r.Stalled(0, run); {
	case inLoad > max(time.Second, load/5):
		return fmt.Sprintf("the generator was starved of CPU: the harness did not run for %v of the load's %v", units.Brief(inLoad), units.Brief(load))
	case inRun > max(time.Second, run/4):
		return fmt.Sprintf("the receiver was starved of CPU: the harness did not run for %v of the run's %v", units.Brief(inRun), units.Brief(run))
	case late > sent/20:
		return fmt.Sprintf("the generator was starved of CPU: it sent %d of %d events over %v late", late, sent, lateSend)
	}
	return ""
}

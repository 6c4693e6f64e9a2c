package ledger

import (
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/units"
)

// stir takes note of a sign of life at an endpoint. Its silence runs from the latest.
func (l *Ledger) stir(endpoint int, at time.Duration) {
	l.endpoints[endpoint].active = max(l.endpoints[endpoint].active, at)
	l.active = max(l.active, at)
}

// AllSilent reports whether the sender has left every endpoint alone for longer than it promised.
func (l *Ledger) AllSilent(now time.Duration) bool {
	l.dealUnnamed()
	since := l.active
	for group := range l.shut {
		since = max(since, l.reopened(group, now))
	}
	return l.HadTime(since, now)
}

func (l *Ledger) silent(endpoint int, now time.Duration) bool {
	return l.HadTime(max(l.endpoints[endpoint].active, l.reopened(l.Layout.TopicOf(endpoint).Group, now)), now)
}

// HadTime reports whether the sender had retry_within to itself between since
// and now: after the last chaos step, and not counting stalls of the harness.
func (l *Ledger) HadTime(since, now time.Duration) bool {
	since = max(since, l.chaos().all.lastEnd())
	return since < now && now-since-l.Stalled(since, now) >= l.Header.Promises.RetryWithin
}

// reopened is the end of the last window, begun by now, in which a group's port was shut.
func (l *Ledger) reopened(group int, now time.Duration) (at time.Duration) {
	for _, shut := range l.shut[group] {
		if shut.From <= now {
			at = max(at, shut.To)
		}
	}
	return at
}

// WindowSpan is the stretch of a rule's window.
func WindowSpan(w history.Window) Span {
	if w.To == 0 {
		return Span{w.From, units.Forever}
	}
	return Span{w.From, w.To}
}

func shutSpans(groups []history.Group) [][]Span {
	spans := make([][]Span, len(groups))
	for i, group := range groups {
		for _, w := range group.Windows {
			if w.Shut {
				spans[i] = append(spans[i], WindowSpan(w))
			}
		}
	}
	return spans
}

const countless = 1 << 20

// Unseen is the most attempts at a delivery that a shut port can have hidden.
func (l *Ledger) Unseen(d *Delivery) (attempts int) {
	until := l.Now
	if d.Dead {
		until = d.Letters[len(d.Letters)-1]
	}
	for _, shut := range l.shut[d.Event.Group] {
		// The receiver opens the port a little late if it is busy, and later still if it is stalled.
		end := min(shut.To, until) + l.Grace()
		end = min(end+l.spells.totalBy(l.spells.resumed(end))-l.spells.totalBy(end-l.Grace()), until)
		switch start := max(shut.From, d.Event.Sent); {
		case start > end && len(d.Attempts) == 0 && d.Dead && shut.From > until && l.Faults(d.Event, until) > 0:
			attempts = max(attempts, 1) // a fault can let a dead letter overtake an attempt that is on its way
		case start > end:
		case l.chaos().standing.overlapping(start, end) > 0:
			return countless // it can bring any number of retries forward
		default:
			attempts += l.attemptsWithin(end - start)
		}
	}
	return attempts
}

// attemptsWithin is the most attempts that the promised schedule lets into a stretch of time.
func (l *Ledger) attemptsWithin(length time.Duration) int {
	waits := l.Header.Promises.Backoff
	if len(waits) == 0 || waits[len(waits)-1] <= 0 {
		return countless
	}
	// Each wait is used once, except the last, which repeats.
	attempts, repeated := 1, waits[len(waits)-1]
	for _, wait := range slices.Sorted(slices.Values(waits)) {
		if wait >= repeated || wait > length {
			break
		}
		attempts, length = attempts+1, length-max(wait, 0)
	}
	return attempts + int(min(length/repeated, countless))
}

package ledger

import (
	"fmt"
	"sort"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/units"
)

// Span is a stretch of a run. To is units.Forever while it has not ended.
type Span struct{ From, To time.Duration }

// Overlaps counts touching ends as an overlap.
func (s Span) Overlaps(from, to time.Duration) bool { return s.From <= to && from <= s.To }

// Disturbance is one chaos step, from when it was done until the sender was ready again.
type Disturbance struct {
	Span
	Step     int
	Subject  history.Subject
	Action   string
	Replica  int
	Affected int
	Error    string
}

// Label names it as its scenario does.
func (d Disturbance) Label() string {
	label := fmt.Sprintf("%s: %s", d.Subject, d.Action)
	if d.Replica > 0 {
		label += fmt.Sprintf(" (replica %d)", d.Replica)
	}
	return label
}

// Graceful is true of SIGTERM, which a sender must survive without a trace.
func (d Disturbance) Graceful() bool { return d.Subject == history.Service && d.Action == history.Stop }

// Halts is true if the sender may have been cut off in the middle of an attempt.
func (d Disturbance) Halts() bool { return d.Subject != history.Queue && !d.Graceful() }

func (l *Ledger) addChaos(c *history.Chaos) {
	l.advance(c.At)
	for i := range l.Disturbances {
		if d := &l.Disturbances[i]; d.Step == c.Step {
			d.Error = max(d.Error, c.Error)
			if c.Recovered {
				d.To, d.Affected = c.At, c.Affected
			}
			return
		}
	}
	l.Disturbances = append(l.Disturbances, Disturbance{
		Span: Span{c.At, units.Forever}, Step: c.Step, Subject: c.Subject, Action: c.Action, Replica: c.Replica, Error: c.Error,
	})
}

// Grace is how long after an answer a sender may still not have stored it, and
// how long after a fault it may still be finding its feet.
func (l *Ledger) Grace() time.Duration {
	return min(max(l.Header.Promises.Timeout, time.Second), 5*time.Second)
}

// Patience is the time within which a sender has surely not given up on an
// answer: half its timeout, or half a second if it names none.
func (l *Ledger) Patience() time.Duration {
	if timeout := l.Header.Promises.Timeout; timeout > 0 {
		return timeout / 2
	}
	return time.Second / 2
}

// Excuses lists the faults that an event met between its publish and until.
// Each accounts for one attempt too many, or one that never arrived.
func (l *Ledger) Excuses(event Event, until time.Duration) (labels []string) {
	for _, d := range l.Disturbances {
		if !d.Graceful() && d.Overlaps(event.Sent, until) {
			labels = append(labels, d.Label())
		}
	}
	// The queue and the receiver stall with the harness, so a long stall makes leases and requests time out.
	for _, stall := range l.stalls.within(event.Sent, until) {
		if stall.To-stall.From >= min(l.Patience(), time.Second) {
			labels = append(labels, "a stall of the harness")
		}
	}
	return labels
}

// Stalled is how much of a stretch the harness spent not running.
func (l *Ledger) Stalled(from, to time.Duration) (total time.Duration) {
	for _, stall := range l.stalls.within(from, to) {
		total += min(stall.To, to) - max(stall.From, from)
	}
	return total
}

// Stalls lists them in order.
func (l *Ledger) Stalls() []history.Stall { return l.stalls }

// stalls are in order and apart, since one goroutine finds them.
type stalls []history.Stall

func (s *stalls) add(stall history.Stall) { *s = append(*s, stall) }

func (s stalls) within(from, to time.Duration) stalls {
	s = s[sort.Search(len(s), func(i int) bool { return s[i].To >= from }):]
	return s[:sort.Search(len(s), func(i int) bool { return s[i].From > to })]
}

// WindowSpan is the stretch of a rule's window.
func WindowSpan(w history.Window) Span {
	if w.To == 0 {
		return Span{w.From, units.Forever}
	}
	return Span{w.From, w.To}
}

func (l *Ledger) shutSpans(endpoint int) (spans []Span) {
	for _, w := range l.Header.Groups[l.Layout.TopicOf(endpoint).Group].Windows {
		if w.Shut {
			spans = append(spans, WindowSpan(w))
		}
	}
	return spans
}

// Unseen is the most attempts at a delivery that a shut port can have hidden.
func (l *Ledger) Unseen(d *Delivery) (attempts int) {
	const countless = 1 << 20
	shortest := l.Header.Promises.LeastBackoff(1, countless)
	for _, shut := range l.shutSpans(d.Endpoint) {
		if !shut.Overlaps(d.Event.Sent-l.Grace(), l.Now) {
			continue
		}
		if shortest <= 0 {
			return countless
		}
		// The receiver shuts and opens the port a little late if it is busy.
		length := min(shut.To, l.Now) + l.Grace() - max(shut.From, d.Event.Sent)
		attempts += 1 + int(max(length, 0)/shortest)
	}
	return attempts
}

// lastFaultEnd is when the last chaos step or timed rule that has ended did so.
func (l *Ledger) lastFaultEnd() (end time.Duration) {
	note := func(s Span) {
		if s.To <= l.Now {
			end = max(end, s.To)
		}
	}
	for _, d := range l.Disturbances {
		note(d.Span)
	}
	for _, group := range l.Header.Groups {
		for _, w := range group.Windows {
			note(WindowSpan(w))
		}
	}
	return end
}

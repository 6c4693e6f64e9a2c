package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/units"
)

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

// excuses is false of SIGTERM, and of a queue fault that is known to have touched nothing.
func (d Disturbance) excuses() bool {
	idle := d.Subject == history.Queue && d.Affected == 0 && d.To != units.Forever && d.Error == ""
	return !d.Graceful() && !idle
}

// stands is true of a fault that can strike one delivery again and again while
// it lasts, such as deletes that keep failing. A kill strikes once.
func (d Disturbance) stands() bool {
	return d.excuses() && d.Subject != history.Service && (d.Subject != history.Queue || d.Action != "duplicate" && d.Action != "wipe")
}

// chaosSpans are the spans of the disturbances, by what they can explain.
type chaosSpans struct {
	stale                   bool
	all, excusing, standing spanSet
}

func (l *Ledger) chaos() *chaosSpans {
	if l.spans.stale {
		l.spans = chaosSpans{}
		for _, d := range l.Disturbances {
			l.spans.all.add(d.Span)
			if d.excuses() {
				l.spans.excusing.add(d.Span)
			}
			if d.stands() {
				l.spans.standing.add(d.Span)
			}
		}
	}
	return &l.spans
}

func (l *Ledger) addChaos(c *history.Chaos) error {
	if err := l.advance(c.At); err != nil {
		return err
	}
	d := Disturbance{Span: Span{c.At, units.Forever}, Step: c.Step, Subject: c.Subject, Action: c.Action, Replica: c.Replica}
	if i := slices.IndexFunc(l.Disturbances, func(d Disturbance) bool { return d.Step == c.Step }); i >= 0 {
		d = l.Disturbances[i]
		l.Disturbances = slices.Delete(l.Disturbances, i, i+1)
	}
	d.From, d.Error = min(d.From, c.At), max(d.Error, c.Error)
	if c.Recovered {
		d.To, d.Affected = c.At, c.Affected
	}
	i, _ := slices.BinarySearchFunc(l.Disturbances, d, func(a, b Disturbance) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Step, b.Step))
	})
	l.Disturbances, l.spans.stale = slices.Insert(l.Disturbances, i, d), true
	return nil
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

// Swamped reports whether the sender was seen to be slower than Patience, at any point of a stretch, at its own work.
func (l *Ledger) Swamped(from, to time.Duration) bool { return l.slowAccepts.overlapping(from, to) > 0 }

// Faults is how many faults an event met between its publish and until.
// Each accounts for one attempt too many, or one that never arrived.
func (l *Ledger) Faults(event Event, until time.Duration) int {
	return l.chaos().excusing.overlapping(event.Sent, until) + l.longSpells.overlapping(event.Sent, until) + l.repeats.overlapping(event.Sent, until)
}

// Repeats is how many messages the queue duplicated of its own accord.
func (l *Ledger) Repeats() int { return len(l.repeats.froms) }

// WithoutRepeats is a view in which those excuse nothing. It is only for reading.
func (l *Ledger) WithoutRepeats() *Ledger {
	l.dealUnnamed()
	strict := *l
	strict.repeats = spanSet{}
	return &strict
}

// Excuses names those faults, the latest chaos step first.
func (l *Ledger) Excuses(event Event, until time.Duration) (labels []string) {
	for _, d := range slices.Backward(l.Disturbances) {
		if d.excuses() && d.Overlaps(event.Sent, until) {
			labels = append(labels, d.Label())
		}
	}
	labels = append(labels, slices.Repeat([]string{"a duplicate from the queue"}, l.repeats.overlapping(event.Sent, until))...)
	return append(labels, slices.Repeat([]string{"a stall of the harness"}, l.longSpells.overlapping(event.Sent, until))...)
}

// Standing reports whether a fault that strikes again and again was in force during a stretch.
func (l *Ledger) Standing(from, to time.Duration) bool {
	return l.chaos().standing.overlapping(from, to)+l.longSpells.overlapping(from, to) > 0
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

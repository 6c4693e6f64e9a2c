package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/units"
)

// A generator is starved if more than one event in starvedShare left over starvedLag late through its own fault.
const (
	starvedLag   = 500 * time.Millisecond
	starvedShare = 20
)

// ownLag is how late the generator was, where the sender did not hold it up.
type ownLag struct {
	sent, late int
	last       time.Duration
	// No generator sends a burst in no time, so its events are as late as its first one.
	due       time.Duration
	beganLate bool
}

func (o *ownLag) add(e ledger.Event) {
	if !e.Published {
		return
	}
	o.sent++
	o.last = 0
	if !e.Queued {
		o.last = e.Sent - e.Scheduled
	}
	if o.sent == 1 || e.Scheduled != o.due {
		o.due, o.beganLate = e.Scheduled, o.last > starvedLag
	}
	if o.beganLate {
		o.late++
	}
}

// reach tells the chaos steps during which some event was being published or delivered.
type reach struct {
	ends []time.Duration // of the steps, in order
	// until[i] is how long the events lasted that were sent after ends[i-1], and by ends[i].
	until []time.Duration
}

func newReach(steps []ledger.Disturbance) (r reach) {
	for _, step := range steps {
		r.ends, r.until = append(r.ends, step.To), append(r.until, -1)
	}
	slices.Sort(r.ends)
	return r
}

func (r reach) touches(step ledger.Disturbance) bool {
	i, _ := slices.BinarySearch(r.ends, step.To)
	return slices.Max(r.until[:i+1]) >= step.From
}

// noteSpan takes note of how long an event kept the sender busy.
func (j *judge) noteSpan(e ledger.Event, deliveries []ledger.Delivery) {
	until := e.Answered
	for i := range deliveries {
		d := &deliveries[i]
		j.lastSettled, until = max(j.lastSettled, d.Settled), max(until, lastSign(d))
		if d.State == ledger.Lost || d.State == ledger.Pending {
			until = units.Forever
		}
	}
	if i, _ := slices.BinarySearch(j.reach.ends, e.Sent); e.Published && i < len(j.reach.ends) {
		j.reach.until[i] = max(j.reach.until[i], until)
	}
}

// A check is undecided if stalls alone got more than one delivery in clouded past it.
const clouded = 100

// discountStalls withdraws a pass that is owed to the harness's own stalls. One
// brief spell can cover every retry of a short run, and so hide a sender that always breaks the rule.
func (j *judge) discountStalls(expectations []Expectation) {
	l := j.ledger
	if l.Stalled(0, l.Now) <= l.Now/clouded {
		return
	}
	steady := &judge{ledger: l.WithoutStalls(), reach: newReach(l.Disturbances)}
	steady.examine(expectations)
	for i, strict := range steady.Checks {
		if c := &j.Checks[i]; c.Verdict == Pass && strict.Violations*clouded > j.All.Deliveries {
			c.Verdict = Inconclusive
			c.Reason = "the harness was starved of CPU, and without its stalls as an excuse " + strict.failure()
		}
	}
}

// discountRepeats withdraws a pass that needs more of the queue's duplicates than there were.
// Each excuses every event then under way, so one duplicate could hide fifty early retries.
// That is no failure either, since a sender may have put those fifty in one message.
func (j *judge) discountRepeats(expectations []Expectation) {
	l, widest := j.ledger, 1
	if l.Repeats() == 0 {
		return
	}
	for _, group := range l.Header.Groups {
		if group.Fanout {
			widest = max(widest, group.Count)
		}
	}
	without := &judge{ledger: l.WithoutRepeats(), reach: newReach(l.Disturbances)}
	without.examine(expectations)
	for i, strict := range without.Checks {
		if c := &j.Checks[i]; c.Verdict == Pass && strict.Violations > l.Repeats()*widest {
			c.Verdict = Inconclusive
			c.Reason = fmt.Sprintf("the queue duplicated only %s, and without that excuse %s", units.Plural(l.Repeats(), "message", "messages"), strict.failure())
		}
	}
}

func (j *judge) cutShort() bool {
	return j.ledger.End == nil || j.ledger.End.Ending == history.Interrupted
}

// doubts lists why the run as a whole proves less than its scenario set out to.
func (j *judge) doubts() (reasons []string) {
	l := j.ledger
	doubt := func(format string, args ...any) { reasons = append(reasons, fmt.Sprintf(format, args...)) }
	if l.End == nil {
		doubt("the history ends early, at %v: the harness was killed or could not write it", brief(l.Now))
	} else if l.End.Ending == history.Interrupted {
		doubt("the run was interrupted")
	}
	for _, note := range l.Notes {
		if note.Inconclusive {
			doubt("%s", note.Text)
		}
	}
	if load, stalled := l.Header.LoadEnds, l.Stalled(0, l.Header.LoadEnds); stalled > max(time.Second, load/5) {
		doubt("the generator was starved of CPU: the harness did not run for %v of the load's %v", brief(stalled), brief(load))
	} else if stalled := l.Stalled(0, l.Now); stalled > max(time.Second, l.Now/4) {
		doubt("the receiver was starved of CPU: the harness did not run for %v of the run's %v", brief(stalled), brief(l.Now))
	} else if j.lag.late*starvedShare > j.lag.sent {
		doubt("the generator was starved of CPU: it sent %d of %d events over %v late", j.lag.late, j.lag.sent, starvedLag)
	}
	if j.All.Unsent > 0 {
		doubt("%s never sent", units.Plural(j.All.Unsent, "event was", "events were"))
	}
	if j.All.Pending > 0 {
		doubt("%s still pending when the run ended", units.Plural(j.All.Pending, "delivery was", "deliveries were"))
	}
	if j.All.Planned == 0 {
		doubt("the load has no events")
	}
	for _, step := range l.Disturbances {
		switch {
		case step.Error != "":
			doubt("chaos step %d (%s) failed: %s", step.Step+1, step.Label(), step.Error)
		case step.To > l.Now:
		case step.Subject == history.Queue && step.Affected == 0, step.Subject != history.Queue && !j.reach.touches(step):
			doubt("chaos step %d (%s) affected nothing", step.Step+1, step.Label())
		}
	}
	if missed := l.Header.ChaosSteps - len(l.Disturbances); missed > 0 {
		doubt("%s never ran", units.Plural(missed, "chaos step", "chaos steps"))
	}
	return reasons
}

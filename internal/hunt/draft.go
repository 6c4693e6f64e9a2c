package hunt

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/chaos"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/loadgen"
	"github.com/hookforge/hookforge/receiver"
)

const (
	second = units.Duration(time.Second)
	// shortestLoad has some delivery at each of its first attempts by the time that faults strike.
	shortestLoad = 4 * second
	// hold keeps a request open for a fault to meet, and is well within any sender's timeout.
	hold = 400 * time.Millisecond
)

// draft is a scenario while a recipe's parts are added to it.
type draft struct {
	scenario.Scenario
	promises history.Promises

	eachGroup, burst int            // events
	lateAfter        units.Duration // if set, each group gets one more event so long after the last step
	// Which part each of Endpoints and of Chaos came from.
	groups, steps []*part
}

// cook makes the scenario that a recipe stands for, from one that has the user's settings.
func (r recipe) cook(base scenario.Scenario, promises history.Promises) *draft {
	d := &draft{Scenario: base, promises: promises, eachGroup: 1}
	d.Seed, d.Service.MaxAttempts = r.seed, r.attempts
	for _, p := range r.parts {
		switch p.kind {
		case group:
			d.groups = append(d.groups, p)
			d.Endpoints = append(d.Endpoints, scenario.Group{Name: fmt.Sprint("group-", len(d.groups)), Weight: 1})
		case step:
			d.steps = append(d.steps, p)
		}
		if p.add != nil {
			p.add(d)
		}
	}
	for i := range d.Chaos {
		d.aim(i)
	}
	slices.SortStableFunc(d.Chaos, func(a, b chaos.Step) int { return cmp.Compare(a.At, b.At) })
	slices.SortStableFunc(d.steps, func(a, b *part) int { return cmp.Compare(a.timing.At, b.timing.At) })
	d.planLoad()
	return d
}

func (d *draft) group() *scenario.Group { return &d.Endpoints[len(d.Endpoints)-1] }
func (d *draft) rule() *receiver.Rule   { return &d.group().Rules[len(d.group().Rules)-1] }
func (d *draft) step() *chaos.Step      { return &d.Chaos[len(d.Chaos)-1] }

// answer gives a rule to the first attempt that has none.
func (d *draft) answer(rule receiver.Rule) {
	n := 1
	for _, earlier := range d.group().Rules {
		if earlier.Attempts != nil {
			n++
		}
	}
	rule.Attempts = &units.IntRange{From: n, To: n}
	d.group().Rules = append(d.group().Rules, rule)
}

// aim has a step wait only for a moment that can come. One that ends the sender must meet
// a moment or another fault, or a sender that has been mended would still not pass.
func (d *draft) aim(i int) {
	s := &d.Chaos[i]
	if s.When == "" && !s.Traits().Ends || s.When == "" && slices.ContainsFunc(d.Chaos[:i], func(other chaos.Step) bool { return overlap(other, *s) }) {
		return
	}
	for _, moment := range []chaos.Moment{s.When, chaos.RequestOpen, chaos.RetryWaiting} {
		if s.When = moment; d.canCome(moment) {
			return
		}
	}
	if s.When = ""; s.Traits().Ends {
		s.When = chaos.RequestOpen
		d.group().Rules = append(d.group().Rules, receiver.Rule{Delay: receiver.FixedDelay(hold)})
		if first := &d.group().Rules[0]; first.Attempts != nil {
			first.Delay = receiver.FixedDelay(hold)
		}
	}
}

func overlap(earlier, later chaos.Step) bool { return later.At < earlier.At+earlier.For }

func (d *draft) canCome(moment chaos.Moment) bool {
	limit := d.promises.MaxAttempts
	return slices.ContainsFunc(slices.Concat(d.Rules()...), func(r receiver.Rule) bool {
		traits := receiver.TraitsOf(r.Fault)
		switch held := r.Delay != nil || traits.Endless && !traits.Floods; moment {
		case chaos.RequestOpen:
			return held
		case chaos.LastAttempt:
			return held && r.Attempts != nil && r.Attempts.Contains(limit)
		}
		return moment == chaos.RetryWaiting && r.Attempts != nil && isRetried(r, d.promises)
	})
}

func (d *draft) planLoad() {
	length, calm, lateAfter := shortestLoad, units.Duration(0), d.lateAfter
	for _, s := range d.Chaos {
		length, calm = max(length, s.At+second), max(calm, s.At+s.For)
		if s.Change != "" { // it can only be judged by what comes well after it
			lateAfter = max(lateAfter, units.Duration(d.promises.ChangesWithin)+2*second)
		}
	}
	length = (length + shortestLoad - 1) / shortestLoad * shortestLoad // which keeps the rate a round number
	events := d.eachGroup * len(d.groups)
	switch rate := units.Rate(float64(events) / time.Duration(length).Seconds()); {
	case d.burst > 0:
		d.Load = []loadgen.Phase{{Rate: &rate, For: second}, {Burst: d.burst}, {Rate: &rate, For: length - second}}
	case events == 1: // which is no rate to read
		d.Load = []loadgen.Phase{{Burst: 1}, {Pause: length}}
	default:
		d.Load = []loadgen.Phase{{Rate: &rate, For: length}}
	}
	if lateAfter > 0 {
		d.Load = append(d.Load, loadgen.Phase{Pause: max(calm+lateAfter-length, second)}, loadgen.Phase{Burst: len(d.groups)})
	}
}

// faults names each kind of step once.
func (d *draft) faults() (names []string) {
	for _, s := range d.Chaos {
		if name := cmp.Or(string(s.Change), nameOfStep(s)); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func nameOfStep(s chaos.Step) string {
	return fmt.Sprintf("%s: %s", cmp.Or(s.Link, string(s.Subject())), s.Action())
}

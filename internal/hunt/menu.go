package hunt

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/hookforge/hookforge/internal/chaos"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/link"
	"github.com/hookforge/hookforge/internal/queues"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/sqsserver"
	"github.com/hookforge/hookforge/internal/target"
	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/loadgen"
	"github.com/hookforge/hookforge/receiver"
)

// menu is all that a target can be put through.
type menu struct {
	answers             []receiver.Rule
	faults, changes     []chaos.Step // without times
	ofGroup, ofScenario []part       // traits
}

// longestWait bounds what a scenario may wait for beyond its retries, so that it stays short.
const longestWait = 20 * time.Second

func newMenu(plan target.Plan, backend queues.Backend, base scenario.Scenario) (m menu) {
	offers := func(need target.Need) bool { return plan.Lacks([]target.Need{need}) == "" }
	m.answers = []receiver.Rule{
		{Status: 200}, {Status: 202}, {Status: 204}, {Status: 200, Interim: 103}, {Status: 200, Body: new("<p>ok\x00")},
		{Status: 500}, {Status: 503}, {Status: 500, Body: new("<p>bad\x00")}, {Status: 408}, {Status: 429},
		{Status: 429, RetryAfter: 2 * second}, {Status: 503, RetryAfter: 2 * second, AsDate: true},
		{Status: 400}, {Status: 404}, {Status: 410}, {Status: 302, Fault: receiver.Redirect}, {Status: 307, Fault: receiver.Redirect},
		{Fault: receiver.Reset}, {Fault: receiver.Close}, {Fault: receiver.Garbage}, {Fault: receiver.LostAck},
	}
	if offers("timeout") {
		m.answers = append(m.answers, receiver.Rule{Fault: receiver.Timeout},
			receiver.Rule{Status: 200, Fault: receiver.Drip}, receiver.Rule{Status: 500, Fault: receiver.Drip}, receiver.Rule{Status: 500, Fault: receiver.Flood})
	}

	for _, name := range target.Fault("").Choices() {
		m.faults = appendIf(m.faults, offers(target.Need(name)), chaos.Step{Service: target.Fault(name)})
	}
	for _, name := range queues.Fault("").Choices() {
		m.faults = appendIf(m.faults, offers(target.NeedQueue) && backend.AllowsFaults(), chaos.Step{Queue: queues.Fault(name)})
	}
	for _, name := range link.Fault("").Choices() {
		for _, to := range plan.Links() {
			m.faults = append(m.faults, chaos.Step{Link: to, Fault: link.Fault(name)})
		}
	}
	for _, name := range target.Change("").Choices() {
		m.changes = appendIf(m.changes, offers(target.Need(name)) && plan.Promises.ChangesWithin <= longestWait, chaos.Step{Change: target.Change(name)})
	}

	m.ofGroup = []part{
		{name: oddPayloads, add: func(d *draft) { d.group().Payload = &loadgen.Payload{Inline: awkward()} }},
		{name: largePayloads, add: func(d *draft) { d.group().Payload = &loadgen.Payload{Size: new(loadgen.Size(250 << 10))} }},
		{name: query, add: func(d *draft) { d.group().Query = "token=a%2Fb&empty=" }},
	}
	// Attempts at a shut port go unseen, so only the sender's records can tell whether it gave up or lost the rest.
	m.ofGroup = appendIf(m.ofGroup, plan.Sees.Dead || plan.Sees.StatusDead || plan.Promises.Unlimited, part{name: string(receiver.Refuse), add: func(d *draft) {
		d.group().Rules = append(d.group().Rules, receiver.Rule{During: &units.TimeRange{From: time.Second, To: 2500 * time.Millisecond}, Fault: receiver.Refuse})
	}})
	m.ofGroup = appendIf(m.ofGroup, offers(target.NeedFanout), part{name: fanout, add: func(d *draft) { d.group().Count, d.group().Fanout = 3, true }})

	recovery := max(plan.Promises.RetryWithin, plan.Promises.RecoversWithin)
	m.ofScenario = []part{{name: burst, add: func(d *draft) { d.burst = 25 }}}
	m.ofScenario = appendIf(m.ofScenario, recovery <= longestWait, part{name: "late events", add: func(d *draft) { d.lateAfter = units.Duration(recovery.Round(time.Second)) + 2*second }})
	m.ofScenario = appendIf(m.ofScenario, plan.Reference && base.Service.Store != target.Memory, part{name: replicas, add: func(d *draft) { d.Service.Replicas = 2 }})
	m.ofScenario = appendIf(m.ofScenario, offers(target.NeedQueue) && backend == queues.Embedded, part{name: likeAWS, add: func(d *draft) { d.Queue.Like = sqsserver.AWS }})
	return m
}

// The traits that other code names.
const (
	oddPayloads, largePayloads, query, fanout = "odd payloads", "large payloads", "a query", "a fan-out"
	burst, replicas, likeAWS                  = "a burst", "two replicas", "a queue like AWS"
)

func appendIf[T any](list []T, wanted bool, item T) []T {
	if wanted {
		return append(list, item)
	}
	return list
}

// awkward are the payloads of the built-in scenario, which a test keeps loadable.
var awkward = sync.OnceValue(func() []string {
	s, _ := scenario.Load(scenario.Source{Name: "awkward-payloads"}, nil)
	return s.Payload.Inline
})

// without leaves out the ingredients that have these names.
func (m menu) without(names []string) menu {
	m.answers = except(m.answers, names, ingredientOf)
	m.faults, m.changes = except(m.faults, names, nameOfStep), except(m.changes, names, nameOfStep)
	nameOf := func(p part) string { return p.name }
	m.ofGroup, m.ofScenario = except(m.ofGroup, names, nameOf), except(m.ofScenario, names, nameOf)
	return m
}

func except[T any](list []T, names []string, nameOf func(T) string) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return slices.Contains(names, nameOf(item)) })
}

// isRetried reports whether a sender that keeps its promises tries again after one of the answers.
func isRetried(r receiver.Rule, promises history.Promises) bool {
	return r.Status/100 != 2 && !slices.Contains(promises.Permanent, r.Status) && (r.Status != http.StatusGone || !promises.GoneDisables)
}

func nameOfAnswer(r receiver.Rule) string {
	switch {
	case r.Status == 0:
		return string(r.Fault)
	case r.Fault != "":
		return fmt.Sprintf("%d (%s)", r.Status, r.Fault)
	case r.Interim != 0:
		return fmt.Sprintf("%d (after a %d)", r.Status, r.Interim)
	case r.Body != nil:
		return fmt.Sprintf("%d (an odd body)", r.Status)
	case r.AsDate:
		return fmt.Sprintf("%d (Retry-After as a date)", r.Status)
	case r.RetryAfter > 0:
		return fmt.Sprintf("%d (Retry-After %v)", r.Status, r.RetryAfter)
	}
	return fmt.Sprint(r.Status)
}

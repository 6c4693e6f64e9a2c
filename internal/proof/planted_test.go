package proof

import (
	"slices"
	"testing"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/proof/testdata/bug"
	"github.com/hookforge/hookforge/internal/scenario"
)

type plants []bug.Plant

// needle is a bug that breaks one check and no other, in an event of the given group of testdata/planted.yaml.
type needle struct {
	bug   bug.Name
	group string
	// excusable bugs look like the extra or missing attempt that a fault can cause.
	excusable bool
}

var needles = []needle{
	{bug.RefusesPublishes, "healthy", false},
	{bug.DropsRetries, "failing", false},
	{bug.Misroutes, "healthy", false},
	{bug.RoundsNumbers, "healthy", false},
	{bug.SignsOtherBytes, "healthy", false},
	{bug.ChangesID, "healthy", false},
	{bug.RepeatsSuccess, "healthy", true},
	{bug.RetriesRefusals, "refusing", true},
	{bug.OvershootsLimit, "failing", true},
	{bug.SkipsBackoff, "failing", true},
	{bug.IgnoresRetryAfter, "busy", true},
	{bug.FollowsRedirects, "moved", false},
	{bug.SkipsDLQ, "failing", false},
	{bug.GivesUpEarly, "failing", true},
	{bug.HidesFailure, "failing", false},
	{bug.HidesSuccess, "healthy", false},
	{bug.OmitsContentType, "healthy", false},
}

// faults each strike at 2s, while the events of the first second wait for their second attempt.
var faults = []struct {
	name, step string
	excuses    int // attempts, for each delivery that is open
}{
	{"kill", "service: kill, for: 500ms", 1},
	{"pause", "service: pause, for: 1s", 1},
	{"sigterm", "service: stop, for: 500ms", 0},
	{"queue-down", "queue: down, for: 1s", 1},
	{"queue-duplicate", "queue: duplicate, for: 1s, chance: 100%", 1},
	{"queue-drop-deletes", "queue: drop-deletes, for: 1s, chance: 100%", 1},
	{"queue-wipe", "queue: wipe", 1},
}

// lastSecond is the first event of testdata/planted.yaml's last phase, by when the fault is long over.
const lastSecond = 132

func plantedTrials(t *testing.T) []trial {
	s := load(t, "testdata/haystack.yaml")
	scattered := scatter(s, 0, 600, 0)
	trials := []trial{{"planted/one-in-10000", s, scattered, nil, func(outcome harness.Outcome) mistakes {
		m := scattered.judge(outcome)
		if sent := outcome.All.Planned - outcome.All.Unsent; sent != 10_000 {
			m.miss("%d events were sent", sent)
		}
		return m
	}}}

	for _, fault := range faults {
		s := load(t, "testdata/planted.yaml", "chaos=[{at: 2s, "+fault.step+"}]")
		during := scatter(s, 0, 0, fault.excuses)
		all := slices.Concat(during, scatter(s, lastSecond, 0, 0))
		trials = append(trials, trial{"planted/" + fault.name, s, all, nil, func(outcome harness.Outcome) mistakes {
			m := all.judge(outcome)
			for _, p := range during {
				if p.Bug != bug.RefusesPublishes && !openDuringFault(outcome.Ledger, p.Event) {
					m.miss("event %d (%s) was not open during the fault", p.Event, p.Bug)
				}
			}
			return m
		}})
	}
	return trials
}

// scatter plants each needle in an event of its own, the nth of them from event first+n*gap on.
// Each bug acts once more than can be excused, which is the least that must be caught.
func scatter(s *scenario.Scenario, first, gap, excuses int) (ps plants) {
	taken := map[int]bool{}
	for i, n := range needles {
		event := first + i*gap
		for taken[event] || s.Endpoints[s.Layout().Route(event).Group].Name != n.group {
			event++
		}
		taken[event] = true
		p := bug.Plant{Bug: n.bug, Event: event, Spare: 1, Times: 1}
		if n.excusable {
			p.Times += excuses
		}
		ps = append(ps, p)
	}
	return ps
}

func openDuringFault(l *ledger.Ledger, event int) bool {
	d := l.Find(event).Deliveries[0]
	return len(l.Steps) == 1 && l.Steps[0].Error == "" && len(d.Attempts) > 1 &&
		l.Steps[0].Overlaps(evidence.Span{From: d.Event.Sent, To: d.Attempts[1].Arrived})
}

// judge wants each check to name the events that were given its bugs, and no other.
func (ps plants) judge(outcome harness.Outcome) (m mistakes) {
	for _, c := range outcome.Checks {
		planted, found := 0, named(c)
		for _, p := range ps {
			if namer(p.Bug) != c.Name {
				continue
			}
			if slices.Contains(found, p.Event) {
				planted++
			} else {
				m.miss("%s does not name event %d (%s)", c.Name, p.Event, p.Bug)
			}
		}
		if c.Violations > planted {
			m.err("%s has %d violations, of which %d were planted: %+v", c.Name, c.Violations, planted, c.Examples)
		}
	}
	if len(outcome.Checks) == 0 || outcome.Verdict != check.Fail {
		m.miss("the broken sender was not failed")
	}
	for _, step := range outcome.Ledger.Steps {
		if step.Subject == history.Queue && step.Affected == 0 {
			m.miss("%s affected nothing", step.Label())
		}
	}
	return m
}

package capacity

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/receiver"
)

const ms = time.Millisecond

var models = map[string]model{
	"plain":           {slots: 20, delay: 100 * ms},
	"one slot":        {slots: 1, delay: 200 * ms},
	"slow receivers":  {slots: 200, delay: 5 * time.Second},
	"newest first":    {slots: 20, delay: 100 * ms, newestFirst: true},
	"random delays":   {slots: 20, delay: 100 * ms, randomDelay: true},
	"random arrivals": {slots: 30, delay: 100 * ms, poisson: true},
	"retries":         {slots: 20, delay: 100 * ms, flaky: 0.5, failures: 2, backoff: 3 * time.Second},
	"starved retries": {slots: 60, delay: 100 * ms, flaky: 0.5, failures: 2, backoff: time.Second, retriesLast: true},
	"polls":           {slots: 10, delay: 100 * ms, pollEvery: 1500 * ms},
	"polls seldom":    {slots: 5, delay: 100 * ms, pollEvery: 5 * time.Second},
}

func (r Result) story() string {
	var steps []string
	for _, s := range r.Steps {
		steps = append(steps, fmt.Sprintf("%v/s for %v+%vs: %s", s.Rate, s.Lead, s.Window, s.Result()))
	}
	return r.Answer + "\n" + strings.Join(steps, "\n")
}

func TestE2ESearchLandsJustBelowLittlesLaw(t *testing.T) {
	for name, m := range models {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed, start := range []float64{0.3, 0.9, 1.03} {
				m.seed = uint64(seed)
				r := m.search(t, start*m.ceiling())
				if share := r.MaxRate / m.ceiling(); share < 0.9 || share > 1.02 || r.Verdict != check.Pass || !r.Confirmed || r.LowerBound {
					t.Errorf("the ceiling is %v/s. %s", m.ceiling(), r.story())
				} else if r.Limit.Cause != BySlots || !strings.Contains(r.Limit.Evidence, fmt.Sprint(m.slots, " attempt")) {
					t.Errorf("%+v\n%s", r.Limit, r.story())
				}
			}
		})
	}
}

func TestThreePercentOverDoesNotHoldEvenAShortStep(t *testing.T) {
	for _, name := range []string{"plain", "newest first", "random delays"} {
		m := models[name]
		for share, want := range map[float64]Outcome{0.97: Held, 1.03: Growing} {
			if s := m.step(t, trial{rate: share * m.ceiling(), lead: time.Second, window: defaultWindow}); s.Outcome != want {
				t.Errorf("%s at %v of its ceiling: %s", name, share, s.Result())
			}
		}
	}
}

func TestAHiccupIsNotGrowth(t *testing.T) {
	for at := time.Duration(0); at < 8*time.Second; at += 500 * ms {
		m := model{slots: 20, delay: 100 * ms, freeze: span{at, at + 600*ms}}
		if s := m.step(t, trial{rate: 100, lead: time.Second, window: defaultWindow}); s.Outcome != Held {
			t.Errorf("frozen at %v: %s", at, s.Result())
		}
	}
}

func TestASlowGeneratorGivesOnlyALowerBound(t *testing.T) {
	r := model{slots: 100, delay: 10 * ms, generatorMax: 150}.search(t, 100)
	if r.Limit.Cause != ByHarness || !r.LowerBound || r.MaxRate > 151 || r.MaxRate < 135 || !strings.Contains(r.Answer, "at least") {
		t.Error(r.story())
	}
}

func TestLossIsACeilingOnlyIfLoadBringsItOn(t *testing.T) {
	for name, c := range map[string]struct {
		loses func(rate float64, event int) bool
		want  check.Verdict
	}{
		"always":     {func(_ float64, event int) bool { return event == 1 }, check.Fail},
		"rarely":     {func(_ float64, event int) bool { return event%900 == 899 }, check.Fail},
		"above 90/s": {func(rate float64, event int) bool { return rate > 90 && event%20 == 0 }, check.Pass},
	} {
		r := model{slots: 100, delay: 10 * ms, loses: c.loses}.search(t, 120)
		if r.Verdict != c.want || (r.MaxRate == 0) != (c.want == check.Fail) || !strings.Contains(r.Answer+fmt.Sprint(r.Warnings), "no-loss") {
			t.Errorf("%s: %s: %s", name, r.Verdict, r.story())
		}
	}
}

func TestWhatAReceiversLimitTurnsAwayIsNotCarried(t *testing.T) {
	step := trial{rate: 100, lead: time.Second, window: defaultWindow}
	for rule, want := range map[string]Outcome{"{above: 90/s, status: 429}": Growing, "{events: 10%, status: 429}": Held} {
		l := newLedger(step)
		l.Header.Promises.MaxAttempts = 1
		end := models["plain"].play(step, l.Header.Planned, func(_ time.Duration, r history.Record) {
			if r.Attempt != nil && r.Attempt.Event%10 == 0 {
				r.Attempt.Status = 429
			}
			mustAdd(t, l, r)
		})
		mustAdd(t, l, history.Record{End: &history.End{At: end + 2*time.Minute, Ending: history.Drained}})
		rules, err := receiver.ParseRules("[" + rule + "]")
		if err != nil {
			t.Fatal(err)
		}
		if s := judgeStep(t, step, l, [][]receiver.Rule{rules}, ""); s.Outcome != want || want != Held && limitOf(s, twoCores).Cause != ByReceivers {
			t.Errorf("%s: %+v", rule, s)
		}
	}
}

func TestOnlyAStepThatCannotHoldIsStopped(t *testing.T) {
	for name, m := range models {
		for overload, wantStop := range map[float64]bool{0.95: false, 1.03: false, 4: true} {
			step := trial{rate: overload * m.ceiling(), lead: time.Second, window: 30 * time.Second}
			if events, reason := m.watch(t, step); (reason != "") != wantStop || wantStop && events > step.events()*3/4 {
				t.Errorf("%s at %v of its ceiling: %q after %d of %d events", name, overload, reason, events, step.events())
			}
		}
	}
}

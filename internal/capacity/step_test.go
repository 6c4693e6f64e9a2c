package capacity

import (
	"cmp"
	"fmt"
	"slices"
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
	"polls":           {slots: 20, delay: 100 * ms, pollEvery: 1500 * ms},
}

func (r Result) story() string {
	var steps []string
	for _, s := range r.Steps {
		steps = append(steps, fmt.Sprintf("%v/s for %v+%vs: %s", s.Rate, s.Lead, s.Window, s.Result()))
	}
	return r.Answer + "\n" + strings.Join(steps, "\n")
}

func TestSearchLandsJustBelowLittlesLaw(t *testing.T) {
	for name, m := range models {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed, start := range []float64{0.3, 0.9, 1.03} {
				m.seed = uint64(seed)
				r := m.search(t, start*m.ceiling())
				if share := r.MaxRate / m.ceiling(); share < 0.9 || share > 1.02 || r.Verdict != check.Pass || !r.Confirmed || r.LowerBound {
					t.Errorf("the ceiling is %v/s. %s", m.ceiling(), r.story())
				} else if r.Limit.Cause != BySlots || !strings.Contains(r.Limit.Evidence, fmt.Sprint(m.slots, " attempt")) {
					t.Errorf("%+v", r.Limit)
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
		if s := newStep(step, l, check.Judge(l), [][]receiver.Rule{rules}, ""); s.Outcome != want || want != Held && limitOf(s, twoCores).Cause != ByReceivers {
			t.Errorf("%s: %+v", rule, s)
		}
	}
}

func TestOnlyAHopelessStepIsStopped(t *testing.T) {
	for name, m := range models {
		s := load(t, fmt.Sprintf("load: [{burst: 1}]\nendpoints: [{rules: [{delay: %v}]}]", m.delay))
		for overload, wantStop := range map[float64]bool{0.95: false, 1.03: false, 4: true} {
			step := trial{rate: overload * m.ceiling(), lead: time.Second, window: 20 * time.Second}
			type timed struct {
				at     time.Duration
				record history.Record
			}
			var records []timed
			l := newLedger(step)
			m.play(step, l.Header.Planned, func(at time.Duration, r history.Record) { records = append(records, timed{at, r}) })
			slices.SortStableFunc(records, func(a, b timed) int { return cmp.Compare(a.at, b.at) })

			o, reason := newLookout(step, s, history.Promises{}), ""
			for now := time.Duration(0); reason == "" && now < step.length()*3/4; now += 500 * ms {
				for ; len(records) > 0 && records[0].at <= now; records = records[1:] {
					mustAdd(t, l, records[0].record)
				}
				reason = o.reasonToStop(l, now)
			}
			if (reason != "") != wantStop {
				t.Errorf("%s at %v of its ceiling: %q", name, overload, reason)
			}
		}
	}
}

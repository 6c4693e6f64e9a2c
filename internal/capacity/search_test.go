package capacity

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/totals"
)

func searchWith(first, most float64, judge func(trial) (Step, error)) Result {
	s := search{first: first, most: most, window: defaultWindow, try: func(t trial) (Step, error) {
		step, err := judge(t)
		step.Rate, step.OfferedRate, step.Confirms = t.rate, t.rate, t.confirms
		return step, err
	}}
	err := s.run()
	return Question{}.conclude(s.steps, err, twoCores)
}

func holdsIf(holds bool) (Step, error) {
	if holds {
		return Step{Outcome: Held}, nil
	}
	return Step{Outcome: Growing, Reason: "the backlog grew", Evidence: Evidence{BacklogGrowth: 1}}, nil
}

func TestAnyCeilingIsFoundFromAnyStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, most := rapid.Float64Range(0.1, 1e5).Draw(t, "first"), rapid.Float64Range(1, 1e6).Draw(t, "most")
		// A short step may hold more than a long one, as with a sender that has a buffer.
		ceiling := rapid.Float64Range(1, 1e5).Draw(t, "ceiling")
		briefly := ceiling * rapid.Float64Range(1, 4).Draw(t, "briefly")
		r := searchWith(first, most, func(step trial) (Step, error) {
			if step.rate > most {
				t.Fatalf("it offered %v/s", step.rate)
			}
			return holdsIf(step.rate <= ceiling || step.rate <= briefly && !step.confirms)
		})
		want := min(ceiling, most)
		if r.MaxRate > want || r.MaxRate*precision < want || !r.Confirmed || r.LowerBound != (most <= ceiling && r.MaxRate == most) || len(r.Steps) > 40 ||
			!r.LowerBound && r.Limit.Cause != ByQueue {
			t.Fatal(r.story())
		}
	})
}

func TestTheOrderOfSteps(t *testing.T) {
	var rates []float64
	for _, s := range searchWith(60, 1e6, func(step trial) (Step, error) { return holdsIf(step.rate <= 197) }).Steps {
		rates = append(rates, s.Rate)
	}
	if want := []float64{60, 120, 240, 170, 202, 185, 193, 193}; !slices.Equal(rates, want) {
		t.Errorf("got %v, want %v", rates, want)
	}
}

func TestADisturbedStepIsRunAgain(t *testing.T) {
	tries := 0
	r := searchWith(100, 1e6, func(step trial) (Step, error) {
		if tries++; tries == 2 {
			return Step{Outcome: Lagged, disturbed: true}, nil
		}
		return holdsIf(step.rate <= 1000)
	})
	if r.MaxRate < 950 {
		t.Error(r.story())
	}
}

func TestAStepIsRunAgainIfAnotherSettledMore(t *testing.T) {
	unlucky := true
	r := searchWith(200, 1e6, func(step trial) (Step, error) {
		s, _ := holdsIf(step.rate <= 390)
		if s.SettledRate = min(step.rate, 390); unlucky && step.rate == 283 {
			s.Outcome, s.SettledRate, unlucky = Growing, 250, false
		}
		return s, nil
	})
	if r.MaxRate < 370 || unlucky {
		t.Error(r.story())
	}
}

func TestASearchThatFindsNothing(t *testing.T) {
	for want, step := range map[check.Verdict]Step{
		check.Inconclusive: {Outcome: Missed},
		check.Fail:         {Outcome: FailedCheck, FailedChecks: map[string]int{"signature-valid": 8}},
	} {
		r := searchWith(100, 1e6, func(trial) (Step, error) { return step, nil })
		if r.Verdict != want || r.MaxRate != 0 || !strings.Contains(r.Answer, "even at 1/s") {
			t.Errorf("%s: %s", r.Verdict, r.story())
		}
	}
}

func TestAnInterruptedSearchTellsWhatItKnows(t *testing.T) {
	for steps, want := range []float64{0, 100, 200, 200, 283} {
		r := searchWith(100, 1e6, func(step trial) (Step, error) {
			if steps--; steps < 0 {
				return Step{}, interrupted
			}
			return holdsIf(step.rate <= 300)
		})
		if r.Verdict != check.Inconclusive || r.MaxRate != want || r.Confirmed || r.LowerBound != (want > 0) || !strings.Contains(r.Answer, "interrupted") {
			t.Errorf("want %v/s: %s", want, r.story())
		}
	}
}

func TestKnee(t *testing.T) {
	for want, latencies := range map[float64][]totals.Seconds{
		0: {0.001, 0.003, 0.008}, // all but nothing
		2: {0.1, 0.15, 0.3, 4},
		3: {0.1, 0.9, 0.1, 4}, // one noisy step is no knee
	} {
		var curve []Step
		for i, p90 := range latencies {
			curve = append(curve, Step{Rate: float64(i + 1), Latency: &totals.Percentiles{P90: p90}})
		}
		if got := knee(curve); got != want {
			t.Errorf("%v: got %v, want %v", latencies, got, want)
		}
	}
}

func TestLimitsFollowTheEvidence(t *testing.T) {
	grew, cores := Evidence{BacklogGrowth: 10}, func(n float64) *Usage { return &Usage{Cores: n} }
	for _, c := range []struct {
		step       Step
		want       Cause
		lowerBound bool
	}{
		{Step{Evidence: grew, Sender: cores(1.3), Harness: cores(0.6)}, ByCPU, true},
		{Step{Evidence: grew, Sender: cores(0.98), Harness: cores(0.1)}, ByCPU, false},
		{Step{Evidence: grew, Sender: cores(0.5), Harness: cores(1.4)}, ByHarness, true},
		{Step{Evidence: grew, Sender: cores(0.2), MachineBusy: 1}, ByHarness, true},
		{Step{Evidence: Evidence{BacklogGrowth: 10, FullSlots: 8}, MachineBusy: 0.5}, BySlots, false},
		{Step{Evidence: Evidence{BacklogGrowth: 10, FullSlots: 8}, MachineBusy: 1}, BySlots, true},
		{Step{Evidence: Evidence{BacklogGrowth: 10, IntakeGrowth: 9, FullSlots: 8}}, ByIntake, false},
		{Step{FailedChecks: map[string]int{"accepts": 5}}, ByIntake, false},
		{Step{FailedChecks: map[string]int{"no-loss": 5}}, ByCheck, false},
		{Step{Evidence: Evidence{BacklogGrowth: 10, FullSlots: 1000}, MaxInFlight: new(1000)}, ByQueue, false},
		{Step{Evidence: grew}, ByQueue, false},
		{Step{Outcome: Missed}, ByExpectation, false},
		{Step{Outcome: Undecided}, ByUnknown, false},
	} {
		if got := limitOf(c.step, twoCores); got.Cause != c.want || got.lowerBound != c.lowerBound {
			t.Errorf("%+v: got %+v, want %s", c.step, got, c.want)
		}
	}
}

package report

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hookforge/hookforge/internal/gate"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/totals"
)

// odd lists the first so many of "partner"'s events.
func odd(count int) (events []int) {
	for i := range count {
		events = append(events, 2*i+1)
	}
	return events
}

func compare(base, next []summary.Summary, tolerances []gate.Tolerance) Comparison {
	return Comparison{gate.Compare(base, next, tolerances)}
}

func changed(r *madeRun, change func(*madeRun)) *madeRun {
	change(r)
	return r
}

func TestRegressions(t *testing.T) {
	exhausting := func(count int) *madeRun { return newRun(1000).with(dead, odd(count)...) }
	losing := func(count int) *madeRun { return newRun(1000).with(dropped, odd(count)...) }
	seeded := func(r *madeRun) { r.Seed = 2 }
	varying := func(r *madeRun) { r.Groups[1].Varies = true }
	known := func(r *madeRun) { r.KnownFailures = []string{"no-loss"} }
	intended := func(r *madeRun) { r.MustFail = []string{"no-loss"} }
	skipped := func(r *madeRun) { r.Planned, r.end.Ending, r.end.Reason = 0, history.Skipped, "no DLQ" }
	stalled := func(r *madeRun) {
		r.extra = append(r.extra, history.Record{Stall: &history.Stall{From: 9990 * ms, To: 10800 * ms}})
	}
	repeated := []int{200, 200}

	for name, test := range map[string]struct {
		base, next *madeRun
		want       string // part of a regression, or empty for none
	}{
		"the same":                   {exhausting(20), exhausting(20), ""},
		"better":                     {failing(), newRun(200), ""},
		"one more, same seed":        {exhausting(20), exhausting(21), "exhausted went from 20 to 21, past its limit of 20"},
		"one more retry":             {newRun(100), newRun(100).with(retried, 4), "shops.redeliveries went from 0 to 1"},
		"moved between groups":       {exhausting(1), newRun(1000).with(dead, 0), "shops.exhausted went from 0 to 1"},
		"a few more, other seed":     {exhausting(20), changed(exhausting(35), seeded), ""},
		"far more, other seed":       {exhausting(20), changed(exhausting(70), seeded), "exhausted went from 20 to 70"},
		"more, where timing decides": {changed(exhausting(200), varying), changed(exhausting(300), varying), ""},
		"far more there":             {changed(exhausting(100), varying), changed(exhausting(300), varying), "exhausted went from 100 to 300"},
		"one more beside that group": {changed(exhausting(100), varying), changed(exhausting(100).with(dead, 0), varying), "shops.exhausted went from 0 to 1"},
		"less load on the other group": {changed(newRun(2500), func(r *madeRun) {
			r.Groups[0].Weight = 4
			layout := r.Layout()
			r.answers = func(event int) []int { return [][]int{{200}, dead}[layout.Route(event).Group] }
		}), exhausting(500), ""},
		"twice the load":               {exhausting(200), newRun(2000).with(dead, odd(400)...), ""},
		"the same count of less load":  {newRun(4000).with(dead, odd(200)...), exhausting(200), "exhausted went from 200 to 200"},
		"twice as many, under chaos":   {exhausting(60).killed(ms), exhausting(130).killed(ms), "exhausted went from 60 to 130"},
		"excused duplicates":           {newRun(100).killed(500 * ms), newRun(100).with(repeated, odd(25)...).killed(500 * ms), ""},
		"a duplicate after a stall":    {newRun(1000), changed(newRun(1000).with(repeated, 999), stalled), ""},
		"a check that now fails":       {newRun(100), newRun(100).with(repeated, 3), "check success-is-final went from pass to fail"},
		"a check that is now skipped":  {newRun(100), changed(newRun(100), func(r *madeRun) { r.Sees.ID = false }), "check stable-id went from pass to skipped"},
		"skipped by another target":    {newRun(100), changed(newRun(100), func(r *madeRun) { skipped(r); r.Target = "other" }), ""},
		"skipped by the same":          {newRun(100), changed(newRun(100), skipped), "from pass to skipped: no DLQ"},
		"no longer drains":             {newRun(100), changed(newRun(100).with(dropped, 99), func(r *madeRun) { r.end = &history.End{At: time.Second, Ending: history.DrainLimit} }), "from pass to inconclusive"},
		"no longer starts":             {newRun(100), changed(newRun(0), func(r *madeRun) { r.end.Ending = history.SetupFailed }), "from pass to set-up failed"},
		"a stall that changed nothing": {changed(exhausting(20), stalled), exhausting(21), "past its limit of 20"},
		"a known failure":              {changed(losing(5), known), changed(losing(5), known), ""},
		"no longer a known one":        {changed(losing(5), known), losing(5), "from known failure to fail"},
		"one more lost, with noise":    {changed(losing(5).killed(ms), known), changed(changed(losing(6).killed(ms), seeded), known), "lost went from 5 to 6"},
		"lost on purpose":              {changed(losing(5).killed(ms), intended), changed(losing(90).killed(ms), intended), ""},
		"no longer lost on purpose":    {changed(losing(5), intended), changed(losing(0), intended), "from pass to fail"},
	} {
		c := compare([]summary.Summary{test.base.summary(t)}, []summary.Summary{test.next.summary(t)}, nil)
		got := strings.Join(regressions(c.Pairs[0]), "\n")
		if c.Regressed() != (test.want != "") || !strings.Contains(got, test.want) {
			t.Errorf("%s: want %q, got %q", name, test.want, got)
		}
	}
}

func TestAnInterruptedRunIsNeitherWorseNorNoWorse(t *testing.T) {
	interrupted := newRun(100).with(dropped, 99)
	interrupted.end = &history.End{At: time.Second, Ending: history.Interrupted}
	c := compare([]summary.Summary{newRun(100).summary(t)}, []summary.Summary{interrupted.summary(t)}, nil)
	if c.Regressed() || len(c.Undecided()) != 1 {
		t.Errorf("undecided %q, regressions %q", c.Undecided(), regressions(c.Pairs[0]))
	}
	wantAll(t, printed(func(w io.Writer) { c.Print(w) }), "UNDECIDED")
}

// Runs that differ only in their seed must compare equal, and a failure rate that has doubled must not.
func TestChanceAloneIsNoRegression(t *testing.T) {
	drawn := func(seed uint64, chance float64) summary.Summary {
		r, random := newRun(2000), rand.New(rand.NewPCG(seed, 0))
		r.Seed, r.answers = seed, func(int) (answers []int) {
			for len(answers) < 3 {
				if random.Float64() >= chance {
					return append(answers, 200)
				}
				answers = append(answers, 500)
			}
			return answers
		}
		return r.summary(t)
	}
	for _, chance := range []float64{0.02, 0.2, 0.45} {
		var runs []summary.Summary
		for seed := range uint64(15) {
			runs = append(runs, drawn(seed, chance))
		}
		worse := []summary.Summary{drawn(99, 2*chance+0.03)}
		for i := range runs {
			for k := range runs {
				if c := compare(runs[i:i+1], runs[k:k+1], nil); c.Regressed() {
					t.Errorf("chance %v, seeds %d and %d: %q", chance, i, k, regressions(c.Pairs[0]))
				}
			}
			if !compare(runs[i:i+1], worse, nil).Regressed() {
				t.Errorf("chance %v, seed %d: the doubled rate passed", chance, i)
			}
		}
	}
}

func TestTolerances(t *testing.T) {
	measured := func(p99 time.Duration, throughput float64, exhausted int) []summary.Summary {
		s := newRun(100).with(dead, odd(exhausted)...).summary(t)
		s.Metrics.Latency.P99, s.Metrics.Throughput, s.Metrics.DrainTime = totals.InSeconds(p99), &throughput, nil
		return []summary.Summary{s}
	}
	base := measured(100*ms, 1000, 2)
	base[0].Metrics.DrainTime = new(totals.Seconds(1))
	for _, test := range []struct {
		tolerances string
		next       []summary.Summary
		regressed  bool
	}{
		{"", measured(time.Minute, 1, 2), false},
		{"latency.p99=25%+20ms", measured(145*ms, 1000, 2), false},
		{"latency.p99 = 25% + 20ms", measured(146*ms, 1000, 2), true},
		{"latency.p99=200%", measured(300*ms, 1000, 2), false},
		{"throughput=10%", measured(ms, 5000, 2), false},
		{"throughput=10%+50/s", measured(ms, 849, 2), true},
		{"drain_time=1h", measured(ms, 1000, 2), true}, // it never drained
		{"exhausted=3;dlq=3;redeliveries=150%", measured(ms, 1000, 5), false},
		{"partner.exhausted=3;dlq=3;redeliveries=150%", measured(ms, 1000, 5), false},
		{"exhausted=2;dlq=3;redeliveries=150%", measured(ms, 1000, 5), true},
	} {
		var tolerances []gate.Tolerance
		for text := range strings.FieldsFuncSeq(test.tolerances, func(r rune) bool { return r == ';' }) {
			tolerances = append(tolerances, gate.Tolerance{})
			must(t, tolerances[len(tolerances)-1].UnmarshalText([]byte(text)))
		}
		if c := compare(base, test.next, tolerances); c.Regressed() != test.regressed || c.Err() != nil {
			t.Errorf("%s: %q, %v", test.tolerances, regressions(c.Pairs[0]), c.Err())
		}
	}

	var tolerance gate.Tolerance
	for _, text := range []string{"", "25%", "latency=5%", "latncy.p99=5%", "latency.p99=", "latency.p99=20", "latency.p99=-5%", "latency.p99=NaN%", "exhausted=1s", "lost=1"} {
		if tolerance.UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
	must(t, tolerance.UnmarshalText([]byte("shopz.latency.p99=5%")))
	if compare(base, base, []gate.Tolerance{tolerance}).Err() == nil {
		t.Error("a tolerance on a misspelt group gated nothing, silently")
	}
}

func TestOnlyRunsOfOneScenarioAreCompared(t *testing.T) {
	named := func(names ...string) (runs []summary.Summary) {
		for _, name := range names {
			runs = append(runs, changed(newRun(4), func(r *madeRun) { r.Scenario = name }).summary(t))
		}
		return runs
	}
	c := compare(named("kept", "too", "gone"), named("kept", "too", "fresh"), nil)
	wantAll(t, printed(func(w io.Writer) { c.Print(w) }), "but not run: gone", "not compared: fresh", "NO REGRESSION 2 scenarios compared")
	if err := compare(named("a"), named("b"), nil).Err(); c.Err() != nil || err == nil {
		t.Errorf("errors: %v and %v", c.Err(), err)
	}
}

func TestARegressionTurnsTheSuitesFilesRed(t *testing.T) {
	suite := t.TempDir()
	runs := []summary.Summary{newRun(10).with(dead, 1).save(t, suite)}
	against := compare([]summary.Summary{newRun(10).summary(t)}, runs, nil)
	must(t, WriteSuite(suite, runs, &against))
	must(t, MendSuite(suite, runs))
	wantAll(t, content(t, suite, JUnitFile), `failures="1"`, `<failure message="metric exhausted went from 0 to 1`)
	wantAll(t, content(t, suite, MarkdownFile), "## HookForge: ❌ regression", "| ❌ exhausted | 0 | 1 | +1 | 0 |")
}

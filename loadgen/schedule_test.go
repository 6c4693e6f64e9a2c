package loadgen

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hookforge/hookforge/internal/yamlfile"
)

const ms = time.Millisecond

type scenario struct {
	Load     []Phase  `yaml:"load"`
	Arrivals Arrivals `yaml:"arrivals"`
	Payload  Payload  `yaml:"payload"`
}

func decode(text string) (s scenario, err error) {
	file, err := yamlfile.Parse("s.yaml", []byte(text))
	if err == nil {
		err = file.Decode(&s)
	}
	return s, err
}

// scheduleOf takes the phases of a load, in YAML.
func scheduleOf(t testing.TB, phases string) *Schedule {
	t.Helper()
	s, err := decode("load: [" + phases + "]")
	if err != nil {
		t.Fatal(err)
	}
	return must(NewSchedule(s.Load, Even, 1, ""))(t)
}

type fataler interface{ Fatal(...any) }

func must[T any](value T, err error) func(fataler) T {
	return func(t fataler) T {
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func timesOf(s *Schedule) (times []time.Duration) {
	for _, at := range s.All() {
		times = append(times, at)
	}
	return times
}

func TestCounts(t *testing.T) {
	for _, c := range []struct {
		phases   string
		count    int
		duration time.Duration
		peak     Rate
	}{
		{"{rate: 200/s, for: 10s}", 2000, 10 * time.Second, 200},
		{"{rate: 1000/h, for: 3h}", 3000, 3 * time.Hour, 1000.0 / 3600},
		{"{rate: 0.1/s, for: 30s}", 3, 30 * time.Second, 0.1},
		{"{rate: 1/s, for: 2500ms}", 3, 2500 * ms, 1},
		{"{rate: 200/s, to: 1000/s, for: 5s}", 3000, 5 * time.Second, 1000},
		{"{rate: 0/s, to: 100/s, for: 2s}, {rate: 100/s, to: 0/s, for: 2s}", 200, 4 * time.Second, 100},
		{"{rate: 0/s, for: 1s}, {burst: 5000}, {pause: 2s}", 5000, 3 * time.Second, 5000},
	} {
		s := scheduleOf(t, c.phases)
		if s.Count() != c.count || len(timesOf(s)) != c.count || s.Duration() != c.duration || s.PeakRate() != c.peak {
			t.Errorf("%s: %d events in %v, peak %v", c.phases, s.Count(), s.Duration(), s.PeakRate())
		}
	}
}

func TestPhasesFollowEachOther(t *testing.T) {
	got := timesOf(scheduleOf(t, "{pause: 1s}, {rate: 4/s, for: 500ms}, {burst: 2}, {rate: 0/s, to: 8/s, for: 1s}"))
	want := []time.Duration{1000 * ms, 1250 * ms, 1500 * ms, 1500 * ms, 1500 * ms, 2000 * ms, 2207106781, 2366025404}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEvenTimesDoNotDrift(t *testing.T) {
	for event, at := range scheduleOf(t, "{rate: 20/s, for: 24h}").All() {
		if at != time.Duration(event)*50*ms {
			t.Fatalf("event %d is due at %v", event, at)
		}
	}
}

func TestWholeCountsAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		period := rapid.SampledFrom([]time.Duration{time.Second, time.Minute, 7 * time.Minute, time.Hour}).Draw(t, "period")
		each, periods := rapid.IntRange(1, 1_000_000).Draw(t, "each"), rapid.IntRange(1, 2000).Draw(t, "periods")
		phase := Phase{Rate: new(Rate(float64(each) / period.Seconds())), For: Duration(period) * Duration(periods)}
		if got := must(NewSchedule([]Phase{phase}, Even, 1, ""))(t).Count(); got != each*periods {
			t.Fatalf("got %d events, want %d", got, each*periods)
		}
	})
}

var phases = rapid.Custom(func(t *rapid.T) Phase {
	rate := func() *Rate { return new(Rate(rapid.IntRange(0, 3000).Draw(t, "rate")) / 7) }
	length := Duration(rapid.Int64Range(1, 5e9).Draw(t, "length"))
	return rapid.SampledFrom([]Phase{
		{Pause: length}, {Burst: int(length%50) + 1}, {Rate: rate(), For: length}, {Rate: rate(), To: rate(), For: length},
	}).Draw(t, "phase")
})

func TestEventsAreCountedAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		load := append(rapid.SliceOfN(phases, 0, 5).Draw(t, "load"), Phase{Burst: 1})
		seed := rapid.Uint64().Draw(t, "seed")
		even, random := must(NewSchedule(load, Even, seed, ""))(t), must(NewSchedule(load, Poisson, seed, ""))(t)
		for _, s := range []*Schedule{even, random} {
			times := timesOf(s)
			if len(times) != even.Count() || !slices.IsSorted(times) || times[0] < 0 || times[len(times)-1] != s.Duration() {
				t.Fatalf("%d events in %v are due at %v", even.Count(), s.Duration(), times)
			}
			if !slices.Equal(times, timesOf(s)) {
				t.Fatal("a second walk differs")
			}
		}
	})
}

// The area under the rate, up to an event's time, is the event's number.
func TestRampsFollowTheirRate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := rapid.Float64Range(0, 500).Draw(t, "from"), rapid.Float64Range(0, 500).Draw(t, "to")
		if from+to < 0.01 {
			to = 1
		}
		s := must(NewSchedule([]Phase{{Rate: new(Rate(from)), To: new(Rate(to)), For: 4e9}}, Even, 1, ""))(t)
		for event, at := range s.All() {
			x := at.Seconds()
			if area := from*x + (to-from)*x*x/8; math.Abs(area-float64(event)) > 1e-5 {
				t.Fatalf("event %d is due at %v, where the area is %v", event, at, area)
			}
		}
	})
}

func TestPoissonArrivals(t *testing.T) {
	times := func(seed uint64, to Rate) []time.Duration {
		return timesOf(must(NewSchedule([]Phase{{Rate: new(Rate(1000)), To: &to, For: 100e9}}, Poisson, seed, ""))(t))
	}
	steady := times(1, 1000)
	if !slices.Equal(steady, times(1, 1000)) || slices.Equal(steady, times(2, 1000)) {
		t.Error("the times must depend on the seed, and on nothing else")
	}
	for _, gap := range []time.Duration{ms / 10, ms, 3 * ms} {
		longer := 0
		for i, at := range steady[1:] {
			if at-steady[i] > gap {
				longer++
			}
		}
		if got, want := float64(longer)/1e5, math.Exp(-float64(gap)/float64(ms)); math.Abs(got-want) > 0.005 {
			t.Errorf("%.3f of the gaps exceed %v, want %.3f", got, gap, want)
		}
	}
	// Falling to 0, three quarters of the events come in the first half.
	if early, _ := slices.BinarySearch(times(1, 0), 50*time.Second); early < 37000 || early > 38000 {
		t.Errorf("%d of 50000 events came in the first half", early)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"load: [{}]":                                    "a phase needs a rate",
		"load: [{burst: 0}]":                            "above zero",
		"load: [{burst: -1}]":                           "load.0.burst: a burst has from 1",
		"load: [{rate: 5/s}]":                           "needs a length",
		"load: [{rate: 5/s, for: 1s, burst: 3}]":        "s.yaml:1:36: load.0.burst: rate and burst cannot share",
		"load: [{pause: 1s, for: 1s}]":                  "for goes with a rate",
		"load: [{burst: 1, to: 1/s}]":                   "to needs a rate",
		"load: [{burst: 1, speed: 2}]":                  "speed goes with a replay",
		"load: [{replay: a.csv, speed: 0}]":             "above 0",
		"load: [{rate: 1/s, to: 1e9/s, for: 1s}]":       "load.0.to: a rate is from 0/s to 10000000/s",
		"load: [{rate: 1000000/s, for: 1h}]":            "at most 2000000000 events",
		"load: [{burst: 2000000000}, {burst: 1}]":       "load.1: a load has at most",
		"load: [{rate: 1/h, for: 300d}, {pause: 300d}]": "366 days",
		"load: [{pause: 1s}]":                           "no events",
		"load: [{replay: missing.csv}]":                 "load.0: replay: open missing.csv",
		"arrivals: poison":                              `did you mean "poisson"`,
		"payload: {size: 10}":                           "from 64B",
		"payload: {size: 9MB}":                          "to 8MB",
		"payload: {size: 1KB, files: a.json}":           "only one of",
		"payload: {inline: []}":                         "at least one",
		`payload: {inline: ['{}', '{"a":']}`:            "payload.inline.1: not valid JSON",
	} {
		s, err := decode(text)
		if err == nil {
			_, err = NewSchedule(s.Load, s.Arrivals, 1, "")
		}
		wantError(t, err, want)
	}
}

func BenchmarkSchedule(b *testing.B) {
	for _, arrivals := range []Arrivals{Even, Poisson} {
		b.Run(string(arrivals), func(b *testing.B) {
			s := must(NewSchedule([]Phase{{Rate: new(Rate(1e6)), For: Duration(b.N) * 1000}}, arrivals, 1, ""))(b)
			for range s.All() {
			}
		})
	}
}

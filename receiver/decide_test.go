package receiver

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hookforge/hookforge/internal/history"
)

func oneGroupDecider(seed uint64, endpoints, planned int, rules []Rule) *Decider {
	return NewDecider(seed, history.NewLayout([]history.Group{{Count: endpoints, Weight: 1}}), planned, [][]Rule{rules})
}

func TestTheFirstRuleThatHoldsAnswers(t *testing.T) {
	d := oneGroupDecider(1, 1, 10, parse(t, `
- {during: 2s..7s, status: 503, retry_after: 1200ms}
- {attempts: 1..2, status: 500}
- {above: 3, status: 429}
- {attempts: 4, status: 307}
- {during: 6s..8s, fault: refuse}`))
	for _, c := range []struct {
		now           time.Duration
		attempt, open int
		want          Answer
	}{
		{2*time.Second - 1, 1, 1, Answer{Status: 500}},
		{2 * time.Second, 1, 1, Answer{Status: 503, RetryAfter: 2 * time.Second}},
		{6 * time.Second, 1, 1, Answer{Fault: Refuse}},
		{8 * time.Second, 2, 9, Answer{Status: 500}},
		{8 * time.Second, 3, 3, Answer{Status: 200}},
		{8 * time.Second, 3, 4, Answer{Status: 429}},
		{8 * time.Second, 4, 1, Answer{Status: 307, Fault: Redirect}},
	} {
		if got := d.Decide(c.now, Arrival{Attempt: c.attempt, Open: c.open}); got != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestSharesOfEventsAreExactAndDisjoint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout := history.NewLayout([]history.Group{
			{Count: 1, Weight: rapid.IntRange(1, 5).Draw(t, "other weight")},
			{Count: rapid.IntRange(1, 12).Draw(t, "endpoints"), Weight: rapid.IntRange(1, 5).Draw(t, "weight")},
		})
		planned := rapid.IntRange(1, 3000).Draw(t, "planned")
		events := layout.GroupEvents(planned)[1]
		var rules []Rule
		want := map[int]int{}
		for i, room, left := 0, 1000, events; i < 3; i++ {
			perMille := rapid.IntRange(0, room).Draw(t, "share")
			rules = append(rules, Rule{Events: new(Share(perMille) / 1000), Status: 400 + i})
			want[400+i] = min((perMille*events+500)/1000, left)
			room, left = room-perMille, left-want[400+i]
		}
		d := NewDecider(rapid.Uint64().Draw(t, "seed"), layout, planned, [][]Rule{nil, rules})
		got := map[int]int{}
		for event := range planned {
			endpoint := layout.Route(event).FirstEndpoint
			first := d.Decide(0, Arrival{Event: event, Endpoint: endpoint, Attempt: 1})
			if later := d.Decide(time.Hour, Arrival{Event: event, Endpoint: endpoint, Attempt: 7}); later != first {
				t.Fatalf("event %d got %v, then %v", event, first, later)
			}
			got[first.Status]++
		}
		for status, n := range want {
			if got[status] != n {
				t.Fatalf("%d of %d events got %d, want %d", got[status], events, status, n)
			}
		}
	})
}

func TestSharesOverAWholeStartAfresh(t *testing.T) {
	d := oneGroupDecider(1, 1, 1000, parse(t, "[{attempts: 1, events: 60%, status: 500}, {attempts: 2, events: 60%, status: 500}]"))
	for attempt := 1; attempt <= 2; attempt++ {
		failed := 0
		for event := range 1000 {
			if d.Decide(0, Arrival{Event: event, Attempt: attempt}).Status == 500 {
				failed++
			}
		}
		if failed != 600 {
			t.Errorf("attempt %d: %d failed, want 600", attempt, failed)
		}
	}
}

func TestSharesSpreadOverEndpointsAndTime(t *testing.T) {
	const events = 60_000
	for _, share := range []Share{0.1, 0.25, 0.4, 0.5, 0.6667, 0.75} {
		for _, endpoints := range []int{2, 3, 4, 5, 10} {
			d := oneGroupDecider(7, endpoints, events, []Rule{{Events: &share, Status: 400}})
			picked, total := make([]float64, endpoints), 0.0
			for event := range events {
				if d.Decide(0, Arrival{Event: event, Endpoint: event % endpoints, Attempt: 1}).Status == 400 {
					picked[event%endpoints]++
					total++
				}
				if drift := total - float64(share)*float64(event+1); math.Abs(drift) > float64(endpoints) {
					t.Fatalf("%v over %d: %.1f off after %d events", share, endpoints, drift, event+1)
				}
			}
			for endpoint, n := range picked {
				if got := n * float64(endpoints) / events; math.Abs(got-float64(share)) > 0.025 {
					t.Errorf("%v over %d: endpoint %d has %.3f", share, endpoints, endpoint, got)
				}
			}
		}
	}
}

func TestTheSeedDecidesWhoFails(t *testing.T) {
	for _, text := range []string{"[{events: 10%, status: 500}]", "[{chance: 10%, status: 500}]"} {
		failures := func(seed uint64) (events []int) {
			d := oneGroupDecider(seed, 1, 500, parse(t, text))
			for event := range 500 {
				if d.Decide(0, Arrival{Event: event, Attempt: 1}).Status == 500 {
					events = append(events, event)
				}
			}
			return events
		}
		if first, again := failures(1), failures(1); !slices.Equal(first, again) || slices.Equal(first, failures(2)) {
			t.Errorf("%s does not follow the seed", text)
		}
	}
}

func TestChanceIsDrawnForEachAttemptAndRule(t *testing.T) {
	const events = 100_000
	d := oneGroupDecider(1, 1, events, parse(t, "[{chance: 20%, status: 500}, {chance: 20%, status: 503}]"))
	got := map[string]float64{}
	for event := range events {
		first, second := d.Decide(0, Arrival{Event: event, Attempt: 1}), d.Decide(0, Arrival{Event: event, Attempt: 2})
		got[fmt.Sprint(first.Status)]++
		got[fmt.Sprint(first.Status, second.Status)]++
	}
	for statuses, want := range map[string]float64{"500": 0.2, "503": 0.16, "500 500": 0.04} {
		if share := got[statuses] / events; math.Abs(share-want) > 0.005 {
			t.Errorf("%s: %.4f, want %.2f", statuses, share, want)
		}
	}
}

func TestDelaysHaveTheirPercentiles(t *testing.T) {
	const events = 100_000
	d := oneGroupDecider(1, 1, events, parse(t, "[{delay: {p50: 20ms, p99: 200ms}}]"))
	var delays []time.Duration
	for event := range events {
		delays = append(delays, d.Decide(0, Arrival{Event: event, Attempt: 1}).Delay)
	}
	slices.Sort(delays)
	for index, want := range map[int]time.Duration{events / 2: 20 * time.Millisecond, events * 99 / 100: 200 * time.Millisecond} {
		if got := delays[index]; (got - want).Abs() > want/20 {
			t.Errorf("got %v, want about %v", got, want)
		}
	}
}

func TestARateCountsOnlyWhatItAdmits(t *testing.T) {
	for _, c := range []struct {
		rules       string
		burst, want int
	}{
		{"[{above: 100/s, status: 429}]", 100, 1099},
		{"[{above: 3/s, status: 429}]", 3, 32},
		{"[{above: 30/m, status: 429}]", 1, 5},
		// If the first rule counted what the second turns away, it would admit too few.
		{"[{above: 4/s, status: 429}, {above: 3/s, status: 429}]", 3, 32},
	} {
		d := oneGroupDecider(1, 2, 2, parse(t, c.rules))
		admitted, burst := 0, 0
		for range 500 {
			if d.Decide(0, Arrival{Event: 1, Endpoint: 1, Attempt: 1}).Status == 200 {
				burst++
			}
		}
		for now := time.Duration(0); now < 10*time.Second; now += time.Millisecond {
			if d.Decide(now, Arrival{Attempt: 1}).Status == 200 {
				admitted++
			}
		}
		if burst != c.burst || admitted != c.want {
			t.Errorf("%s: a burst of %d and %d in 10s, want %d and %d", c.rules, burst, admitted, c.burst, c.want)
		}
	}
}

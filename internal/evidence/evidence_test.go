package evidence

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hookforge/hookforge/internal/history"
)

const ms = time.Millisecond

func TestSpansAndCoversCountLikeALoop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := rapid.Custom(func(t *rapid.T) Span {
			from := rapid.IntRange(0, 40).Draw(t, "from")
			return Span{time.Duration(from), time.Duration(from + rapid.IntRange(0, 9).Draw(t, "length"))}
		})
		var set spans
		var union cover
		query, overlapping, covered := span.Draw(t, "query"), 0, map[time.Duration]bool{}
		for _, s := range rapid.SliceOf(span).Draw(t, "spans") {
			set.add(s)
			union.add(s)
			if s.Overlaps(query) {
				overlapping++
			}
			for at := max(s.From, query.From); at < min(s.To, query.To); at++ {
				covered[at] = true
			}
		}
		if set.overlapping(query) != overlapping || int(union.within(query)) != len(covered) {
			t.Fatalf("got %d and %d, want %d and %d", set.overlapping(query), union.within(query), overlapping, len(covered))
		}
	})
}

func runWith(t *testing.T, stalls ...history.Stall) *Run {
	r := New(&history.Header{Groups: []history.Group{{}}, Promises: history.Promises{RetryWithin: time.Second}})
	for _, stall := range stalls {
		if err := r.Add(history.Record{Stall: &stall}); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

func stall(from, to time.Duration) history.Stall { return history.Stall{From: from * ms, To: to * ms} }

func TestStallsThatComeThickAndFastAreOnePeriod(t *testing.T) {
	run := runWith(t, stall(1500, 1700), stall(1000, 1200), stall(1300, 1400), stall(5000, 5100), stall(5900, 6000))
	var r Reading
	run.Read(&r, SlowHarness, 0, &history.Publish{}, nil)
	for what, c := range map[string][2]time.Duration{
		"stalled":      {run.Stalled(1100*ms, 5050*ms), 450 * ms},
		"a period":     {r.starved(1650*ms, 2000*ms), 700 * ms},
		"stalls apart": {r.starved(5950*ms, 7000*ms), 100 * ms},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %v, want %v", what, c[0], c[1])
		}
	}
	if r.Faults(9000*ms) != 1 || r.Excuse(1, 9000*ms) != "a stall of the harness" {
		t.Errorf("%d faults, the first %q", r.Faults(9000*ms), r.Excuse(1, 9000*ms))
	}
}

func TestAQueueIsNotSlowForStandingStillWithTheHarness(t *testing.T) {
	slowCall := history.Stall{From: 990 * ms, To: 3010 * ms, Of: history.Queue}
	for delayed, run := range map[bool]*Run{true: runWith(t, slowCall), false: runWith(t, slowCall, stall(1000, 3000))} {
		var r Reading
		if run.Read(&r, Any, 0, &history.Publish{}, nil); (r.Expired(9000*ms) > 0) != delayed {
			t.Errorf("delayed is not %v", delayed)
		}
	}
}

// Each reading admits what the one before it does, and its intervals hold that one's.
func TestAMoreLenientReadingKnowsLess(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		at := func(name string, most int) time.Duration {
			return time.Duration(rapid.IntRange(0, most).Draw(rt, name)) * ms
		}
		var stalls []history.Stall
		for range 5 {
			from := at("from", 5000)
			stalls = append(stalls, history.Stall{From: from, To: from + at("length", 1500), Of: rapid.SampledFrom([]history.Subject{"", history.Queue, history.Service}).Draw(rt, "of")})
		}
		run, a := runWith(t, stalls...), &history.Attempt{Arrived: at("arrived", 5000), Status: 200, HungUp: rapid.Bool().Draw(rt, "hung up")}
		a.Ended = a.Arrived + at("took", 1000)
		var strict, lenient Reading
		for cause := range Any {
			run.Read(&strict, cause, 0, &history.Publish{}, []*history.Attempt{a})
			run.Read(&lenient, cause+1, 0, &history.Publish{}, []*history.Attempt{a})
			s, l := strict.Attempts[0], lenient.Attempts[0]
			if l.Began > s.Began || l.Over.From > s.Over.From || l.Over.To < s.Over.To || l.Heard > s.Heard || lenient.Allowance(l.Over.To) < strict.Allowance(l.Over.To) {
				rt.Fatalf("with %v: %+v, and before it %+v", cause+1, l, s)
			}
		}
	})
}

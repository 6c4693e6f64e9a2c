package delivery

import (
	"context"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/hookforge/hookforge/service/internal/store"
)

func testSlots(concurrency, perEndpoint int, rateLimit float64) *slots {
	s := newSlots(&Setup{Concurrency: concurrency, EndpointConcurrency: perEndpoint})
	s.endpoint = func(store.EndpointID) *store.Endpoint { return &store.Endpoint{RateLimit: rateLimit} }
	return s
}

func TestEveryWaitingJobIsServedWithinTheLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		concurrency, perEndpoint := rapid.IntRange(1, 8).Draw(t, "concurrency"), rapid.IntRange(1, 8).Draw(t, "perEndpoint")
		jobs := rapid.SliceOfN(rapid.IntRange(1, 5), 1, 60).Draw(t, "jobs")
		uses := rapid.SliceOfN(rapid.SampledFrom([]slotUse{unused, endedInTime, endedSlowly, timedOut}), len(jobs), len(jobs)).Draw(t, "uses")
		s := testSlots(concurrency, perEndpoint, 0)
		for _, id := range jobs {
			l := s.lane(store.EndpointID(id))
			l.waiting = append(l.waiting, make(chan struct{}))
			s.serve(l)
		}
		for _, use := range uses {
			var running []*lane
			for id := range store.EndpointID(6) {
				l := s.lane(id)
				if l.Running > perEndpoint {
					t.Fatalf("%d attempts at one endpoint", l.Running)
				}
				for range l.Running {
					running = append(running, l)
				}
			}
			if len(running) == 0 || len(running) > concurrency {
				t.Fatalf("%d attempts while jobs wait", len(running))
			}
			s.release(running[rapid.IntRange(0, len(running)-1).Draw(t, "ends")], use)
		}
		if s.Running != 0 || s.RunningTimedOut != 0 {
			t.Fatalf("left with %+v", s.Slots)
		}
	})
}

func TestEndpointsThatTimeOutShareHalfTheSlots(t *testing.T) {
	s := testSlots(20, 20, 0)
	for id := range store.EndpointID(30) {
		s.release(s.tryAcquire(id), timedOut)
	}
	for id := range store.EndpointID(30) {
		s.tryAcquire(id)
	}
	if s.Running != 10 || s.tryAcquire(99) == nil {
		t.Errorf("they hold %d of 20", s.Running)
	}
}

func TestOnlyRequestsSpendTheRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := testSlots(10, 10, 0.25), time.Now()
		for _, use := range []slotUse{endedInTime, unused, unused, endedInTime, endedInTime} {
			s.release(s.acquire(context.Background(), 1), use)
		}
		if took := time.Since(began); took != 8*time.Second {
			t.Errorf("three requests took %v", took)
		}
	})
}

func TestLanesAreFreedOnceTheyHoldNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const running, owed, idle = 1, 2, 3
		s := testSlots(10, 10, 0.25)
		s.tryAcquire(running)
		s.release(s.tryAcquire(owed), timedOut)
		s.release(s.tryAcquire(idle), endedInTime)
		for _, want := range [][]store.EndpointID{{running, owed, idle}, {running, owed}} {
			s.forget(func(id store.EndpointID) bool { return id == owed })
			if got := slices.Sorted(maps.Keys(s.lanes)); !slices.Equal(got, want) {
				t.Errorf("kept %d, want %d", got, want)
			}
			time.Sleep(4 * time.Second) // in which the rate limit's token comes back
		}
	})
}

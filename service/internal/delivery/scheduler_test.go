package delivery

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookforge/hookforge/service/internal/store"
	"github.com/hookforge/hookforge/service/policy"
)

// limitedScheduler has endpoints that take one request in four seconds.
func limitedScheduler() *scheduler {
	s := newScheduler(&Setup{Slots: policy.Slots{Concurrency: 10, EndpointConcurrency: 10}})
	s.endpoint = func(id store.EndpointID) *store.Endpoint { return &store.Endpoint{ID: id, RateLimit: 0.25} }
	return s
}

func TestOnlyRequestsSpendTheRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := limitedScheduler(), time.Now()
		for _, used := range []bool{true, false, false, true, true} {
			s.acquire(t.Context(), 1)
			if used {
				s.release(1, policy.Ending{})
			} else {
				s.releaseUnused(1)
			}
		}
		if took := time.Since(began); took != 8*time.Second {
			t.Errorf("three requests took %v", took)
		}
	})
}

func TestLanesAreFreedOnceTheyHoldNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const running, owed, idle = 1, 2, 3
		s := limitedScheduler()
		for _, id := range []store.EndpointID{running, owed, idle} {
			s.tryAcquire(id)
		}
		s.release(owed, policy.Ending{TimedOut: true})
		s.release(idle, policy.Ending{})
		for _, want := range [][]store.EndpointID{{running, owed, idle}, {running, owed}} {
			s.recount(map[store.EndpointID]store.Backlog{owed: {Queued: 1}}, time.Now())
			if got := slices.Sorted(maps.Keys(s.lanes)); !slices.Equal(got, want) {
				t.Errorf("kept %d, want %d", got, want)
			}
			time.Sleep(4 * time.Second) // in which the rate limit's token comes back
		}
	})
}

func TestPollsGoOnThoughAWaitingJobTakesTheFreedSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, polled := limitedScheduler(), false
		for id := range store.EndpointID(11) {
			go s.acquire(t.Context(), id)
			synctest.Wait()
		}
		go func() { polled = s.awaitFree(t.Context()) }()
		synctest.Wait()
		s.release(0, policy.Ending{})
		synctest.Wait()
		if !polled || s.Free() != 0 {
			t.Errorf("polled: %v, with %v slots free", polled, s.Free())
		}
	})
}

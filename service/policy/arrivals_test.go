package policy

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A consumer that is behind, on a queue that gives jobs oldest first or by chance, sweeps under 1% of them.
func TestABacklogIsNotTakenAsLoss(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const lease = 3 * time.Second
		depth, perSweep := rapid.IntRange(100, 2000).Draw(t, "depth"), rapid.IntRange(10, 500).Draw(t, "perSweep")
		inOrder, random := rapid.Bool().Draw(t, "inOrder"), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var a Arrivals
		now, queued, swept, received := epoch, slices.Repeat([]time.Time{epoch}, depth), 0, 0
		for ; received < 3*depth; received += perSweep {
			now = now.Add(Pulse(lease))
			for range perSweep {
				i := 0
				if !inOrder {
					i = random.IntN(depth)
				}
				a.Arrived(now.Sub(queued[i]))
				queued = append(slices.Delete(queued, i, i+1), now)
			}
			a.Polled(now, true)
			for lost := a.LostBefore(lease); queued[0].Before(lost); swept++ {
				queued = append(queued[1:], now)
			}
		}
		if swept*100 >= received {
			t.Fatalf("%d of %d were swept", swept, received)
		}
	})
}

func TestLossShowsWhileOtherJobsArriveOnTime(t *testing.T) {
	const lease = 3 * time.Second
	var a Arrivals
	if !a.LostBefore(lease).Before(time.Unix(0, 0)) {
		t.Error("jobs are lost before any poll")
	}
	a.Arrived(time.Hour) // the last of a backlog
	now := epoch
	for ; !a.LostBefore(lease).After(epoch); now = now.Add(Pulse(lease)) {
		a.Arrived(20 * time.Millisecond)
		a.Polled(now, false)
	}
	if took := now.Sub(epoch); took < Grace(lease) || took > LongestSilence(0, lease, nil) {
		t.Errorf("it showed after %v", took)
	}
	if before := a.LostBefore(lease); !a.LostBefore(lease).Equal(before) {
		t.Error("the horizon moved without a poll")
	}
}

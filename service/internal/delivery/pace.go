package delivery

import (
	"sync/atomic"
	"time"

	"github.com/hookforge/hookforge/service/policy"
)

// pace decides how many jobs leave the outbox while very many endpoints wait there, as after a
// wide fan-out or an outage. No bound on one endpoint holds those back, and together they would
// fill the queue and the slots. So they get the slots that are spare, and a new event finds room.
type pace struct {
	lease time.Duration
	// The latest round's time, and its size less the attempts that have ended since.
	last time.Time
	left atomic.Int64
	// The free slots before the latest round that had none spare, and its time.
	freeBefore int
	squeezed   time.Time
}

func (p *pace) released(jobs int, now time.Time) {
	if jobs > 0 {
		p.last = now
		p.left.Store(int64(jobs))
	}
}

// attemptEnded reports whether that makes the next round due.
func (p *pace) attemptEnded() bool { return p.left.Add(-1) == 0 }

// due reports whether the latest round has had the time to show in the slots.
func (p *pace) due(now time.Time) bool {
	return p.left.Load() <= 0 || now.Sub(p.last) >= policy.RefillEvery
}

// room is the size of a round that is due. With no slot spare, its jobs
// still get half of the free ones, or slow endpoints could starve them. Those must have come
// back before the next half is taken, or endpoints that hang would take them all.
func (p *pace) room(slots policy.Slots, now time.Time) int {
	free := slots.Concurrency - slots.Running
	switch {
	case slots.Spare() > free/2:
		p.freeBefore = 0
		return slots.Spare()
	case free > p.freeBefore*3/4 || now.Sub(p.squeezed) > p.lease:
		p.freeBefore, p.squeezed = free, now
		return max(free/2, 1)
	default:
		return 0
	}
}

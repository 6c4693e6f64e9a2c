package policy

import "time"

// round is the latest refill while over WideFanOut endpoints wait in the outbox, as after a wide
// fan-out or an outage. No window holds those back, and together they would fill the queue and
// the slots. So each round gets the slots that are spare, and a new event finds room.
type round struct {
	at   time.Time
	left int // its size, less the attempts that have ended since
	// The free slots before the latest round that had none spare, and its time.
	freeBefore int
	shortAt    time.Time
}

// Round is how many jobs those endpoints may queue now, all together: none until the last round has had the
// time to show in the slots. With no slot spare they still get half of the free ones, or slow endpoints could
// starve them. Those must have come back before the next half is taken, or endpoints that hang would take them all.
func (s *Scheduler[J]) Round(now time.Time) int {
	r, free, spare := &s.round, int(s.Free()), int(s.Free()-s.tenth())
	switch {
	case r.left > 0 && now.Sub(r.at) < RefillEvery:
		return 0
	case spare > free/2:
		r.freeBefore = 0
		return spare
	case free > r.freeBefore*3/4 || now.Sub(r.shortAt) > s.lease:
		r.freeBefore, r.shortAt = free, now
		return max(free/2, 1)
	default:
		return 0
	}
}

// RoundQueued notes how many jobs a round came to.
func (s *Scheduler[J]) RoundQueued(jobs int, now time.Time) {
	if jobs > 0 {
		s.round.at, s.round.left = now, jobs
	}
}

// RoundEnded reports whether the latest End was the last of a round, so that the next need not wait.
func (s *Scheduler[J]) RoundEnded() bool { return s.round.left == 0 }

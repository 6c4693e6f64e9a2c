package receiver

import "math"

// selection is the events that one `events` condition holds for.
//
// To pick k of n, it cuts them into k runs of near-equal length and takes one
// from each by a hash. That is exact, even over time, and needs no memory. The
// next selection does the same among the events that are left.
type selection struct {
	seed           uint64
	events, topics int        // of the group
	earlier        *selection // whose events this one avoids
	picks, among   int
	claimed        float64 // the share of this one and all earlier ones
}

func newSelection(seed uint64, share Share, events, topics int, earlier *selection) *selection {
	s := &selection{seed: seed, events: events, topics: topics, among: events, claimed: float64(share)}
	const rounding = 1e-9
	if earlier != nil && earlier.claimed+s.claimed <= 1+rounding {
		s.earlier, s.among = earlier, earlier.among-earlier.picks
		s.claimed += earlier.claimed
	}
	s.picks = min(int(math.Round(float64(share)*float64(events)+rounding)), s.among)
	return s
}

// has takes an event's rank in its group.
func (s *selection) has(rank int) bool {
	if s.events == 0 {
		return false
	}
	picked, _ := s.sift(rank % s.events)
	return picked
}

// sift reports whether s picks an event and, if no selection so far does, its
// place among those that are left. A picked event's place is -1.
func (s *selection) sift(rank int) (picked bool, place int) {
	if s.earlier == nil {
		place = s.shuffle(rank)
	} else {
		_, place = s.earlier.sift(rank)
	}
	if place < 0 || s.picks == 0 {
		return false, place
	}
	run := place * s.picks / s.among
	first, end := s.runStart(run), s.runStart(run+1)
	switch pick := first + int(hashOf(s.seed, run)%uint64(end-first)); {
	case place < pick:
		return false, place - run
	case place > pick:
		return false, place - run - 1
	}
	return true, -1
}

func (s *selection) runStart(run int) int { return (run*s.among + s.picks - 1) / s.picks }

// shuffle rotates each round of the group's topics by a hash. Without it, 75%
// over four endpoints would always fall on the last two, whose runs are one long.
func (s *selection) shuffle(rank int) int {
	first := rank - rank%s.topics
	width := min(s.topics, s.events-first)
	return first + (rank-first+int(hashOf(^s.seed, first)%uint64(width)))%width
}

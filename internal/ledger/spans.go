package ledger

import (
	"slices"
	"sort"
	"time"
)

// Span is a stretch of a run. To is units.Forever while it has not ended.
type Span struct{ From, To time.Duration }

// Overlaps counts touching ends as an overlap.
func (s Span) Overlaps(from, to time.Duration) bool { return s.From <= to && from <= s.To }

// spanSet counts overlaps in logarithmic time. It keeps its beginnings and its ends in order, each on their own.
type spanSet struct{ froms, tos []time.Duration }

func (s *spanSet) add(span Span) {
	s.froms = slices.Insert(s.froms, upTo(s.froms, span.From), span.From)
	s.tos = slices.Insert(s.tos, upTo(s.tos, span.To), span.To)
}

// overlapping is those that have begun by to, less those that ended before from.
func (s *spanSet) overlapping(from, to time.Duration) int {
	if len(s.froms) == 0 || to < from {
		return 0
	}
	return upTo(s.froms, to) - upTo(s.tos, from-1)
}

func (s *spanSet) dropLatest() { s.froms, s.tos = s.froms[:len(s.froms)-1], s.tos[:len(s.tos)-1] }

func (s *spanSet) lastEnd() time.Duration {
	if len(s.tos) == 0 {
		return 0
	}
	return s.tos[len(s.tos)-1]
}

// upTo is how many of some ordered times are at most at.
func upTo(times []time.Duration, at time.Duration) int {
	return sort.Search(len(times), func(i int) bool { return times[i] > at })
}

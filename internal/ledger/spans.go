package ledger

import (
	"slices"
	"sort"
	"time"

	"github.com/hookforge/hookforge/internal/history"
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

// stalls are apart from each other, since one goroutine finds them, and are kept in order.
type stalls struct {
	list   []history.Stall
	before []time.Duration // the length of all earlier ones
}

func (s *stalls) add(stall history.Stall) {
	at := sort.Search(len(s.list), func(i int) bool { return s.list[i].From > stall.From })
	s.list, s.before = slices.Insert(s.list, at, stall), append(s.before, 0)
	for i := max(at, 1); i < len(s.list); i++ {
		s.before[i] = s.before[i-1] + s.list[i-1].To - s.list[i-1].From
	}
}

// last returns the last stall that had begun by at, and the length of those before it.
func (s *stalls) last(at time.Duration) (stall history.Stall, before time.Duration, ok bool) {
	if i := sort.Search(len(s.list), func(i int) bool { return s.list[i].From > at }) - 1; i >= 0 {
		return s.list[i], s.before[i], true
	}
	return stall, 0, false
}

func (s *stalls) totalBy(at time.Duration) time.Duration {
	if stall, before, ok := s.last(at); ok {
		return before + min(stall.To, at) - stall.From
	}
	return 0
}

// resumed is at, or the end of the stall that it falls in.
func (s *stalls) resumed(at time.Duration) time.Duration {
	if stall, _, ok := s.last(at); ok {
		return max(stall.To, at)
	}
	return at
}

// Stalled is how much of a stretch the harness spent not running.
func (l *Ledger) Stalled(from, to time.Duration) time.Duration {
	if len(l.stalls.list) == 0 || to <= from {
		return 0
	}
	return l.stalls.totalBy(to) - l.stalls.totalBy(from)
}

// StalledAcross is the whole length of the stalls that reach into a stretch.
func (l *Ledger) StalledAcross(from, to time.Duration) time.Duration {
	if len(l.stalls.list) == 0 {
		return 0
	}
	if stall, _, ok := l.stalls.last(from); ok && stall.To >= from {
		from = stall.From
	}
	return l.Stalled(from, l.stalls.resumed(to))
}

// Stalls lists them in order.
func (l *Ledger) Stalls() []history.Stall { return l.stalls.list }

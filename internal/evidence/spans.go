package evidence

import (
	"slices"
	"sort"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/units"
)

// Span is a stretch of a run. To is units.Forever while it has not ended.
type Span struct{ From, To time.Duration }

// Overlaps counts touching ends as an overlap.
func (s Span) Overlaps(other Span) bool { return s.From <= other.To && other.From <= s.To }

func (s Span) length() time.Duration { return s.To - s.From }

// WindowSpan is the stretch of a rule's window.
func WindowSpan(w history.Window) Span {
	if w.To == 0 {
		return Span{w.From, units.Forever}
	}
	return Span{w.From, w.To}
}

// spans counts overlaps in logarithmic time. It keeps its beginnings and its ends in order, each on their own.
type spans struct{ froms, tos []time.Duration }

func (s *spans) add(span Span) {
	s.froms = slices.Insert(s.froms, upTo(s.froms, span.From), span.From)
	s.tos = slices.Insert(s.tos, upTo(s.tos, span.To), span.To)
}

// overlapping is those that have begun by its end, less those that ended before it.
func (s *spans) overlapping(span Span) int {
	if len(s.froms) == 0 || span.To < span.From {
		return 0
	}
	return upTo(s.froms, span.To) - upTo(s.tos, span.From-1)
}

// upTo is how many of some ordered times are at most at.
func upTo(times []time.Duration, at time.Duration) int {
	return sort.Search(len(times), func(i int) bool { return times[i] > at })
}

// cover is the union of some spans.
type cover struct {
	parts []Span          // in order, and apart
	sums  []time.Duration // the length of each part and all before it
}

// reaching returns the range of the parts that a span overlaps.
func (c *cover) reaching(span Span) (first, end int) {
	first = sort.Search(len(c.parts), func(i int) bool { return c.parts[i].To >= span.From })
	return first, first + sort.Search(len(c.parts)-first, func(i int) bool { return c.parts[first+i].From > span.To })
}

func (c *cover) add(span Span) {
	first, end := c.reaching(span)
	if first < end {
		span = Span{min(span.From, c.parts[first].From), max(span.To, c.parts[end-1].To)}
	}
	c.parts, c.sums = slices.Replace(c.parts, first, end, span), c.sums[:first]
	for i, part := range c.parts[first:] {
		c.sums = append(c.sums, c.before(first+i)+part.length())
	}
}

// dropFrom removes the parts that end at or after a time. It returns that time, or the first one's start if that is earlier.
func (c *cover) dropFrom(at time.Duration) time.Duration {
	first, end := c.reaching(Span{at, at})
	if first < end {
		at = c.parts[first].From
	}
	c.parts, c.sums = c.parts[:first], c.sums[:first]
	return at
}

func (c *cover) before(part int) time.Duration {
	if part == 0 {
		return 0
	}
	return c.sums[part-1]
}

// across is the whole length of the parts that reach into a span.
func (c *cover) across(span Span) time.Duration {
	first, end := c.reaching(span)
	return c.before(end) - c.before(first)
}

// within is how much of a span is covered.
func (c *cover) within(span Span) time.Duration {
	first, end := c.reaching(span)
	if first == end || span.To < span.From {
		return 0
	}
	return c.across(span) - max(span.From-c.parts[first].From, 0) - max(c.parts[end-1].To-span.To, 0)
}

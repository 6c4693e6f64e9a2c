package capacity

import (
	"math"
	"slices"
	"time"
)

const (
	readings = 300
	// A backlog may rise by toleratedShare of what was offered meanwhile, but never by more than toleratedWait of load.
	toleratedShare = 0.01
	toleratedWait  = 50 * time.Millisecond
	// A backlog of n independent deliveries wanders by about √n. Growth must stand this far above that.
	noiseFactor = 3.5
)

// span is a stretch of a step.
type span struct{ from, to time.Duration }

func (s span) length() time.Duration        { return s.to - s.from }
func (s span) holds(at time.Duration) bool  { return s.from <= at && at < s.to }
func (s span) perSecond(n float64) float64  { return n / s.length().Seconds() }
func (s span) overlap(o span) time.Duration { return max(min(s.to, o.to)-max(s.from, o.from), 0) }

// gauge counts what is in one stage of its life, at even moments of a window.
type gauge struct {
	window  span
	changes [readings + 1]int
}

func (g *gauge) add(from, to time.Duration) {
	if from < to {
		g.changes[g.next(from)]++
		g.changes[g.next(to)]--
	}
}

// next is the first reading at or after a time.
func (g *gauge) next(at time.Duration) int {
	at = min(max(at, g.window.from), g.window.to)
	return int(math.Ceil(readings * (float64(at-g.window.from) / float64(g.window.length()))))
}

// growth is by how many a second the gauge rose, or 0 if chance can explain it.
// Deliveries are offered at a rate, and in batches of at most fanout.
//
// It compares the lowest reading of the window's last third with that of its
// first. A sender that keeps up comes back to its floor after a hiccup or a
// batch; one that does not, never does, in whatever order it serves.
func (g *gauge) growth(offered float64, fanout int) float64 {
	var levels [readings]int
	level := 0
	for i := range levels {
		level += g.changes[i]
		levels[i] = level
	}
	early, late := float64(slices.Min(levels[:readings/3])), float64(slices.Min(levels[2*readings/3:]))
	between := 2 * g.window.length().Seconds() / 3
	allowed := max(
		offered*min(toleratedShare*between, toleratedWait.Seconds()),
		noiseFactor*math.Sqrt(early*float64(fanout)),
		float64(2*fanout),
	)
	if late-early <= allowed {
		return 0
	}
	return (late - early) / between
}

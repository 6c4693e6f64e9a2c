package totals

import "time"

// timeline has a point for each step of a run whose length is not yet known.
// When it would have too many, it doubles its step and merges them in pairs.
type timeline[Point any] struct {
	step   time.Duration
	most   int
	merge  func(into, other *Point)
	points []Point
}

// at returns the point that holds a time. It is good until the next call.
func (t *timeline[Point]) at(when time.Duration) *Point {
	for when/t.step >= time.Duration(t.most) {
		t.coarsen()
	}
	i := int(max(when, 0) / t.step)
	if i >= len(t.points) {
		t.points = append(t.points, make([]Point, i+1-len(t.points))...)
	}
	return &t.points[i]
}

func (t *timeline[Point]) coarsen() {
	coarse := make([]Point, (len(t.points)+1)/2)
	for i := range t.points {
		t.merge(&coarse[i/2], &t.points[i])
	}
	t.step, t.points = 2*t.step, coarse
}

// add takes a timeline that began with the same step.
func (t *timeline[Point]) add(other *timeline[Point]) {
	for t.step < other.step {
		t.coarsen()
	}
	for i := range other.points {
		t.merge(t.at(time.Duration(i)*other.step), &other.points[i])
	}
}

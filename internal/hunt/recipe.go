package hunt

import (
	"slices"

	"github.com/hookforge/hookforge/internal/chaos"
)

// A recipe is a scenario as a list of parts, any of which can be left out.
type recipe struct {
	seed     uint64
	attempts int     // service.max_attempts
	parts    []*part // each after the one that it is of
}

type part struct {
	kind kind
	name string
	of   *part // it goes when that does
	add  func(*draft)

	timing chaos.Step // of a step
	isLast bool       // of an answer: a delivery's last attempt gets it
}

type kind int

const (
	group   kind = iota // an endpoint, or those of a fan-out
	answer              // to the next attempt of each of a group's deliveries
	trait               // of a group, or of the whole scenario
	step                // of chaos
	detail              // of the answer or step before it
	doubler             // of the events
)

func (r recipe) with(parts ...*part) recipe {
	r.parts = slices.Concat(r.parts, parts)
	return r
}

func (r recipe) without(parts ...*part) recipe {
	r.parts = slices.DeleteFunc(slices.Clone(r.parts), func(p *part) bool {
		for ; p != nil; p = p.of {
			if slices.Contains(parts, p) {
				return true
			}
		}
		return false
	})
	return r
}

// all lists the parts of some kinds that are of one group, or with nil, of the whole scenario.
func (r recipe) all(of *part, kinds ...kind) (parts []*part) {
	for _, p := range r.parts {
		if p.of == of && slices.Contains(kinds, p.kind) {
			parts = append(parts, p)
		}
	}
	return parts
}

// group is the one that a part belongs to, or nil.
func (p *part) group() *part {
	for p != nil && p.kind != group {
		p = p.of
	}
	return p
}

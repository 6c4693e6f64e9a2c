package queues

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
)

// ErrNoFaults is Inject's answer on aws.
var ErrNoFaults = errors.New("queue faults cannot be injected on aws")

// injection is one active fault.
type injection struct {
	Kind
	Params
	order int

	mu       sync.Mutex
	random   *rand.Rand
	affected int
	ended    bool
}

// Inject starts a fault. Several may be active together. Undo ends it, and says
// how many requests or messages it touched.
func (s *Set) Inject(fault Fault, params Params) (undo func() (affected int), err error) {
	order := fault.order()
	switch {
	case s.gate == nil:
		return nil, ErrNoFaults
	case order < 0:
		return nil, fmt.Errorf("there is no queue fault %q, only %q", fault, fault.Choices())
	case !(params.Chance >= 0 && params.Chance <= 1) || params.Delay < 0:
		return nil, fmt.Errorf("a queue fault needs a chance of 0 to 1 and no negative delay, not %v and %v", params.Chance, params.Delay)
	}
	kind := faults[order]
	if kind.once != nil {
		affected, err := kind.once(s)
		if err != nil {
			return nil, fmt.Errorf("queue fault %s: %w", fault, err)
		}
		return func() int { return affected }, nil
	}
	params.Chance, params.Delay = cmp.Or(params.Chance, kind.Defaults.Chance), cmp.Or(params.Delay, kind.Defaults.Delay)
	in := &injection{Kind: kind, Params: params, order: order, random: rand.New(rand.NewPCG(params.Seed, uint64(order)))}
	if kind.newMeet != nil {
		in.meet = kind.newMeet()
	}
	s.gate.add(in)
	return func() int {
		s.gate.remove(in)
		in.mu.Lock()
		defer in.mu.Unlock()
		in.ended = true
		return in.affected
	}, nil
}

// draw decides whether the fault applies. It never does once undone, even to a
// request that was already under way.
func (in *injection) draw() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return !in.ended && in.random.Float64() < in.Chance
}

// count records one effect, unless it is too late to have it.
func (in *injection) count() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.ended {
		in.affected++
	}
	return !in.ended
}

// applies draws, and counts the effect.
func (in *injection) applies() bool { return in.draw() && in.count() }

package queues

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/hookforge/hookforge/internal/sqsserver"
)

// Fault is one way in which a queue misbehaves.
type Fault string

// The faults, as scenarios name them.
const (
	Down         Fault = "down"
	Throttle     Fault = "throttle"
	Slow         Fault = "slow"
	Duplicate    Fault = "duplicate"
	DropDeletes  Fault = "drop-deletes"
	PartialBatch Fault = "partial-batch"
	Wipe         Fault = "wipe"
)

// Params tune a fault. A zero Chance or Delay has the fault's default.
type Params struct {
	Chance float64 // up to 1, drawn for each request or message
	Delay  time.Duration
	Seed   uint64
}

type faultKind struct {
	name      Fault
	defaults  Params
	cutsPolls bool
	meet      func(*injection, http.ResponseWriter, call) // while it is active
	once      func(*Set) (affected int, err error)        // or else, at its start
}

var faultKinds = []faultKind{
	{name: Down, defaults: Params{Chance: 1}, cutsPolls: true, meet: refuseWith(sqsserver.Unavailable)},
	{name: Throttle, defaults: Params{Chance: 0.5}, meet: refuseWith(sqsserver.Throttled)},
	{name: Slow, defaults: Params{Chance: 1, Delay: 500 * time.Millisecond}, meet: slow},
	{name: Duplicate, defaults: Params{Chance: 0.5}, meet: duplicate},
	{name: PartialBatch, defaults: Params{Chance: 0.3}, meet: partialBatch},
	{name: DropDeletes, defaults: Params{Chance: 0.5}, meet: dropDeletes},
	{name: Wipe, once: (*Set).wipe},
}

// Faults lists every fault.
func Faults() []Fault {
	names := make([]Fault, len(faultKinds))
	for i, kind := range faultKinds {
		names[i] = kind.name
	}
	return names
}

func (f Fault) order() int { return slices.Index(Faults(), f) }

// Defaults gives the fault's own Chance and Delay. It takes neither where that is zero.
func (f Fault) Defaults() Params {
	if i := f.order(); i >= 0 {
		return faultKinds[i].defaults
	}
	return Params{}
}

// ErrNoFaults is Inject's answer on aws.
var ErrNoFaults = errors.New("queue faults cannot be injected on aws")

// injection is one active fault.
type injection struct {
	faultKind
	Params
	order  int
	copies copies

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
		return nil, fmt.Errorf("there is no queue fault %q, only %q", fault, Faults())
	case !(params.Chance >= 0 && params.Chance <= 1) || params.Delay < 0:
		return nil, fmt.Errorf("a queue fault needs a chance of 0 to 1 and no negative delay, not %v and %v", params.Chance, params.Delay)
	}
	kind := faultKinds[order]
	if kind.once != nil {
		affected, err := kind.once(s)
		if err != nil {
			return nil, fmt.Errorf("queue fault %s: %w", fault, err)
		}
		return func() int { return affected }, nil
	}
	params.Chance, params.Delay = cmp.Or(params.Chance, kind.defaults.Chance), cmp.Or(params.Delay, kind.defaults.Delay)
	in := &injection{faultKind: kind, Params: params, order: order, random: rand.New(rand.NewPCG(params.Seed, uint64(order)))}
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

func (in *injection) strikes() bool { return in.draw() && in.count() }

func (s *Set) wipe() (int, error) {
	if s.embedded != nil {
		return s.embedded.Purge(sqsserver.QueueName(s.Queue)), nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
	defer cancel()
	main := s.knownQueues()[0]
	held, err := s.held(ctx, main)
	if err == nil {
		_, err = s.client.PurgeQueue(ctx, &sqs.PurgeQueueInput{QueueUrl: &main})
	}
	return held, err
}

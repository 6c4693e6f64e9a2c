package link

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// faults is the table from which all else follows. Each row has a file of its own.
var faults = []Kind{cutFault, hangFault, slowFault, loseRepliesFault}

// Fault names one way in which a link misbehaves.
type Fault string

// Kind is what a fault does. It has one of the three functions.
type Kind struct {
	name     Fault
	Traits   history.StepTraits
	Defaults Params // it takes no Chance or Delay where that is zero

	connection func(*connection)    // acts on each that is open, or is opened while it lasts
	request    func(Params, *chunk) // on what the sender sends
	reply      func(*connection)    // on what the dependency sends, by chance
}

// Any fault of a link can keep the sender from storing each attempt that it makes meanwhile.
// One that breaks idle connections can also strike whenever the sender next uses them.
var (
	passing   = history.StepTraits{Interrupts: true, Recurs: true, Freezes: true, Counted: true}
	lingering = history.StepTraits{Interrupts: true, Recurs: true, Freezes: true, Counted: true, Lingers: true}
)

// Params tune a fault. A zero Chance or Delay has the fault's default.
type Params struct {
	Chance float64 // up to 1
	Delay  time.Duration
	Seed   uint64
}

// Choices lists every fault.
func (Fault) Choices() (names []string) {
	for _, kind := range faults {
		names = append(names, string(kind.name))
	}
	return names
}

// Kind is zero for a name that is no fault's.
func (f Fault) Kind() Kind {
	if i := slices.Index(f.Choices(), string(f)); i >= 0 {
		return faults[i]
	}
	return Kind{}
}

// injection is a fault in force on one link.
type injection struct {
	Kind
	Params
	over     chan struct{}
	affected atomic.Int64

	mu     sync.Mutex
	random *rand.Rand
}

func newInjection(kind Kind, p Params) *injection {
	p.Chance, p.Delay = cmp.Or(p.Chance, kind.Defaults.Chance), cmp.Or(p.Delay, kind.Defaults.Delay)
	return &injection{Kind: kind, Params: p, over: make(chan struct{}), random: rand.New(rand.NewPCG(p.Seed, 0))}
}

func (in *injection) meet(c *connection) {
	if in.connection != nil && c.life.Err() == nil {
		in.affected.Add(1)
		in.connection(c)
	}
}

func (in *injection) meetRequest(_ *connection, next *chunk) {
	if in.request != nil {
		in.affected.Add(1)
		next.over = in.over
		in.request(in.Params, next)
	}
}

func (in *injection) meetReply(c *connection, _ *chunk) {
	if in.reply != nil && c.life.Err() == nil && in.draw() {
		in.affected.Add(1)
		in.reply(c)
	}
}

func (in *injection) draw() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.random.Float64() < in.Chance
}

package queues

import (
	"net/http"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// faults is the table from which all else follows. Each row has a file of its
// own. Faults that are active together meet a request in this order.
var faults = []Kind{
	downFault,
	throttleFault,
	slowFault,
	duplicateFault,
	partialBatchFault,
	dropDeletesFault,
	wipeFault,
}

// Fault names one way in which a queue misbehaves.
type Fault string

// Kind is what a fault does. It has one of meet, newMeet and once.
type Kind struct {
	name     Fault
	Traits   history.StepTraits
	Defaults Params // it takes no Chance or Delay where that is zero

	cutsPolls bool                                 // it ends the long polls that are waiting when it begins
	meet      meet                                 // handles each call while it is active
	newMeet   func() meet                          // the same, for a fault that keeps state
	once      func(*Set) (affected int, err error) // acts at its start, and is not undone
}

type meet func(*injection, http.ResponseWriter, call)

// A fault costs a delivery one attempt, or can do so again at each.
var (
	oneOff    = history.StepTraits{Interrupts: true, Counted: true}
	recurring = history.StepTraits{Interrupts: true, Counted: true, Recurs: true}
)

// Params tune a fault. A zero Chance or Delay has the fault's default.
type Params struct {
	Chance float64 // up to 1, drawn for each request or message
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

func (f Fault) order() int { return slices.Index(f.Choices(), string(f)) }

// Kind is zero for a name that is no fault's.
func (f Fault) Kind() Kind {
	if i := f.order(); i >= 0 {
		return faults[i]
	}
	return Kind{}
}

// Instant faults happen once, and have no length.
func (k Kind) Instant() bool { return k.once != nil }

package receiver

import (
	"context"
	"net"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/hookforge/hookforge/internal/history"
)

// faults is the table from which all else follows. Each row has a file of its own.
var faults = []*faultKind{
	&timeoutFault,
	&resetFault,
	&closeFault,
	&garbageFault,
	&redirectFault,
	&lostAckFault,
	&dripFault,
	&floodFault,
	&refuseFault,
}

// Traits are all that a model of a sender needs to know of a fault.
type Traits struct {
	Endless  bool // as in history.AnswerTraits
	Withheld bool // likewise
	Floods   bool // its endless body comes so fast that a sender hangs up at once
	Shuts    bool // it shuts the port, so that no request arrives
}

// Recorded is the part that goes into an attempt's record.
func (t Traits) Recorded() history.AnswerTraits {
	return history.AnswerTraits{Endless: t.Endless, Withheld: t.Withheld}
}

// faultKind is what a fault does once the rule's delay is over. Unless it replies, the connection is then closed.
type faultKind struct {
	name Fault
	Traits

	status     int    // unless the rule gives one; 0 if the fault takes none
	otherClass string // if set, the error for a status of another class than that
	replies    bool   // the status is sent as a whole answer, and the connection is kept

	every time.Duration // the pace of an endless body, which follows the status
	chunk func(ctx context.Context, sent int) []byte

	last   func(net.Conn, Answer) // if set, has the connection just before it is closed
	resets bool                   // it is closed by a TCP reset
}

var noFault = faultKind{status: 200, replies: true}

func kindOf(fault Fault) *faultKind {
	for _, kind := range faults {
		if kind.name == fault {
			return kind
		}
	}
	return &noFault
}

// TraitsOf gives a fault's traits. They are zero for an answer without a fault.
func TraitsOf(fault Fault) Traits { return kindOf(fault).Traits }

// silent faults hold a request until the sender leaves, and send nothing.
func (k *faultKind) silent() bool { return k.Endless && k.chunk == nil }

func faultNames() (names []string) {
	for _, kind := range faults {
		names = append(names, string(kind.name))
	}
	return names
}

// JSONSchemaExtend lets editors complete the names of faults.
func (Rule) JSONSchemaExtend(schema *jsonschema.Schema) {
	fault := schema.Properties.Value("fault")
	for _, name := range faultNames() {
		fault.Enum = append(fault.Enum, name)
	}
}

package receiver

import (
	"context"
	"time"
)

// Drip sends the status, then a body that trickles for ever.
const Drip Fault = "drip"

var dripFault = faultKind{
	name: Drip, Traits: Traits{Endless: true}, status: 200,
	every: 100 * time.Millisecond, chunk: func(context.Context, int) []byte { return []byte(".") },
}

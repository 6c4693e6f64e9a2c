package receiver

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Flood sends the status, then a binary body without end.
const Flood Fault = "flood"

var floodFault = faultKind{
	name: Flood, Traits: Traits{Endless: true, Floods: true}, status: 200, resets: true,
	every: 4 * time.Millisecond, chunk: func(ctx context.Context, sent int) []byte {
		// The first chunks are free, so a sender that reads only a little never waits for the budget.
		if sent >= 2 && floodBudget.Wait(ctx) != nil {
			return nil
		}
		return floodChunk()
	},
}

var (
	// floodChunk has NULs and is not UTF-8, which text columns and log lines choke on.
	floodChunk = sync.OnceValue(func() []byte {
		chunk := make([]byte, 64<<10)
		for i := range chunk {
			chunk[i] = byte(i * 255)
		}
		return chunk
	})
	// floodBudget, in chunks a second for all floods together, leaves the CPU to the sender.
	floodBudget = rate.NewLimiter(2048, 64)
)

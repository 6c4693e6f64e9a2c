package history

import (
	"sync/atomic"
	"time"
)

// Clock tells the time since the load began. It reads 0 until then.
type Clock struct{ start atomic.Pointer[time.Time] }

// Start marks the beginning of the load.
func (c *Clock) Start() { c.start.Store(new(time.Now())) }

// Now is safe to call from any goroutine.
func (c *Clock) Now() time.Duration {
	if start := c.start.Load(); start != nil {
		return time.Since(*start)
	}
	return 0
}

// At is what the clock read at a moment of this process, once it has started.
func (c *Clock) At(t time.Time) time.Duration { return t.Sub(*c.start.Load()) }

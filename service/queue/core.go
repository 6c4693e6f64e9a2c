package queue

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"
)

// DefaultRetention is how long SQS keeps a message unless told otherwise.
const DefaultRetention = 4 * 24 * time.Hour

// Limits bound one queue. A zero field has SQS's default.
type Limits struct {
	InFlight  int
	Retention time.Duration
}

// Core holds the rules of an SQS standard queue for messages of type T. It has
// no clock and no lock: now is the time since any fixed moment, and never goes
// back. It hands out the oldest visible message first, in O(log n), unless loosened.
type Core[T any] struct {
	limits      Limits
	deadLetters *Core[T]
	maxReceives int

	slots  []slot[T]
	free   []int32
	index  []int32
	ready  slotHeap // by sent time
	hidden slotHeap // by the time at which each shows again or expires

	lastSeq  uint64
	inFlight int
	peak     int

	chance  *rand.Rand    // nil unless loosened
	repeats []Received[T] // to hand out once more
}

type slot[T any] struct {
	value    T
	seq      uint64 // 0 while the slot is free
	sent     time.Duration
	received time.Duration
	receives int32
	state    state
}

type state uint8

const (
	visible state = iota
	delayed
	inFlight
)

// Handle names one receive of one message in a Core.
type Handle struct {
	seq      uint64
	slot     int32
	receives int32
}

// Received is one receive of a message in a Core.
type Received[T any] struct {
	Value    T
	Handle   Handle
	Receives int // this one included
	Sent     time.Duration
}

// Counts says how many messages a queue holds, and has held.
type Counts struct {
	Visible      int
	InFlight     int
	Delayed      int
	PeakInFlight int
	Arrived      int // ever, by a send or a redrive
}

// Held is the number of messages in the queue, in any state.
func (c Counts) Held() int { return c.Visible + c.InFlight + c.Delayed }

// NewCore returns an empty queue.
func NewCore[T any](limits Limits) *Core[T] {
	c := &Core[T]{}
	c.ready.index, c.hidden.index = &c.index, &c.index
	c.SetLimits(limits)
	return c
}

// SetLimits replaces the queue's limits.
func (c *Core[T]) SetLimits(limits Limits) {
	c.limits = Limits{
		InFlight:  cmp.Or(limits.InFlight, MaxInFlight),
		Retention: cmp.Or(limits.Retention, DefaultRetention),
	}
}

// SetRedrive gives each message maxReceives receives. The receive after that
// moves it to deadLetters, another queue on the same clock. Nil turns that off.
func (c *Core[T]) SetRedrive(deadLetters *Core[T], maxReceives int) {
	c.deadLetters, c.maxReceives = deadLetters, maxReceives
}

// Send adds a message that shows after delay.
func (c *Core[T]) Send(now time.Duration, value T, delay time.Duration) {
	i := c.allocate(slot[T]{value: value, sent: now})
	if delay > 0 {
		c.hide(i, delayed, now+delay)
	} else {
		c.show(i)
	}
}

// Receive hides the next visible message for visibility and returns it. It
// returns false when none is visible, or the in-flight limit is reached.
func (c *Core[T]) Receive(now, visibility time.Duration) (Received[T], bool) {
	c.advance(now)
	for len(c.ready.items) > 0 && c.inFlight < c.limits.InFlight {
		i := c.next()
		s := &c.slots[i]
		c.detach(i)
		if c.deadLetters != nil && int(s.receives) >= c.maxReceives {
			c.deadLetters.show(c.deadLetters.allocate(*s))
			c.release(i)
			continue
		}
		s.receives++
		s.received = now
		c.hide(i, inFlight, now+visibility)
		return Received[T]{s.value, Handle{s.seq, i, s.receives}, int(s.receives), s.sent}, true
	}
	return Received[T]{}, false
}

// Delete removes a message, unless it has gone or been received again since.
func (c *Core[T]) Delete(h Handle) {
	if c.holds(h) && c.slots[h.slot].receives == h.receives {
		c.detach(h.slot)
		c.release(h.slot)
	}
}

// ChangeVisibility hides a received message for timeout, counted from now.
// The handle may be that of an earlier receive.
func (c *Core[T]) ChangeVisibility(now time.Duration, h Handle, timeout time.Duration) error {
	c.advance(now)
	if !c.holds(h) {
		return ErrStaleReceipt
	}
	s := &c.slots[h.slot]
	if now+timeout > s.received+MaxVisibility {
		return fmt.Errorf("%w: a message stays hidden for at most %v from its receive", ErrRefused, MaxVisibility)
	}
	if s.state == visible && c.inFlight >= c.limits.InFlight {
		return nil // its timeout has passed, and another message took its place
	}
	c.detach(h.slot)
	c.hide(h.slot, inFlight, now+timeout)
	return nil
}

// NextWake is the earliest time at which a Receive that has just failed could
// succeed with no other call between. It is false when there is no such time.
func (c *Core[T]) NextWake() (time.Duration, bool) {
	if len(c.hidden.items) == 0 {
		return 0, false
	}
	return c.hidden.items[0].at, true
}

// Counts counts the messages as of now.
func (c *Core[T]) Counts(now time.Duration) Counts {
	c.advance(now)
	return Counts{
		Visible:      len(c.ready.items),
		InFlight:     c.inFlight,
		Delayed:      len(c.hidden.items) - c.inFlight,
		PeakInFlight: c.peak,
		Arrived:      int(c.lastSeq),
	}
}

// ResetPeak starts the count of PeakInFlight again.
func (c *Core[T]) ResetPeak() { c.peak = 0 }

// Purge drops every message, those in flight included, and says how many.
func (c *Core[T]) Purge(now time.Duration) int {
	held := c.Counts(now).Held()
	c.slots, c.free, c.index, c.ready.items, c.hidden.items = nil, nil, nil, nil, nil
	c.inFlight, c.repeats = 0, nil
	return held
}

// advance shows what has come due and drops what has outlived the retention.
func (c *Core[T]) advance(now time.Duration) {
	for len(c.hidden.items) > 0 && c.hidden.items[0].at <= now {
		i := c.hidden.items[0].slot
		c.detach(i)
		c.show(i)
	}
	for len(c.ready.items) > 0 && c.ready.items[0].at+c.limits.Retention <= now {
		i := c.ready.items[0].slot
		c.detach(i)
		c.release(i)
	}
}

// holds says whether the handle's message is still in the queue.
func (c *Core[T]) holds(h Handle) bool {
	return h.seq != 0 && h.slot >= 0 && int(h.slot) < len(c.slots) && c.slots[h.slot].seq == h.seq
}

func (c *Core[T]) allocate(s slot[T]) int32 {
	c.lastSeq++
	s.seq = c.lastSeq
	if last := len(c.free) - 1; last >= 0 {
		i := c.free[last]
		c.free, c.slots[i] = c.free[:last], s
		return i
	}
	c.slots, c.index = append(c.slots, s), append(c.index, 0)
	return int32(len(c.slots) - 1)
}

func (c *Core[T]) release(i int32) {
	c.slots[i] = slot[T]{}
	c.free = append(c.free, i)
}

func (c *Core[T]) show(i int32) {
	s := &c.slots[i]
	s.state = visible
	c.ready.push(heapItem{s.sent, s.seq, i})
}

func (c *Core[T]) hide(i int32, as state, until time.Duration) {
	s := &c.slots[i]
	s.state = as
	c.hidden.push(heapItem{min(until, s.sent+c.limits.Retention), s.seq, i})
	if as == inFlight {
		c.inFlight++
		c.peak = max(c.peak, c.inFlight)
	}
}

// detach takes a message out of the heap that holds it.
func (c *Core[T]) detach(i int32) {
	switch c.slots[i].state {
	case visible:
		c.ready.remove(i)
	case inFlight:
		c.inFlight--
		c.hidden.remove(i)
	case delayed:
		c.hidden.remove(i)
	}
}

package queue

import (
	"math/rand/v2"
	"time"
)

// A loose queue's chances, as one in so many messages handed out.
const (
	// oldestOneIn keeps a message from starving, however fast the backlog grows.
	oldestOneIn = 10
	repeatOneIn = 1000
)

// Loosen makes the queue keep no more than SQS promises: a receive gets a short
// batch, in any order, and now and then a message that the one before it got.
// onRepeat is called before the first of those two receives is answered.
// Both arguments are used under the broker's lock, so its queues may share them.
func (q *Live[T]) Loosen(chance *rand.Rand, onRepeat func()) {
	q.Update(func(core *Core[T], _ time.Duration) { core.chance, q.onRepeat = chance, onRepeat })
}

// next is the slot of the visible message to hand out.
func (c *Core[T]) next() int32 {
	if c.chance == nil || c.chance.IntN(oldestOneIn) == 0 {
		return c.ready.items[0].slot
	}
	return c.ready.items[c.chance.IntN(len(c.ready.items))].slot
}

// takeLoosely repeats a receive as it was, with its receipt and count, even if
// the message has been deleted since.
func (q *Live[T]) takeLoosely(now time.Duration, limit int, visibility time.Duration) []Received[T] {
	c := q.core
	limit = 1 + c.chance.IntN(limit)
	n := min(limit, len(c.repeats))
	repeats, fresh := c.repeats[:n], q.take(now, limit-n, visibility)
	c.repeats = c.repeats[n:]
	for _, message := range fresh {
		if c.chance.IntN(repeatOneIn) == 0 {
			c.repeats = append(c.repeats, message)
			q.onRepeat()
		}
	}
	return append(fresh, repeats...)
}

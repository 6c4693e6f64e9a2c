package ledger

import "time"

// backlog counts the deliveries that are published and unsettled at the end of each step.
type backlog struct {
	step    time.Duration
	steps   int
	changes table[int32]
}

func newBacklog(step, until time.Duration) backlog {
	return backlog{step: step, steps: int(max(until, 0)/step) + 1}
}

func (b *backlog) add(d *Delivery) {
	if !d.Event.Published {
		return
	}
	*b.changes.at(b.index(d.Event.Sent))++
	if !d.unsettled() {
		*b.changes.at(b.index(max(d.Settled, d.Event.Sent)))--
	}
}

func (b *backlog) index(at time.Duration) int { return min(int(max(at, 0)/b.step), b.steps-1) }

func (b *backlog) peak() int {
	var level, peak int32
	for _, change := range b.changes.all() {
		level += *change
		peak = max(peak, level)
	}
	return int(peak)
}

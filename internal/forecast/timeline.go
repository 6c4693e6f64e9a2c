package forecast

import "time"

// timeline hands values back by their time, and equal times in the order given.
// It is not container/heap, which allocates on every push.
type timeline[T any] struct {
	entries []entry[T]
	pushed  uint64
}

type entry[T any] struct {
	at    time.Duration
	order uint64
	value T
}

func (e *entry[T]) before(other *entry[T]) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

func (t *timeline[T]) push(at time.Duration, value T) {
	t.pushed++
	t.entries = append(t.entries, entry[T]{at, t.pushed, value})
	for e, i := t.entries, len(t.entries)-1; i > 0 && e[i].before(&e[(i-1)/2]); i = (i - 1) / 2 {
		e[i], e[(i-1)/2] = e[(i-1)/2], e[i]
	}
}

// next is the earliest time, or never.
func (t *timeline[T]) next() time.Duration {
	if len(t.entries) == 0 {
		return never
	}
	return t.entries[0].at
}

func (t *timeline[T]) pop() (time.Duration, T) {
	e, last := t.entries, len(t.entries)-1
	first := e[0]
	e[0], e[last] = e[last], entry[T]{}
	t.entries = e[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && e[child+1].before(&e[child]) {
			child++
		}
		if !e[child].before(&e[i]) {
			break
		}
		e[i], e[child] = e[child], e[i]
	}
	return first.at, first.value
}

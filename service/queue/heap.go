package queue

import "time"

// heapItem carries its own sort key, so that sifting stays within one array.
type heapItem struct {
	at   time.Duration
	seq  uint64
	slot int32
}

func (a heapItem) before(b heapItem) bool {
	return a.at < b.at || a.at == b.at && a.seq < b.seq
}

// slotHeap is a min-heap that can remove any slot. It is not container/heap,
// which allocates on every push.
type slotHeap struct {
	items []heapItem
	index *[]int32 // each slot's place in whichever heap holds it
}

const heapArity = 4

func (h *slotHeap) push(item heapItem) {
	h.items = append(h.items, item)
	h.settle(len(h.items)-1, item)
}

func (h *slotHeap) remove(slot int32) {
	place, last := int((*h.index)[slot]), len(h.items)-1
	item := h.items[last]
	h.items = h.items[:last]
	if place < last {
		h.settle(place, item)
	}
}

// settle moves the hole at place up or down until item fits it.
func (h *slotHeap) settle(place int, item heapItem) {
	for place > 0 {
		parent := (place - 1) / heapArity
		if !item.before(h.items[parent]) {
			break
		}
		h.put(place, h.items[parent])
		place = parent
	}
	for first := place*heapArity + 1; first < len(h.items); first = place*heapArity + 1 {
		least := first
		for child := first + 1; child < min(first+heapArity, len(h.items)); child++ {
			if h.items[child].before(h.items[least]) {
				least = child
			}
		}
		if !h.items[least].before(item) {
			break
		}
		h.put(place, h.items[least])
		place = least
	}
	h.put(place, item)
}

func (h *slotHeap) put(place int, item heapItem) {
	h.items[place] = item
	(*h.index)[item.slot] = int32(place)
}

package ledger

import "math/bits"

// idIndex finds events by the sender's IDs. It is built at the first dead
// letter, so a run without any never pays for it. A map would add half again to
// the ledger's memory, so the slots hold only event numbers, and the rows the keys.
type idIndex struct {
	// slots are open addressing, and 0 if free. The bits of mask hold an event's number plus
	// one. Those above hold a part of its ID, which saves most visits to the wrong rows.
	slots   []uint32
	mask    uint32
	used    int
	aliases map[ID]int // IDs other than the one in the event's row
}

func (x *idIndex) tag(id ID) uint32 { return uint32(id>>32) &^ x.mask }

func (l *Ledger) eventWithID(id ID) (event int, known bool) {
	if l.ids.slots == nil {
		l.indexIDs()
		l.indexAliases()
	}
	if id == 0 {
		return 0, false
	}
	if slot := *l.slotOf(id); slot != 0 {
		return int(slot&l.ids.mask - 1), true
	}
	event, known = l.ids.aliases[id]
	return event, known
}

// slotOf returns the slot of the event with an ID, or else a free one for it.
func (l *Ledger) slotOf(id ID) *uint32 {
	slots, mask, tag := l.ids.slots, l.ids.mask, l.ids.tag(id)
	for i := uint64(id) % uint64(len(slots)); ; i++ {
		if i == uint64(len(slots)) {
			i = 0
		}
		if slot := slots[i]; slot == 0 || slot&^mask == tag && l.events.at(int(slot&mask-1)).id == id {
			return &slots[i]
		}
	}
}

// indexIDs makes room for three times the events so far, but not for more than are planned.
func (l *Ledger) indexIDs() {
	room := min(3*(l.events.used+1)*chunkSize, l.Header.Planned+chunkSize)
	l.ids.slots, l.ids.used, l.ids.mask = make([]uint32, room*3/2), 0, 1<<bits.Len(uint(l.Header.Planned))-1
	for event, row := range l.events.all() {
		if row.id != 0 {
			l.index(row.id, event)
		}
	}
}

func (l *Ledger) indexAliases() {
	l.ids.aliases = map[ID]int{}
	for event, row := range l.events.all() {
		if !row.seen {
			continue
		}
		for index, end := l.Layout.Deliveries(event), l.Layout.Deliveries(event+1); index < end; index++ {
			for at := l.deliveries.get(index).newest; at != 0; at = l.attempts.at(int(at)).older {
				if id := l.attempts.at(int(at)).id; id != row.id {
					l.ids.aliases[id] = event
				}
			}
		}
	}
}

func (l *Ledger) index(id ID, event int) {
	if slot := l.slotOf(id); *slot == 0 {
		*slot = l.ids.tag(id) | uint32(event+1)
		l.ids.used++
	}
}

// learnID takes note of an ID that an event's publish or one of its attempts had.
func (l *Ledger) learnID(id ID, event int, published bool) {
	row := l.events.at(event)
	alias := row.id
	switch {
	case id == 0 || id == row.id:
		return
	case row.id == 0 || published:
		row.id = id // attempts keep theirs, but nothing else keeps the publish's
	default:
		alias = id
	}
	if l.ids.slots == nil {
		return
	}
	if alias != 0 {
		l.ids.aliases[alias] = event
	}
	if l.index(row.id, event); l.ids.used > len(l.ids.slots)*4/5 {
		l.indexIDs()
	}
	l.joinWaiting(id, event)
}

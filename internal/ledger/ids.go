package ledger

// idIndex finds events by the sender's IDs. It is built at the first dead
// letter, so a run without any never pays for it. A map would add half again to
// the ledger's memory, so the slots hold only event numbers, and the rows the keys.
type idIndex struct {
	slots   []uint32 // open addressing; an event's number plus one, or 0 if free
	used    int
	aliases map[ID]int // IDs other than the one in the event's row
}

func (l *Ledger) eventWithID(id ID) (event int, known bool) {
	if l.ids.slots == nil {
		l.indexIDs()
	}
	if id == 0 {
		return 0, false
	}
	if slot := *l.slotOf(id); slot != 0 {
		return int(slot - 1), true
	}
	event, known = l.ids.aliases[id]
	return event, known
}

// slotOf returns the slot of the event with an ID, or else a free one for it.
func (l *Ledger) slotOf(id ID) *uint32 {
	slots := l.ids.slots
	for i := uint64(id) % uint64(len(slots)); ; i = (i + 1) % uint64(len(slots)) {
		if slots[i] == 0 || l.events.at(int(slots[i]-1)).id == id {
			return &slots[i]
		}
	}
}

func (l *Ledger) indexIDs() {
	l.ids = idIndex{slots: make([]uint32, 2*(l.events.used+1)*chunkSize), aliases: map[ID]int{}}
	for event, row := range l.events.all() {
		if row.id == 0 {
			continue
		}
		l.index(row.id, event)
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
		*slot = uint32(event + 1)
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

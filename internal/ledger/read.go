package ledger

import (
	"github.com/hookforge/hookforge/internal/history"
)

// releasedRoom is for histories of the first release, which was judged whole. It takes over a gigabyte when it is full.
const releasedRoom = 2_000_000

// Read folds a history file into the ledger that start makes for its header.
func Read(path string, start func(*history.Header) *Ledger) (l *Ledger, err error) {
	err = history.Read(path, func(record history.Record) error {
		if record.Header == nil {
			return l.Add(record)
		}
		if err := record.Header.Validate(); err != nil {
			return err
		}
		if l = start(record.Header); record.Header.Revision > 0 {
			return nil
		}
		l.SetRoom(releasedRoom)
		return history.EachStatus(path, l.Hold) // its sample cannot be drawn again
	})
	return l, err
}

// Replay passes each event of a history file to use, in no set order.
func Replay(path string, use func(*Event)) (*Ledger, error) {
	l, err := Read(path, func(header *history.Header) *Ledger {
		return New(header, func(e *Event) {
			if !e.Reopened {
				use(e)
			}
		})
	})
	if err == nil {
		for _, e := range l.Open() {
			use(e)
		}
	}
	return l, err
}

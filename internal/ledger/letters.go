package ledger

import (
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// letters joins dead letters, which hold only the sender's IDs, to deliveries.
type letters struct {
	endpoints map[string]int
	// unjoined letters wait for a publish or an attempt to reveal their ID.
	unjoined map[idKey][]*history.DeadLetter
	// stale events got a record since their unnamed letters were last assigned.
	stale  map[*Event]bool
	missed bool
}

func newLetters(header *history.Header) letters {
	endpoints := make(map[string]int, len(header.EndpointIDs))
	for endpoint, id := range header.EndpointIDs {
		if id != "" {
			endpoints[id] = endpoint
		}
	}
	return letters{endpoints: endpoints, unjoined: map[idKey][]*history.DeadLetter{}, stale: map[*Event]bool{}}
}

func (l *Ledger) addLetter(letter *history.DeadLetter) {
	key := keyOf(letter.EventID)
	if letter.Event != nil && l.planned(*letter.Event) {
		l.join(letter, *letter.Event)
	} else if event, known := l.ids.events[key]; known {
		l.join(letter, event)
	} else {
		l.letters.unjoined[key] = append(l.letters.unjoined[key], letter)
	}
}

func (l *Ledger) joinWaiting(key idKey, event int) {
	for _, letter := range l.letters.unjoined[key] {
		l.join(letter, event)
	}
	delete(l.letters.unjoined, key)
}

func (l *Ledger) join(letter *history.DeadLetter, event int) {
	l.SawLife(letter.At)
	endpoint, named := l.letters.endpoints[letter.EndpointID]
	if named = named && l.isFor(event, endpoint); !named {
		topic := l.Layout.Route(event)
		endpoint, named = topic.FirstEndpoint, topic.Endpoints == 1
	}
	e := l.event(event)
	switch {
	case e == nil:
		l.addLateLetter(letter.At, event, endpoint, named)
		return
	case named:
		l.file(e.At(endpoint), letter.At)
	default:
		e.unnamed = append(e.unnamed, letter.At)
	}
	if len(e.unnamed) > 0 {
		l.letters.stale[e] = true
	}
	l.see(e.At(endpoint))
}

func (l *Ledger) file(d *Delivery, at time.Duration) {
	if len(d.Letters) == 0 {
		l.live.lettered++
	}
	place, _ := slices.BinarySearch(d.Letters, at)
	d.Letters = slices.Insert(d.Letters, place, at)
}

// MissedLetters reports whether the harness failed to watch the DLQ for some of the run.
func (l *Ledger) MissedLetters() bool { return l.letters.missed }

// UnjoinedLetters reports whether any dead letter matched no event of this run.
func (l *Ledger) UnjoinedLetters() bool { return len(l.letters.unjoined) > 0 }

// LetterMayBeUnjoined reports whether one of those could be an event's
// own: its ID was never learned, or no letter at all bears an ID that was.
func (l *Ledger) LetterMayBeUnjoined(e *Event) bool {
	return l.UnjoinedLetters() && (e.SenderID() == "" || l.live.lettered == 0 && l.live.Unknown == 0)
}

// LetterMayBeForgotten reports whether one of those could be a closed event's.
func (l *Ledger) LetterMayBeForgotten() bool { return l.UnjoinedLetters() && l.ids.zeros > 0 }

package ledger

import (
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// letters joins dead letters, which hold only the sender's IDs, to deliveries.
type letters struct {
	arrivals  map[int][]time.Duration // by delivery, in order
	endpoints map[string]int
	// unjoined letters wait for a publish or an attempt to reveal their ID.
	unjoined map[ID][]history.DeadLetter
	// unnamed holds, by event, the letters that do not say which endpoint of a fan-out they are for.
	unnamed map[int][]time.Duration
	// stale marks those events that got a record since their letters were last dealt out.
	stale  map[int]bool
	missed bool
}

func newLetters(header *history.Header) letters {
	endpoints := make(map[string]int, len(header.EndpointIDs))
	for endpoint, id := range header.EndpointIDs {
		if id != "" {
			endpoints[id] = endpoint
		}
	}
	return letters{
		arrivals: map[int][]time.Duration{}, endpoints: endpoints, unjoined: map[ID][]history.DeadLetter{},
		unnamed: map[int][]time.Duration{}, stale: map[int]bool{},
	}
}

func (l *Ledger) addLetter(letter history.DeadLetter) error {
	if err := l.advance(letter.At); err != nil {
		return err
	}
	id := hashID(letter.EventID)
	if letter.Event != nil && l.planned(*letter.Event) {
		if err := l.admit(*letter.Event); err != nil {
			return err
		}
		l.join(letter, *letter.Event)
	} else if event, known := l.eventWithID(id); known {
		l.join(letter, event)
	} else {
		l.letters.unjoined[id] = append(l.letters.unjoined[id], letter)
	}
	return nil
}

func (l *Ledger) joinWaiting(id ID, event int) {
	for _, letter := range l.letters.unjoined[id] {
		l.join(letter, event)
	}
	delete(l.letters.unjoined, id)
}

func (l *Ledger) join(letter history.DeadLetter, event int) {
	topic := l.Layout.Route(event)
	endpoint, named := l.letters.endpoints[letter.EndpointID]
	if topic.Endpoints == 1 {
		endpoint, named = topic.FirstEndpoint, true
	}
	if index, ok := l.Layout.Delivery(event, endpoint); named && ok {
		l.file(index, letter.At)
		l.stir(endpoint, letter.At)
		l.see(event, endpoint)
		return
	}
	l.letters.unnamed[event] = append(l.letters.unnamed[event], letter.At)
	l.letters.stale[event] = true
	l.see(event, topic.FirstEndpoint)
}

func (l *Ledger) file(index int, at time.Duration) {
	place, _ := slices.BinarySearch(l.letters.arrivals[index], at)
	l.letters.arrivals[index] = slices.Insert(l.letters.arrivals[index], place, at)
	delivery := l.deliveries.at(index)
	delivery.dead = delivery.dead || at >= l.latestAttempt(*delivery).Arrived
}

// MissedLetters reports whether the harness failed to watch the DLQ for some of the run.
func (l *Ledger) MissedLetters() bool { return l.letters.missed }

// UnjoinedLetters is how many dead letters matched no event of this run.
func (l *Ledger) UnjoinedLetters() (count int) {
	for _, waiting := range l.letters.unjoined {
		count += len(waiting)
	}
	return count
}

// LetterMayBeUnjoined reports whether one of those letters could be an event's
// own: its ID was never learned, or no letter at all bears an ID that was.
func (l *Ledger) LetterMayBeUnjoined(event int) bool {
	return len(l.letters.unjoined) > 0 && (l.events.get(event).id == 0 || len(l.letters.arrivals) == 0 && l.live.Unknown == 0)
}

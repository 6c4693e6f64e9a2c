package ledger

import (
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// letters joins dead letters, which hold only the sender's IDs, to deliveries.
type letters struct {
	arrivals map[int][]time.Duration // by delivery
	// events is built at the first letter, so a run without any never pays for it.
	events    map[ID]int
	endpoints map[string]int
	// unjoined letters wait for a publish or an attempt to reveal their ID.
	unjoined map[ID][]history.DeadLetter
}

func newLetters(header *history.Header) letters {
	endpoints := make(map[string]int, len(header.EndpointIDs))
	for endpoint, id := range header.EndpointIDs {
		if id != "" {
			endpoints[id] = endpoint
		}
	}
	return letters{arrivals: map[int][]time.Duration{}, endpoints: endpoints, unjoined: map[ID][]history.DeadLetter{}}
}

func (ls *letters) latest(delivery int) time.Duration { return slices.Max(ls.arrivals[delivery]) }

func (l *Ledger) addLetter(letter history.DeadLetter) {
	if letter.Event != nil && l.planned(*letter.Event) {
		l.join(letter, *letter.Event)
		return
	}
	if l.letters.events == nil {
		l.indexIDs()
	}
	id := hashID(letter.EventID)
	if event, known := l.letters.events[id]; known {
		l.join(letter, event)
	} else {
		l.letters.unjoined[id] = append(l.letters.unjoined[id], letter)
	}
}

func (l *Ledger) indexIDs() {
	l.letters.events = map[ID]int{}
	for event := range l.eventCount {
		l.learnID(l.events.get(event).id, event)
		for index := l.Layout.Deliveries(event); index < l.Layout.Deliveries(event+1); index++ {
			for row := l.deliveries.get(index).newest; row != 0; row = l.attempts.at(int(row)).older {
				l.learnID(l.attempts.at(int(row)).id, event)
			}
		}
	}
}

func (l *Ledger) learnID(id ID, event int) {
	if l.letters.events == nil || id == 0 {
		return
	}
	l.letters.events[id] = event
	for _, letter := range l.letters.unjoined[id] {
		l.join(letter, event)
	}
	delete(l.letters.unjoined, id)
}

func (l *Ledger) join(letter history.DeadLetter, event int) {
	endpoint, named := l.letters.endpoints[letter.EndpointID]
	index, ok := l.delivery(event, endpoint)
	if !named || !ok {
		endpoint = l.likeliestDead(event)
		index, _ = l.delivery(event, endpoint)
	}
	l.letters.arrivals[index] = append(l.letters.arrivals[index], letter.At)
	delivery := l.deliveries.at(index)
	delivery.dead = delivery.dead || delivery.newest == 0 || letter.At >= l.attempts.at(int(delivery.newest)).arrived
	l.endpoints[endpoint].stir(letter.At)
	l.see(event, endpoint)
}

// likeliestDead chooses the endpoint for a letter that names none: of those
// with no letter yet, the one that has failed most often.
func (l *Ledger) likeliestDead(event int) int {
	topic, first := l.Layout.Route(event), l.Layout.Deliveries(event)
	best, bestScore := 0, -1
	for i := range topic.Endpoints {
		if d := l.deliveries.get(first + i); !d.taken && !d.dead && int(d.attempts) > bestScore {
			best, bestScore = i, int(d.attempts)
		}
	}
	return topic.FirstEndpoint + best
}

// UnjoinedLetters is how many dead letters matched no event of this run.
func (l *Ledger) UnjoinedLetters() (count int) {
	for _, waiting := range l.letters.unjoined {
		count += len(waiting)
	}
	return count
}

package ledger

import (
	"cmp"
	"slices"
	"time"
)

// dealUnnamed must come before any reading of the ledger. It deals afresh,
// since a guess made at a letter's arrival would depend on the order of records.
func (l *Ledger) dealUnnamed() {
	for event := range l.letters.stale {
		l.deal(event)
		l.restateEvent(event)
		delete(l.letters.stale, event)
	}
}

// deal gives each unnamed letter of an event to the delivery that explains it best.
func (l *Ledger) deal(event int) {
	type candidate struct {
		index int
		need  need
		last  time.Duration
	}
	topic, first, waiting := l.Layout.Route(event), l.Layout.Deliveries(event), slices.Sorted(slices.Values(l.letters.unnamed[event]))
	var candidates []candidate
	for i := range topic.Endpoints {
		row := l.deliveries.at(first + i)
		last := l.latestAttempt(*row)
		named := slices.DeleteFunc(l.letters.arrivals[first+i], func(at time.Duration) bool {
			_, unnamed := slices.BinarySearch(waiting, at)
			return unnamed
		})
		row.dead = len(named) > 0 && named[len(named)-1] >= last.Arrived
		if l.letters.arrivals[first+i] = named; len(named) == 0 {
			delete(l.letters.arrivals, first+i)
		}
		delete(l.letters.disputed, first+i)
		candidates = append(candidates, candidate{first + i, l.needOfLetter(*row, last), last.Arrived})
		l.stir(topic.FirstEndpoint+i, waiting[len(waiting)-1])
	}

	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(int(b.need-a.need), cmp.Compare(b.last, a.last)) })
	latest := slices.MaxFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.last, b.last) })
	rival := slices.ContainsFunc(candidates, func(c candidate) bool { return c.need == mayNotKnow || c.need == wasRefused })
	for _, c := range candidates {
		if i, _ := slices.BinarySearch(waiting, c.last); c.need > noNeed && i < len(waiting) {
			if c.need == unfinished && (rival || waiting[i] < latest.last) {
				l.letters.disputed[c.index] = true
			}
			l.file(c.index, waiting[i])
			waiting = slices.Delete(waiting, i, i+1)
		}
	}
	// What is left was taken up again by the one attempted last, or is a second copy.
	for _, at := range waiting {
		if at >= latest.last && candidates[0].need > noNeed {
			l.file(candidates[0].index, at)
		} else {
			l.file(latest.index, at)
		}
	}
}

// need ranks how well a dead letter would fit a delivery.
type need int

const (
	noNeed     need = iota
	mayNotKnow      // it was taken, but the answer may not have reached the sender
	wasRefused      // some senders file refusals in the DLQ
	unfinished
	outOfAttempts
)

func (l *Ledger) needOfLetter(d deliveryRow, last Attempt) need {
	switch {
	case d.dead:
		return noNeed
	case !d.taken && d.refused:
		return wasRefused
	case !d.taken && l.spent(d):
		return outOfAttempts
	case !d.taken:
		return unfinished
	case !last.Taken() || last.Fault != "" || last.Ended-last.Arrived > l.Patience():
		return mayNotKnow
	default:
		return noNeed
	}
}

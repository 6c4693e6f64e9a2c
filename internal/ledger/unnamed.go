package ledger

import (
	"cmp"
	"slices"
	"time"
)

// need ranks how well a dead letter would fit a delivery.
type need int

const (
	noNeed     need = iota
	mayNotKnow      // it was taken, but the answer may not have reached the sender
	wasRefused      // some senders file refusals in the DLQ
	unfinished
	outOfAttempts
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

// reconsider has every unnamed letter dealt again, once all stalls and disabled endpoints are known.
func (l *Ledger) reconsider() {
	for event := range l.letters.unnamed {
		l.letters.stale[event] = true
	}
}

// deal gives one of an event's unnamed letters to each delivery that needs one, the neediest first.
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
		candidates = append(candidates, candidate{first + i, l.needOfLetter(*row, last, &l.endpoints[topic.FirstEndpoint+i]), last.Arrived})
		l.stir(topic.FirstEndpoint+i, waiting[len(waiting)-1])
	}

	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(int(b.need-a.need), cmp.Compare(a.last, b.last)) })
	for _, c := range candidates {
		if c.need == noNeed || len(waiting) == 0 {
			break
		}
		i, _ := slices.BinarySearch(waiting, c.last)
		if i = min(i, len(waiting)-1); waiting[i] >= c.last || c.need == outOfAttempts {
			l.file(c.index, waiting[i])
			waiting = slices.Delete(waiting, i, i+1)
		}
	}
	// What is left was taken up again by the one attempted last, or is a second copy.
	latest := slices.MaxFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.last, b.last) })
	for _, at := range waiting {
		if at >= latest.last && candidates[0].need > noNeed {
			l.file(candidates[0].index, at)
		} else {
			l.file(latest.index, at)
		}
	}
}

func (l *Ledger) needOfLetter(d deliveryRow, last Attempt, e *endpoint) need {
	refused := false
	for at := d.newest; at != 0; at = l.attempts.at(int(at)).older {
		refused = refused || l.Refuses(l.unpack(l.attempts.at(int(at))))
	}
	waited := last.Ended - last.Arrived + l.StalledAcross(last.Arrived-2*l.Patience(), last.Ended+l.Patience())
	switch {
	case d.dead:
		return noNeed
	case !d.taken && (e.gone || refused && (d.refused || !l.spent(d))):
		return wasRefused
	case !d.taken && l.spent(d) && !refused:
		return outOfAttempts
	case !d.taken:
		return unfinished
	case !last.Taken() || last.Fault != "" || waited > l.Patience():
		return mayNotKnow
	default:
		return noNeed
	}
}

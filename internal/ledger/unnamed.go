package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/evidence"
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

func (l *Ledger) assignStale() {
	for e := range l.letters.stale {
		l.assign(e)
	}
}

// assign gives one of an event's unnamed letters to each delivery that needs one, the neediest first.
// It starts afresh each time, since a guess made at a letter's arrival would depend on the order of records.
func (l *Ledger) assign(e *Event) {
	if len(e.unnamed) == 0 {
		return
	}
	type candidate struct {
		*Delivery
		need need
	}
	var candidates []candidate
	waiting := slices.Sorted(slices.Values(e.unnamed))
	for i := range e.Deliveries {
		d := &e.Deliveries[i]
		l.live.lettered -= min(len(d.Letters), 1)
		d.Letters = slices.DeleteFunc(d.Letters, func(at time.Duration) bool {
			_, unnamed := slices.BinarySearch(waiting, at)
			return unnamed
		})
		l.live.lettered += min(len(d.Letters), 1)
		candidates = append(candidates, candidate{d, l.needOfLetter(d)})
	}

	byArrival := func(a, b candidate) int { return cmp.Compare(a.lastArrival(), b.lastArrival()) }
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(int(b.need-a.need), byArrival(a, b)) })
	for _, c := range candidates {
		if c.need == noNeed || len(waiting) == 0 {
			break
		}
		i, _ := slices.BinarySearch(waiting, c.lastArrival())
		if i = min(i, len(waiting)-1); waiting[i] >= c.lastArrival() || c.need == outOfAttempts {
			l.file(c.Delivery, waiting[i])
			waiting = slices.Delete(waiting, i, i+1)
		}
	}
	// What is left was taken up again by the one attempted last, or is a second copy.
	latest := slices.MaxFunc(candidates, byArrival)
	for _, at := range waiting {
		if at >= latest.lastArrival() && candidates[0].need > noNeed {
			l.file(candidates[0].Delivery, at)
		} else {
			l.file(latest.Delivery, at)
		}
	}
	l.restateAll(e)
	delete(l.letters.stale, e)
}

func (l *Ledger) needOfLetter(d *Delivery) need {
	switch refused := slices.ContainsFunc(d.Attempts, l.Refuses); {
	case d.endsInLetter():
		return noNeed
	case d.Taken != nil && l.heardSuccess(d):
		return noNeed
	case d.Taken != nil:
		return mayNotKnow
	case l.endpoints[d.Endpoint].gone || refused && (l.Refuses(d.Last()) || !l.spent(d)):
		return wasRefused
	case l.spent(d) && !refused:
		return outOfAttempts
	default:
		return unfinished
	}
}

func (l *Ledger) heardSuccess(d *Delivery) bool {
	l.Read(&l.reading, evidence.Any, d)
	last := d.Last()
	return last != nil && last.Taken() && l.reading.Of(last).Heard == evidence.Yes
}

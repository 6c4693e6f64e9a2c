package check

import (
	"slices"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

func noPhantom(f *finding) examiner {
	phantoms := each(func(f *finding, d *ledger.Delivery) {
		if d.State == ledger.NotOwed && len(d.Attempts) > 0 {
			why := "was never sent"
			if d.Event.Outcome == history.Declined {
				why = "was declined"
			}
			f.violate(d, words("its publish %s, yet it arrived at %v", why, d.Attempts[0].Arrived))
		}
	})(f)
	phantoms.finish = func() {
		for _, a := range f.Misrouted {
			f.violate(&ledger.Delivery{Event: ledger.Event{Number: a.Event}, Endpoint: a.Endpoint},
				words("it reached endpoint %d at %v, which it was not for", a.Endpoint, a.Arrived))
		}
		f.Violations += f.MisroutedCount - len(f.Misrouted)
	}
	return phantoms
}

func stableID(f *finding) examiner {
	// Sorting one word a delivery finds shared IDs in a fraction of a map's memory.
	keys := make([]uint64, 0, f.Live().Deliveries)
	stable := each(func(f *finding, d *ledger.Delivery) {
		for i, a := range d.Attempts {
			if a.ID == 0 {
				f.violate(d, words("attempt %d had no event ID", i+1))
				return
			}
			if a.ID != d.Attempts[0].ID {
				f.violate(d, words("attempt %d had another event ID than the first", i+1))
				return
			}
		}
		if len(d.Attempts) > 0 {
			keys = append(keys, idAtEndpoint(d))
		}
	})(f)
	stable.finish = func() { f.findSharedIDs(keys) }
	return stable
}

func idAtEndpoint(d *ledger.Delivery) uint64 { return uint64(d.Attempts[0].ID) + uint64(d.Endpoint) }

func (f *finding) findSharedIDs(keys []uint64) {
	const unclaimed = -1
	slices.Sort(keys)
	holders := map[uint64]int{}
	for i := 1; i < len(keys); i++ {
		if keys[i] == keys[i-1] {
			holders[keys[i]] = unclaimed
		}
	}
	if len(holders) == 0 {
		return
	}
	for event, deliveries := range f.Events() {
		for i := range deliveries {
			d := &deliveries[i]
			if len(d.Attempts) == 0 {
				continue
			}
			switch holder, shared := holders[idAtEndpoint(d)]; {
			case shared && holder == unclaimed:
				holders[idAtEndpoint(d)] = event.Number
			case shared:
				f.violate(d, words("it arrived under the same event ID as %s", f.Marker(holder)))
			}
		}
	}
}

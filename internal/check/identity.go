package check

import (
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

func noPhantom(v *view) finding {
	switch {
	case v.State != ledger.NotOwed || len(v.Attempts) == 0:
		return finding{}
	case v.Event.Outcome == history.Declined:
		return violation("its publish was declined, yet it arrived at %v", v.Attempts[0].Arrived)
	}
	return violation("its publish was never sent, yet it arrived at %v", v.Attempts[0].Arrived)
}

// misrouted counts the phantoms that belong to no delivery.
func misrouted(j *Judge, _ *account, found *tally) {
	phantoms := &found.violations
	for _, a := range j.Misrouted {
		event := &ledger.Event{Number: a.Event, Publish: &history.Publish{}}
		phantoms.add(&ledger.Delivery{Event: event, Endpoint: a.Endpoint, State: ledger.NotOwed}, words("it reached %s at %v, which it was not for", history.EndpointName(a.Endpoint), a.Arrived))
	}
	phantoms.count += j.MisroutedCount - len(j.Misrouted)
}

func stableID(v *view) finding {
	for i, a := range v.Attempts {
		if a.ID == "" {
			return violation("attempt %d had no event ID", i+1)
		}
		if a.ID != v.Attempts[0].ID {
			return violation("attempt %d had another event ID than the first", i+1)
		}
	}
	if v.SharesIDWith != nil {
		return violation("it arrived under the same event ID as %s", v.run.Marker(*v.SharesIDWith))
	}
	return finding{}
}

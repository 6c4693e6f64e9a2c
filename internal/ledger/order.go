package ledger

import (
	"cmp"
	"slices"

	"github.com/hookforge/hookforge/internal/history"
)

// Before orders two attempts by arrival, and those of one request as they stood in it.
func Before(a, b *history.Attempt) bool {
	return cmp.Or(cmp.Compare(a.Arrived, b.Arrived), a.Place-b.Place) < 0
}

// Reordered reports whether it was taken after an event that was published only once its own had been accepted.
func (d *Delivery) Reordered() bool {
	return d.Taken != nil && d.Follower != nil && Before(d.Follower, d.Taken)
}

// findFollowers takes events in order. What it finds is kept, since a follower may close long before the delivery that it passed.
func (l *Ledger) findFollowers(events []*Event) {
	// By endpoint, the deliveries that were taken before all of a higher number. The last was taken first.
	leaders := map[int][]*Delivery{}
	for _, e := range slices.Backward(events) {
		for i := 0; i < len(e.Deliveries) && e.Published; i++ {
			d := &e.Deliveries[i]
			later := leaders[d.Endpoint]
			if e.Outcome == history.Accepted {
				d.findFollower(later)
			}
			if d.Taken != nil && (len(later) == 0 || Before(d.Taken, later[len(later)-1].Taken)) {
				leaders[d.Endpoint] = append(later, d)
			}
		}
	}
}

func (d *Delivery) findFollower(leaders []*Delivery) {
	for _, leader := range slices.Backward(leaders) {
		if first := cmp.Or(d.Follower, d.Taken); first != nil && !Before(leader.Taken, first) {
			return
		}
		if leader.Event.Sent > d.Event.Answered {
			d.Follower = leader.Taken
			return
		}
	}
}

package check

import "github.com/hookforge/hookforge/internal/ledger"

// inOrder allows for a request that lay unread while the sender gave up on it and went on to the next.
func inOrder(v *view) finding {
	if !v.Reordered() {
		return finding{}
	}
	earliest := *v.Taken
	if earliest.Arrived = v.reading.Of(v.Taken).Began; !ledger.Before(v.Follower, &earliest) {
		return finding{}
	}
	return violation("it was taken at %v, after %s, which was published only once this one had been accepted", v.Taken.Arrived, v.run.Marker(v.Follower.Event))
}

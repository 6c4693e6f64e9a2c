package evidence

import (
	"fmt"

	"github.com/hookforge/hookforge/internal/units"
)

// Cause is something that can make a correct sender look broken. A reading admits
// the causes up to one of these, so each is more lenient than the one before.
type Cause int

const (
	Chaos Cause = iota // what the scenario did on purpose
	SlowHarness
	SlowQueue
	QueueDuplicate
	SlowSender
	causes

	// Any is the most lenient reading.
	Any = causes - 1
)

func (c Cause) String() string {
	return [causes]string{"a chaos step", "a stall of the harness", "a slow queue", "a duplicate from the queue", "the sender's own slowness"}[c]
}

// TooConvenient says why a check has not passed although it holds once a cause is admitted, or nothing if it has.
// So many of the run's deliveries needed that cause.
//
// Say a sender always retries too early, and a run has fifty retries, all within one second.
// A single stall then explains each of them, and the run has shown nothing about the sender.
func (r *Run) TooConvenient(cause Cause, needed, deliveries int) string {
	const rare = 100 // one in so many leaves the others as proof
	switch common := needed*rare > deliveries; {
	case cause == SlowHarness && common && r.Stalled(0, r.Now) > r.Now/rare:
		return "the harness was starved of CPU, and without its stalls as an excuse"
	case cause == SlowQueue && common:
		return "the queue was slow to answer, and without that excuse"
	case cause == QueueDuplicate && needed > r.Duplicates()*r.widestFanout(): // no failure, since one message may hold many jobs
		return fmt.Sprintf("the queue duplicated only %s, and without that excuse", units.Plural(r.Duplicates(), "message", "messages"))
	case cause == SlowSender && needed > 0:
		return "the sender was too slow for this load (lower it, or give the sender more CPU), so whatever it was sent, it may have timed out before reading it; without that excuse"
	}
	return ""
}

func (r *Run) widestFanout() int {
	widest := 1
	for _, group := range r.Header.Groups {
		if group.Fanout {
			widest = max(widest, group.Count)
		}
	}
	return widest
}

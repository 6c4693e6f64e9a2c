package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/totals"
)

// Jitter of a tenth spreads the middle half of the waits over a twentieth of their length.
// Among leastWaits, chance alone narrows that to a fiftieth less than once in a million runs.
const (
	leastWaits, keptWaits = 60, 200
	leastSpread           = 50 // one part in so many
	// justBefore is how recently anything slow must have ended to have bunched arrivals up.
	justBefore = 100 * time.Millisecond
)

// firstWaits holds the first deliveries whose wait for their first retry was the sender's own choice.
// A rare duplicate from the queue could be anyone's, but it moves one wait, and not the middle half of them.
type firstWaits []*ledger.Delivery

func (w *firstWaits) note(v *view) {
	if !v.promises.Jitter || len(v.Delivery.Attempts) < 2 {
		return
	}
	first, retry := &v.under(evidence.SlowQueue).Attempts[0], &v.Attempts[1]
	if first.Status >= 400 && first.Fault == "" && first.RetryAfter == 0 && first.Place == 0 && retry.Arrived > first.Ended && !v.run.Hurried(first, retry) &&
		v.reading.Faults(retry.Arrived) == 0 && !v.run.WasSlow(evidence.Span{From: v.Event.Sent, To: retry.Arrived}) &&
		v.run.Undisturbed(evidence.Span{From: retry.Arrived - justBefore, To: retry.Arrived}) == justBefore {
		w.keep(v.Delivery)
	}
}

func (w *firstWaits) keep(deliveries ...*ledger.Delivery) {
	for _, d := range deliveries {
		at, _ := slices.BinarySearchFunc(*w, d, byEvent)
		*w = slices.Insert(*w, at, d)
		*w = (*w)[:min(len(*w), keptWaits)]
	}
}

// jitter looks at the waits, and at when they ended: a sender that only looks for due retries now and then undoes its own jitter.
func jitter(_ *Judge, all *account, found *tally) {
	n := len(all.waits)
	if n < leastWaits {
		return
	}
	var waits, returns []time.Duration
	for _, d := range all.waits {
		waits, returns = append(waits, d.Attempts[1].Arrived-d.Attempts[0].Ended), append(returns, d.Attempts[1].Arrived)
	}
	slices.Sort(waits)
	slices.Sort(returns)
	if wait, spread := waits[n/4], min(waits[n*3/4]-waits[n/4], returns[n*3/4]-returns[n/4]); spread < wait/leastSpread {
		found.violations.add(all.waits[0], words("of %d deliveries that failed, half came back after about %v, within %v of each other", n, wait, spread))
	}
}

// showsJitter is true of a run that happens to have the retries for it, and of one that was meant to.
func showsJitter(j *Judge, all *account) bool {
	return len(all.waits) >= leastWaits || slices.Contains(j.Header.Needs, "jitter")
}

func fewWaits(_ *Judge, all *account, _ *totals.Metrics) (Verdict, string) {
	return undecidedIf(len(all.waits) < leastWaits, fmt.Sprintf("it takes %d retries that nothing slow or faulty disturbed, and there were %d", leastWaits, len(all.waits)))
}

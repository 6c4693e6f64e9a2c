package check

import (
	"cmp"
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
	// justBefore is how recently a stall must have ended to have bunched arrivals up.
	justBefore = 100 * time.Millisecond
)

// firstWaits holds the first deliveries whose wait for their first retry was the sender's own choice.
type firstWaits []*ledger.Delivery

func (w *firstWaits) note(v *view) {
	if !v.promises.Jitter || len(v.Delivery.Attempts) < 2 {
		return
	}
	first, retry := &v.under(evidence.Any).Attempts[0], &v.Attempts[1]
	if first.Status >= 400 && first.Fault == "" && first.RetryAfter == 0 && first.Place == 0 && retry.Arrived > first.Ended && !v.run.Hurried(first, retry) &&
		v.reading.Faults(retry.Arrived) == 0 && v.run.Stalled(retry.Arrived-justBefore, retry.Arrived) == 0 {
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

func firstWait(d *ledger.Delivery) time.Duration { return d.Attempts[1].Arrived - d.Attempts[0].Ended }

func jitter(_ *Judge, all *account, found *tally) {
	n := len(all.waits)
	if n < leastWaits {
		return
	}
	byWait := slices.SortedStableFunc(slices.Values(all.waits), func(a, b *ledger.Delivery) int { return cmp.Compare(firstWait(a), firstWait(b)) })
	if low, high := firstWait(byWait[n/4]), firstWait(byWait[n*3/4]); high-low < low/leastSpread {
		found.violations.add(byWait[n/2], words("of %d deliveries that failed, half came back after %v, to within %v of each other", n, low, high-low))
	}
}

func fewWaits(_ *Judge, all *account, _ *totals.Metrics) (Verdict, string) {
	if len(all.waits) < leastWaits {
		return Skipped, fmt.Sprintf("it takes %d undisturbed retries to tell", leastWaits)
	}
	return Pass, ""
}

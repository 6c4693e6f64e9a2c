package check

import (
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// hangUpLag is how much later than it happened the receiver may notice that the sender hung up.
const hangUpLag = 250 * time.Millisecond

// stalledBefore is how long a request can have lain unread because the harness was stalled.
func (f *finding) stalledBefore(a *ledger.Attempt) time.Duration {
	return f.StalledAcross(a.Arrived-2*f.Patience(), a.Arrived)
}

// stalledAround adds how long its answer can have lain unwritten.
func (f *finding) stalledAround(a *ledger.Attempt) time.Duration {
	return f.stalledBefore(a) + f.StalledAcross(a.Ended, a.Ended+f.Patience())
}

// prompt reports whether the receiver ended an attempt while the sender was surely still waiting.
func (f *finding) prompt(a *ledger.Attempt) bool {
	endless := a.Fault == history.Timeout || a.Fault == history.Drip || a.Fault == history.Flood
	return !endless && !a.HungUp && a.Ended-a.Arrived+f.stalledAround(a) <= f.Patience()
}

// answered reports whether the sender got an attempt's status, unless a fault struck just then.
func (f *finding) answered(a *ledger.Attempt) bool {
	return a.Status != 0 && a.Fault != history.LostAck && f.prompt(a)
}

// overAt is the earliest time at which the sender can have thought an attempt over.
func (f *finding) overAt(a *ledger.Attempt) time.Duration {
	if f.prompt(a) {
		return a.Ended
	}
	began := a.Arrived - f.stalledBefore(a)
	if a.Fault == history.Drip || a.Fault == history.Flood {
		return began // it may have gone by the status alone, without waiting for the body
	}
	// The sender was still there shortly before the receiver saw the end, unless its
	// timeout ran out first. That began before the request arrived, perhaps well before.
	timeout := f.Header.Promises.Timeout
	timedOut := began + max(timeout-max(timeout/4, hangUpLag), f.Patience())
	return max(began, min(timedOut, a.Ended-hangUpLag-f.StalledAcross(a.Arrived, a.Ended)))
}

// storedBy is when the sender has surely stored what came of an attempt. A later fault cannot undo it.
func (f *finding) storedBy(a *ledger.Attempt) time.Duration {
	return a.Ended + f.Grace() + f.StalledAcross(a.Ended, a.Ended+f.Grace())
}

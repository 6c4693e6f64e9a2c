package check

import (
	"fmt"
	"time"

	"github.com/hookforge/hookforge/internal/ledger"
)

// hangUpLag is how much later than it happened the receiver may notice that the sender hung up.
const hangUpLag = 250 * time.Millisecond

func successIsFinal(f *finding, d *ledger.Delivery) {
	f.judgeRetries(d, func(before, after ledger.Attempt, n int) breach {
		if after.Arrived < f.awaitedUntil(before) {
			return breach{fmt.Sprintf("attempt %d arrived at %v, while the one from %v was still open",
				n, brief(after.Arrived), brief(before.Arrived)), after.Arrived}
		}
		if before.Taken() {
			return f.repeatAfterAnswer(before, after, n)
		}
		return breach{}
	})
}

func permanentIsFinal(f *finding, d *ledger.Delivery) {
	f.judgeRetries(d, func(before, after ledger.Attempt, n int) breach {
		// An attempt that set out before the refusal is an overlap, which successIsFinal reports.
		if f.Refuses(before) && after.Arrived >= before.Ended {
			return f.repeatAfterAnswer(before, after, n)
		}
		return breach{}
	})
}

// repeatAfterAnswer is a breach if the sender surely knew the answer. Only a
// fault that began before it could have stored that answer explains it.
func (f *finding) repeatAfterAnswer(before, after ledger.Attempt, n int) breach {
	if !f.answered(before) {
		return breach{}
	}
	return breach{
		what:  fmt.Sprintf("answered %d at %v, yet attempt %d came at %v", before.Status, brief(before.Ended), n, brief(after.Arrived)),
		until: min(after.Arrived, before.Ended+f.Grace()),
	}
}

// awaitedUntil is the latest time at which the sender was surely still waiting for an attempt's answer.
func (f *finding) awaitedUntil(a ledger.Attempt) time.Duration {
	if a.Status != 0 && a.Fault != "" {
		return a.Arrived // it may have gone by the status alone, without waiting for the body
	}
	end := a.Ended
	if !f.prompt(a) {
		end -= hangUpLag + f.Stalled(a.Arrived, a.Ended)
	}
	return min(end, a.Arrived+f.Patience()-f.stalledAround(a))
}

func attemptLimit(f *finding, d *ledger.Delivery) {
	limit := f.Header.Promises.MaxAttempts
	if n := len(d.Attempts); n > limit {
		f.spend(d, n-limit, d.Attempts[n-1].Arrived, fmt.Sprintf("%d attempts, where %d are promised at most", n, limit))
	}
}

func noRedirect(f *finding, d *ledger.Delivery) {
	if len(d.Follows) > 0 {
		f.violate(d, "followed a redirect at %v", brief(d.Follows[0].Arrived))
	}
}

package check

import (
	"fmt"
	"time"

	"github.com/hookforge/hookforge/internal/ledger"
)

const (
	// clockSlack allows for senders that keep their due times in coarser units, or on another clock.
	clockSlack = 25 * time.Millisecond
	// longestRetryAfter is where senders may cap what a receiver asks for.
	longestRetryAfter = 24 * time.Hour
)

func backoff(f *finding, d *ledger.Delivery) {
	promises := f.Header.Promises
	f.judgeRetries(d, func(before, after ledger.Attempt, n int) breach {
		// A repeat of a finished delivery, or one that overlaps, is no retry: other checks name those.
		finished := f.answered(before) && (before.Taken() || f.Refuses(before))
		if finished || after.Arrived < f.awaitedUntil(before) {
			return breach{}
		}
		waited := after.Arrived - f.overAt(before)
		if waited+clockSlack >= promises.LeastBackoff(n-1, n-1) {
			return breach{}
		}
		// Attempts that the sender did not count, or that never arrived, shift its place in the schedule.
		faults := len(f.Excuses(d.Event, after.Arrived))
		least := promises.LeastBackoff(n-1-faults, n-1+faults+f.Unseen(d))
		if waited+clockSlack >= least {
			return breach{}
		}
		return breach{fmt.Sprintf("attempt %d came %v after %s, where at least %v is promised",
			n, brief(waited), before.Answer(), least), after.Arrived}
	})
}

func retryAfter(f *finding, d *ledger.Delivery) {
	f.judgeRetries(d, func(before, after ledger.Attempt, n int) breach {
		waited := after.Arrived - before.Ended
		if before.RetryAfter == 0 || before.Taken() || waited < 0 || !f.answered(before) ||
			waited+clockSlack >= min(before.RetryAfter, longestRetryAfter) {
			return breach{}
		}
		return breach{fmt.Sprintf("attempt %d came %v after a %d with Retry-After %v",
			n, brief(waited), before.Status, before.RetryAfter), after.Arrived}
	})
}

package check

import (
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
	promises := &f.Header.Promises
	var struck strikes
	f.judgeRetries(d, func(before, after *ledger.Attempt, n int) breach {
		// A repeat of a finished delivery, or one that overlaps, is no retry: other checks name those.
		finished := f.answered(before) && (before.Taken() || f.Refuses(*before))
		waited := after.Arrived - f.overAt(before)
		if finished || waited < 0 {
			return breach{}
		}
		if waited+clockSlack >= promises.LeastBackoff(n-1, n-1) {
			return breach{}
		}
		if f.underStandingFault(before) {
			return early(before, after, n, waited, promises.LeastBackoff(n-1, n-1))
		}
		// Attempts that the sender did not count, or that never arrived, shift its place in the schedule.
		faults := struck.by(f, d, after.Arrived)
		least := promises.LeastBackoff(n-1-faults, n-1+faults+f.Unseen(d))
		if waited+clockSlack >= least {
			return breach{}
		}
		return early(before, after, n, waited, least)
	})
}

func early(before, after *ledger.Attempt, n int, waited, least time.Duration) breach {
	return breach{words("attempt %d came %v after %s, where at least %v is promised", n, min(waited, after.Arrived-before.Arrived), before.Answer(), least), after.Arrived, nil}
}

func retryAfter(f *finding, d *ledger.Delivery) {
	f.judgeRetries(d, func(before, after *ledger.Attempt, n int) breach {
		waited := after.Arrived - before.Ended
		if before.RetryAfter == 0 || before.Taken() || waited < 0 || !f.answered(before) ||
			waited+clockSlack >= min(before.RetryAfter, longestRetryAfter) {
			return breach{}
		}
		return breach{words("attempt %d came %v after a %d with Retry-After %v",
			n, waited, before.Status, before.RetryAfter), after.Arrived, before}
	})
}

package check

import (
	"time"

	"github.com/hookforge/hookforge/internal/evidence"
)

const (
	// clockSlack allows for senders that keep their due times in coarser units, or on another clock.
	clockSlack = 25 * time.Millisecond
	// longestRetryAfter is where senders may cap what a receiver asks for.
	longestRetryAfter = 24 * time.Hour
)

func backoff(v *view) finding {
	return v.eachRetry(func(v *view, before, after *evidence.Attempt, n int) breach {
		// A repeat of a finished delivery, or one that overlaps, is no retry: other checks name those.
		finished := before.Heard == evidence.Yes && (before.Taken() || v.run.Refuses(before.Attempt))
		waited, least := after.Arrived-before.Over.From, v.promises.LeastBackoff(n-1, n-1)
		if finished || waited < 0 || waited+clockSlack >= least || v.run.Hurried(before, after) {
			return breach{}
		}
		if !before.Unstored {
			// Attempts that the sender did not count, or that never arrived, shift its place in the schedule.
			faults := v.reading.Allowance(after.Arrived)
			least = v.promises.LeastBackoff(n-1-faults, n-1+faults+v.run.Unseen(v.Delivery, &v.reading))
		}
		if waited+clockSlack >= least {
			return breach{}
		}
		return breach{words("attempt %d came %v after %s, where at least %v is promised",
			n, min(waited, after.Arrived-before.Arrived), before.Answer(), least), after.Arrived}
	})
}

func retryAfter(v *view) finding {
	return v.eachRetry(func(v *view, before, after *evidence.Attempt, n int) breach {
		waited, slack := after.Arrived-before.Ended, clockSlack
		if before.Dated {
			slack += time.Second // a sender may count the whole seconds until then
		}
		if before.RetryAfter == 0 || before.Taken() || waited < 0 || before.Heard != evidence.Yes ||
			waited+slack >= min(before.RetryAfter, longestRetryAfter) || v.run.Hurried(before, after) {
			return breach{}
		}
		return breach{words("attempt %d came %v after a %d with Retry-After %v", n, waited, before.Status, before.RetryAfter), after.Arrived}
	})
}

package check

import (
	"sort"

	"github.com/hookforge/hookforge/internal/evidence"
)

func successIsFinal(v *view) finding {
	return v.eachRetry(func(v *view, before, after *evidence.Attempt, n int) breach {
		if after.Arrived < before.Over.From {
			return breach{words("attempt %d arrived at %v, while the one from %v was still open", n, after.Arrived, before.Arrived), after.Arrived}
		}
		if before.Taken() {
			return repeatAfterAnswer(before, after, n)
		}
		if follow := v.followOf(before, after); follow != nil && follow.Taken() {
			return repeatAfterAnswer(follow, after, n)
		}
		return breach{}
	})
}

// followOf returns the request by which the sender followed before's redirect, if it did.
func (v *view) followOf(before, after *evidence.Attempt) *evidence.Attempt {
	i := sort.Search(len(v.Follows), func(i int) bool { return v.Follows[i].Arrived >= before.Ended })
	if i == len(v.Follows) || v.Follows[i].Ended > after.Arrived {
		return nil
	}
	follow := *v.Follows[i]
	follow.Arrived = before.Arrived // one timeout covers both requests
	return new(v.reading.Of(&follow))
}

func permanentIsFinal(v *view) finding {
	return v.eachRetry(func(v *view, before, after *evidence.Attempt, n int) breach {
		// An attempt that set out before the refusal is an overlap, which successIsFinal reports.
		if v.run.Refuses(before.Attempt) && after.Arrived >= before.Ended {
			return repeatAfterAnswer(before, after, n)
		}
		return breach{}
	})
}

// repeatAfterAnswer is a breach if the sender surely knew the answer. Only a
// fault that began before it could have stored that answer explains it.
func repeatAfterAnswer(before, after *evidence.Attempt, n int) breach {
	if before.Heard != evidence.Yes {
		return breach{}
	}
	return breach{words("answered %d at %v, yet attempt %d came at %v", before.Status, before.Ended, n, after.Arrived), min(after.Arrived, before.Over.To)}
}

// attemptLimit wants a fault for each attempt past the limit, begun before the sender had stored the one before it.
func attemptLimit(v *view) finding {
	limit, n := v.promises.MaxAttempts, len(v.Attempts)
	if n <= limit {
		return finding{}
	}
	found := breach{what: words("%d attempts, where %d are promised at most", n, limit)}
	for i := limit; i < n; i++ {
		found.until = min(v.Attempts[i].Arrived, v.Attempts[i-1].Over.To)
		if i-limit >= v.reading.Allowance(found.until) {
			return finding{violation: found.what}
		}
	}
	return v.unlessAllowed(n-limit, found)
}

func noRedirect(v *view) finding {
	if len(v.Follows) > 0 {
		return violation("followed a redirect at %v", v.Follows[0].Arrived)
	}
	return finding{}
}

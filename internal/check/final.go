package check

import (
	"sort"

	"github.com/hookforge/hookforge/internal/ledger"
)

func successIsFinal(f *finding, d *ledger.Delivery) {
	f.judgeRetries(d, func(before, after *ledger.Attempt, n int) breach {
		if after.Arrived < f.overAt(before) {
			return breach{words("attempt %d arrived at %v, while the one from %v was still open", n, after.Arrived, before.Arrived), after.Arrived, nil}
		}
		if before.Taken() {
			return f.repeatAfterAnswer(before, after, n)
		}
		if follow := followOf(d, before, after); follow != nil && follow.Taken() {
			return f.repeatAfterAnswer(follow, after, n)
		}
		return breach{}
	})
}

// followOf returns the request by which the sender followed before's redirect, if it did.
func followOf(d *ledger.Delivery, before, after *ledger.Attempt) *ledger.Attempt {
	i := sort.Search(len(d.Follows), func(i int) bool { return d.Follows[i].Arrived >= before.Ended })
	if i == len(d.Follows) || d.Follows[i].Ended > after.Arrived {
		return nil
	}
	follow := d.Follows[i]
	follow.Arrived = before.Arrived // one timeout covers both requests
	return &follow
}

func permanentIsFinal(f *finding, d *ledger.Delivery) {
	f.judgeRetries(d, func(before, after *ledger.Attempt, n int) breach {
		// An attempt that set out before the refusal is an overlap, which successIsFinal reports.
		if f.Refuses(*before) && after.Arrived >= before.Ended {
			return f.repeatAfterAnswer(before, after, n)
		}
		return breach{}
	})
}

// repeatAfterAnswer is a breach if the sender surely knew the answer. Only a
// fault that began before it could have stored that answer explains it.
func (f *finding) repeatAfterAnswer(before, after *ledger.Attempt, n int) breach {
	if !f.answered(before) {
		return breach{}
	}
	return breach{
		what:  words("answered %d at %v, yet attempt %d came at %v", before.Status, before.Ended, n, after.Arrived),
		until: min(after.Arrived, f.storedBy(before)),
		heard: before,
	}
}

// attemptLimit wants a fault for each attempt past the limit, begun before the sender had stored the one before it.
func attemptLimit(f *finding, d *ledger.Delivery) {
	limit, n := f.Header.Promises.MaxAttempts, len(d.Attempts)
	if n <= limit {
		return
	}
	found := breach{what: words("%d attempts, where %d are promised at most", n, limit)}
	var struck strikes
	for i := limit; i < n; i++ {
		found.until = min(d.Attempts[i].Arrived, f.storedBy(&d.Attempts[i-1]))
		if i-limit >= struck.by(f, d, found.until) {
			f.violate(d, found.what)
			return
		}
	}
	for nth := range n - limit {
		f.excuse(d, nth+1, found)
	}
}

func noRedirect(f *finding, d *ledger.Delivery) {
	if len(d.Follows) > 0 {
		f.violate(d, words("followed a redirect at %v", d.Follows[0].Arrived))
	}
}

package check

import (
	"time"

	"github.com/hookforge/hookforge/internal/evidence"
)

// breach is what is wrong with an attempt, given the one before it.
type breach struct {
	what sentence // nil if nothing is
	// until is the latest that a fault can have begun and still explain it.
	until time.Duration
}

// lookBack bounds how many excused attempts in a row are searched for the proper one.
const lookBack = 8

// eachRetry holds each attempt against the one before it; n numbers the later one from 1.
//
// A fault explains one extra attempt, and that one may disturb both its
// neighbours. Say a paused replica wakes and sends a stale attempt X between
// the proper A and B: X is too soon after A, and B too soon after X. So once
// X is excused, B need only be in order with either of them.
func (v *view) eachRetry(judge func(v *view, before, after *evidence.Attempt, n int) breach) (f finding) {
	spent, oldest := 0, 0
	for i := 1; i < len(v.Attempts); i++ {
		before, after := &v.Attempts[i-1], &v.Attempts[i]
		found := judge(v, before, after, i+1)
		for j := max(oldest, i-lookBack); j < i-1 && found.what != nil; j++ {
			if judge(v, &v.Attempts[j], after, i+1).what == nil {
				found = breach{}
			}
		}
		switch {
		case found.what == nil:
			oldest = i
		case v.reading.Spend(&spent, before, found.until):
			v.excuseAttempt(&f, found)
		default:
			f.violation = found.what
			return f
		}
	}
	return f
}

// unlessAllowed covers a number of attempts, too many or too few, with the faults that the delivery met.
func (v *view) unlessAllowed(attempts int, found breach) finding {
	if attempts > v.reading.Allowance(found.until) {
		return finding{violation: found.what}
	}
	return v.excuseAttempts(attempts, found)
}

func (v *view) excuseAttempts(attempts int, found breach) (f finding) {
	for range attempts {
		v.excuseAttempt(&f, found)
	}
	return f
}

func (v *view) excuseAttempt(f *finding, found breach) {
	f.attempts++
	f.excuse(found.what, v.reading.Excuse(f.attempts, found.until))
}

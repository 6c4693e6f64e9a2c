package check

import (
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

// stalledAround is how long a stall of the harness can have kept the sender waiting
// unseen: before the request was read, and after its answer was decided.
func (f *finding) stalledAround(a ledger.Attempt) time.Duration {
	return f.Stalled(a.Arrived-2*f.Patience(), a.Arrived) + f.Stalled(a.Ended, a.Ended+f.Patience())
}

// prompt reports whether the receiver ended an attempt while the sender was surely still waiting.
func (f *finding) prompt(a ledger.Attempt) bool {
	endless := a.Fault == history.Timeout || a.Fault == history.Drip || a.Fault == history.Flood
	return !endless && !a.HungUp && a.Ended-a.Arrived+f.stalledAround(a) <= f.Patience()
}

// answered reports whether the sender got an attempt's status, unless it was halted just then.
func (f *finding) answered(a ledger.Attempt) bool {
	return a.Status != 0 && a.Fault != history.LostAck && f.prompt(a)
}

// halted names the kill or pause that overlapped an attempt, if one did.
func (f *finding) halted(a ledger.Attempt) string {
	for _, d := range f.Disturbances {
		if d.Halts() && d.Overlaps(a.Arrived, a.Ended) {
			return d.Label()
		}
	}
	return ""
}

// overAt is the earliest time at which the sender can have thought an attempt over.
func (f *finding) overAt(a ledger.Attempt) time.Duration {
	if f.prompt(a) {
		return a.Ended
	}
	return a.Arrived - f.stalledAround(a)
}

// breach is what is wrong with an attempt, given the one before it.
type breach struct {
	what string // empty if nothing is
	// until is the latest that a fault can have begun and still explain it.
	until time.Duration
}

// judgeRetries holds each attempt against the one before it; n numbers the later one from 1.
//
// A fault explains one extra attempt, and that one may disturb both its
// neighbours. Say a paused replica wakes and sends a stale attempt X between
// the proper A and B: X is too soon after A, and B too soon after X. So once
// X is excused, B need only be in order with either of them.
func (f *finding) judgeRetries(d *ledger.Delivery, judge func(before, after ledger.Attempt, n int) breach) {
	spent, oldest := 0, 0
	for i := 1; i < len(d.Attempts); i++ {
		found := judge(d.Attempts[i-1], d.Attempts[i], i+1)
		for j := oldest; j < i-1 && found.what != ""; j++ {
			if judge(d.Attempts[j], d.Attempts[i], i+1).what == "" {
				found = breach{}
			}
		}
		if found.what == "" {
			oldest = i
			continue
		}
		if by := f.halted(d.Attempts[i-1]); by != "" {
			f.excuse(d, by, found.what)
			continue
		}
		excuses := f.Excuses(d.Event, found.until)
		if spent >= len(excuses) {
			f.violate(d, "%s", found.what)
			return
		}
		f.excuse(d, excuses[spent], found.what)
		spent++
	}
}

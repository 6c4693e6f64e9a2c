package check

import (
	"time"

	"github.com/hookforge/hookforge/internal/ledger"
)

// breach is what is wrong with an attempt, given the one before it.
type breach struct {
	what func() string // nil if nothing is; only the first few are ever put into words
	// until is the latest that a fault can have begun and still explain it.
	until time.Duration
	// heard is the attempt whose answer the sender must have read for this to be a breach, if there is one.
	heard *ledger.Attempt
}

// convict counts a breach that no fault excuses, and reports whether it did. A swamped sender
// can time out on an answer that lies unread in its socket, so what rests on that is left open.
func (f *finding) convict(d *ledger.Delivery, found breach) bool {
	if a := found.heard; a != nil && f.Swamped(a.Arrived, a.Ended+f.Patience()) {
		f.leeways.grant(d, 1)
		f.doubt(words("the sender acted against an answer, but was then taking over %v to accept a publish, so it may have timed out before reading it; lower the load", f.Patience())())
		return false
	}
	f.violate(d, found.what)
	return true
}

// lookBack bounds how many excused attempts in a row are searched for the proper one.
const lookBack = 8

// judgeRetries holds each attempt against the one before it; n numbers the later one from 1.
//
// A fault explains one extra attempt, and that one may disturb both its
// neighbours. Say a paused replica wakes and sends a stale attempt X between
// the proper A and B: X is too soon after A, and B too soon after X. So once
// X is excused, B need only be in order with either of them.
func (f *finding) judgeRetries(d *ledger.Delivery, judge func(before, after *ledger.Attempt, n int) breach) {
	excused, spent, oldest := 0, 0, 0
	for i := 1; i < len(d.Attempts); i++ {
		before, after := &d.Attempts[i-1], &d.Attempts[i]
		found := judge(before, after, i+1)
		for j := max(oldest, i-lookBack); j < i-1 && found.what != nil; j++ {
			if judge(&d.Attempts[j], after, i+1).what == nil {
				found = breach{}
			}
		}
		switch {
		case found.what == nil:
			oldest = i
			continue
		case f.underStandingFault(before):
			spent = max(spent, 1)
		case spent < f.Faults(d.Event, found.until):
			spent++
		default:
			if f.convict(d, found) {
				return
			}
			continue
		}
		excused++
		f.excuse(d, excused, found)
	}
}

// underStandingFault reports whether a fault that strikes again and again, such
// as failing deletes, can have kept the sender from storing what came of an attempt.
func (f *finding) underStandingFault(a *ledger.Attempt) bool {
	return f.Standing(a.Arrived, f.storedBy(a))
}

// strikes tells how often the faults that had begun by some time can have upset
// a delivery's count of attempts. The times asked about must not decrease.
type strikes struct{ seen, repeats int }

func (s *strikes) by(f *finding, d *ledger.Delivery, until time.Duration) int {
	for ; s.seen < len(d.Attempts) && d.Attempts[s.seen].Arrived < until; s.seen++ {
		if f.underStandingFault(&d.Attempts[s.seen]) {
			s.repeats++
		}
	}
	faults := f.Faults(d.Event, until)
	if faults == 0 {
		return 0
	}
	return faults + max(s.repeats-1, 0)
}

// spend covers a number of attempts, too many or too few, with the faults that a delivery met.
func (f *finding) spend(d *ledger.Delivery, attempts int, found breach) {
	if attempts > new(strikes).by(f, d, found.until) {
		f.convict(d, found)
		return
	}
	for nth := range attempts {
		f.excuse(d, nth+1, found)
	}
}

// excuse counts a delivery's nth excused case.
func (f *finding) excuse(d *ledger.Delivery, nth int, found breach) {
	f.leeways.grant(d, nth)
	f.pardon(d, found.what, func() string {
		by := f.Excuses(d.Event, found.until)
		if len(by) == 0 {
			return "a fault that followed"
		}
		return by[min(nth, len(by))-1]
	})
}

// leeway is by how many attempts faults may have changed one delivery's count.
type leeway struct {
	scheduled time.Duration
	group     int32
	attempts  int32
	// fateful is set if that can have decided whether it was given up on.
	fateful bool
}

// leeways tell whether an expectation was missed only through excused cases.
type leeways struct {
	limit int // of attempts
	all   []leeway
	// recent finds the leeways of the event under examination, by endpoint.
	recent map[int]int
	event  int
}

func (ls *leeways) grant(d *ledger.Delivery, attempts int) {
	if ls.event != d.Event.Number || ls.recent == nil {
		ls.event, ls.recent = d.Event.Number, map[int]int{}
	}
	i, known := ls.recent[d.Endpoint]
	if !known {
		i, ls.recent[d.Endpoint] = len(ls.all), len(ls.all)
		fateful := d.State == ledger.Exhausted || d.Dead || ls.limit > 0 && len(d.Attempts) > ls.limit
		ls.all = append(ls.all, leeway{scheduled: d.Event.Scheduled, group: int32(d.Event.Group), fateful: fateful})
	}
	ls.all[i].attempts = max(ls.all[i].attempts, int32(attempts))
}

// noteSpoiled grants leeway for attempts that a fault or a stall cut off. They
// break no rule, but their retries are not the sender's doing.
func noteSpoiled(f *finding, d *ledger.Delivery) {
	if len(d.Attempts) < 2 && d.State != ledger.Exhausted {
		return
	}
	spoiled := 0
	for i := range d.Attempts {
		a := &d.Attempts[i]
		if a.Fault != "" || f.answered(a) {
			continue
		}
		if f.stalledAround(a)+f.Stalled(a.Arrived, a.Ended) > 0 || f.Faults(ledger.Event{Sent: a.Arrived}, a.Ended) > 0 {
			spoiled++
		}
	}
	if spoiled > 0 {
		f.leeways.grant(d, spoiled)
	}
}

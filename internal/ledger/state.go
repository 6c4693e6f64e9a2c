package ledger

import (
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
)

// State is where a delivery ended.
type State string

const (
	NotOwed   State = "not owed" // the sender did not accept its event
	Delivered State = "delivered"
	Rejected  State = "rejected"
	Exhausted State = "exhausted"
	Lost      State = "lost"
	Pending   State = "pending"
)

// resolve gives an event's deliveries their states, by the most lenient reading.
func (l *Ledger) resolve(e *Event) {
	silent := evidence.No
	if l.End != nil { // before that, attempts under way have no record
		silent = l.Silent(e.Group, l.Now)
	}
	l.resolveAs(e, silent)
}

func (l *Ledger) resolveAs(e *Event, silent evidence.Certainty) {
	l.assign(e)
	for i := range e.Deliveries {
		d := &e.Deliveries[i]
		d.Silent, d.Dead, d.Settled = silent, d.endsInLetter(), 0
		if silent != evidence.No && l.End != nil && l.PutOff(d, l.Now) {
			d.Silent = evidence.No
		}
		switch d.phase {
		case notOwed:
			d.State = NotOwed
		case delivered:
			d.State, d.Settled = Delivered, d.Taken.Ended
		default:
			l.Read(&l.reading, evidence.Any, d)
			d.State, d.Settled = l.stateOf(d, &l.reading)
		}
		d.Waiting = d.State == Pending && l.isWaiting(d)
	}
}

// Due is when a delivery's next attempt is, by the promised schedule. It is 0 unless one may have failed.
// Attempts at a shut port move it along the schedule unseen, so it is then the latest that they allow.
func (l *Ledger) Due(d *Delivery) time.Duration {
	l.Read(&l.reading, evidence.Chaos, d)
	n, unseen, last := len(d.Attempts), l.Unseen(d, &l.reading), d.LastSign()
	if n+unseen == 0 || len(l.Header.Promises.Backoff) == 0 {
		return 0
	}
	if unseen > 0 {
		last = max(last, l.Reopened(d.Event.Group, l.Now))
	}
	return last + slices.Max(l.Header.Promises.Waits(n, n+unseen))
}

// PutOff reports whether the sender may still be waiting for a delivery's retry. One that tells of
// its waiting retries has retry_within from when they are due, unless its record says that none is.
func (l *Ledger) PutOff(d *Delivery, now time.Duration) bool {
	if last := d.Last(); !l.Header.Sees.StatusWaiting || l.Header.Sees.Hurry || l.spent(d) || last != nil && last.Taken() && !last.Withheld {
		return false
	}
	due := l.Due(d)
	return due > 0 && now < due+l.Header.Promises.RetryWithin &&
		(d.Claim == nil || d.Claim.Claim == history.ClaimsWaiting || d.Claim.Claim == history.ClaimUnreadable)
}

// isWaiting takes the sender's word for a retry that is not due yet, unless the harness has made it so.
func (l *Ledger) isWaiting(d *Delivery) bool {
	return d.Claim != nil && d.Claim.Claim == history.ClaimsWaiting && !l.Header.Sees.Hurry && d.LastSign() <= d.Claim.At && d.Claim.At < l.Due(d)
}

// LostUnder reports whether a delivery that seems to have ended as it should is lost under a stricter reading.
func (l *Ledger) LostUnder(d *Delivery, r *evidence.Reading) bool {
	if d.State != Rejected && d.State != Exhausted {
		return false
	}
	strict := *d
	strict.Dead, strict.Settled = d.endsInLetter(), 0
	state, _ := l.stateOf(&strict, r)
	return state == Lost
}

// stateOf gives a delivery that was never taken the first state that fits, and the time at which it settled.
func (l *Ledger) stateOf(d *Delivery, r *evidence.Reading) (State, time.Duration) {
	lastSign, endpoint, claim := d.LastSign(), &l.endpoints[d.Endpoint], l.lateClaim(d)
	over := d.Silent != evidence.No || claim == history.ClaimsDelivered || claim == history.ClaimsDead
	if n := len(d.Attempts); len(d.Letters) > 0 {
		// The last attempt may have set out before the letter, although it was seen after it.
		d.Dead = !l.disputed(d) && (d.Dead || over && n > 0 && d.LastLetter() >= r.SetOut(&r.Attempts[n-1]))
	}
	switch {
	case d.phase == rejected:
		return Rejected, lastSign
	case endpoint.gone:
		return Rejected, max(lastSign, endpoint.goneAt)
	case (over || d.phase != open) && l.refusalStood(d, r):
		return Rejected, lastSign
	case d.Dead:
		return Exhausted, d.LastLetter()
	case d.phase != open && !l.disputed(d):
		return Exhausted, lastSign
	case !over, claim == history.ClaimsWaiting && (l.Header.Sees.Hurry || len(l.Header.Promises.Backoff) == 0 || d.Silent != evidence.Yes):
		return Pending, 0
	}

	// It was left unfinished. Only the DLQ or the sender's own record can tell giving up from losing.
	watched := l.Header.Sees.Dead && !l.disputed(d) && !l.LetterMayBeUnjoined(d.Event)
	switch unspent := !l.mayBeSpent(d, r); {
	case claim == history.ClaimsDelivered,
		!l.letters.missed && (d.Silent == evidence.Yes && (watched || unspent) || claim == history.ClaimsDead && unspent):
		return Lost, 0
	case d.Claim == nil:
		return Pending, 0
	case d.Claim.Claim == history.ClaimsDead:
		return Exhausted, lastSign
	case (claim == history.ClaimsOpen || claim == history.ClaimsWaiting) && l.Header.Sees.StatusDead && l.Silent(d.Event.Group, d.Claim.At) == evidence.Yes:
		return Lost, 0
	default:
		return Pending, 0
	}
}

// lateClaim is what the sender said of a delivery once its records had had the time to catch up.
func (l *Ledger) lateClaim(d *Delivery) history.Claim {
	if l.End == nil || d.Claim == nil || l.CaughtUp(d.LastSign(), d.Claim) == evidence.No {
		return ""
	}
	return d.Claim.Claim
}

// disputed reports whether a delivery has attempts to spare while a letter of its event
// names no endpoint. Such a letter may be any delivery's, so it cannot settle this one.
func (l *Ledger) disputed(d *Delivery) bool {
	return len(d.Event.unnamed) > 0 && len(d.Attempts) < l.Header.Promises.MaxAttempts
}

// refusalStood reports whether the sender may have ended a delivery at a
// permanent refusal, although a stray attempt, which a fault explains, came after it.
func (l *Ledger) refusalStood(d *Delivery, r *evidence.Reading) bool {
	for i, a := range slices.Backward(d.Attempts) {
		if l.Refuses(a) {
			return r.Faults(r.Attempts[i].Over.To) > 0
		}
	}
	return false
}

// Unseen is the most attempts at a delivery that a shut port can have hidden.
func (l *Ledger) Unseen(d *Delivery, r *evidence.Reading) int {
	if d.Dead {
		return r.Unseen(d.LastLetter())
	}
	return r.Unseen(l.Now)
}

// mayBeSpent reports whether the sender may have used up a delivery's attempts on some that never arrived.
// A fault hides only a retry: if no attempt at all reaches a port that was always open, that is loss.
func (l *Ledger) mayBeSpent(d *Delivery, r *evidence.Reading) bool {
	limit, made := l.Header.Promises.MaxAttempts, len(d.Attempts)+l.Unseen(d, r)
	return limit > 0 && made > 0 && made+r.Faults(l.Now) >= limit
}

package ledger

import (
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// stateOf gives a delivery the first state that fits, and the time at which it settled.
func (l *Ledger) stateOf(d *Delivery, p phase) (State, time.Duration) {
	lastSign := d.Event.Answered
	if len(d.Attempts) > 0 {
		lastSign = d.Attempts[len(d.Attempts)-1].Ended
	}
	endpoint := &l.endpoints[d.Endpoint]
	switch {
	case p == notOwed:
		return NotOwed, 0
	case p == delivered:
		taken, _ := d.Taken()
		return Delivered, taken.Ended
	case p == rejected:
		return Rejected, lastSign
	case endpoint.gone:
		return Rejected, max(lastSign, endpoint.goneAt)
	case (d.Silent || p != open) && l.refusalStood(d):
		return Rejected, lastSign
	case d.Dead:
		return Exhausted, d.Letters[len(d.Letters)-1]
	case p != open && !l.disputed(d):
		return Exhausted, lastSign
	case !d.Silent:
		return Pending, 0
	}

	// It was left unfinished. Only the DLQ or the sender's own record can tell giving up from losing.
	watched := l.Header.Sees.Dead && !l.disputed(d) && !l.LetterMayBeUnjoined(d.Event.Number)
	switch {
	case !l.letters.missed && (watched || !l.mayBeSpent(d)):
		return Lost, 0
	case d.Claim == nil:
		return Pending, 0
	case d.Claim.Claim == history.ClaimsDead:
		return Exhausted, lastSign
	case d.Claim.Claim == history.ClaimsOpen && l.Header.Sees.StatusDead && l.silent(d.Endpoint, d.Claim.At):
		return Lost, 0
	default:
		return Pending, 0
	}
}

// disputed reports whether a delivery has attempts to spare while a letter of its event
// names no endpoint. Such a letter may be any delivery's, so it cannot settle this one.
func (l *Ledger) disputed(d *Delivery) bool {
	return len(l.letters.unnamed[d.Event.Number]) > 0 && len(d.Attempts) < l.Header.Promises.MaxAttempts
}

// overtaken reports whether a delivery's last attempt may have set out before
// its last dead letter, although it was seen after it.
func (l *Ledger) overtaken(d *Delivery) bool {
	arrived := d.Attempts[len(d.Attempts)-1].Arrived
	setOut := arrived - l.StalledAcross(arrived-2*l.Patience(), arrived)
	if l.Faults(d.Event, arrived) > 0 {
		setOut -= l.Grace()
		for _, pause := range slices.Backward(l.Disturbances) {
			if pause.Halts() && pause.Action != history.Kill && pause.Overlaps(setOut, arrived) {
				setOut = min(setOut, pause.From)
			}
		}
	}
	return d.Letters[len(d.Letters)-1] >= setOut
}

// refusalStood reports whether the sender may have ended a delivery at a
// permanent refusal, although a stray attempt, which a fault explains, came after it.
func (l *Ledger) refusalStood(d *Delivery) bool {
	for _, a := range slices.Backward(d.Attempts) {
		if l.Refuses(a) {
			return l.Faults(d.Event, a.Ended+l.Grace()) > 0
		}
	}
	return false
}

// mayBeSpent reports whether the sender may have used up a delivery's attempts on some that never arrived.
// A fault hides only a retry: if no attempt at all reaches a port that was always open, that is loss.
func (l *Ledger) mayBeSpent(d *Delivery) bool {
	limit, made := l.Header.Promises.MaxAttempts, len(d.Attempts)+l.Unseen(d)
	return limit > 0 && made > 0 && made+l.Faults(d.Event, l.Now) >= limit
}

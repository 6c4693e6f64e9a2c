package check

import (
	"fmt"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

func statusAgrees(f *finding) examiner {
	read := 0
	agrees := each(func(f *finding, d *ledger.Delivery) {
		if d.Claim == nil {
			return
		}
		read++
		what := f.contradiction(d, d.Claim.Claim)
		switch {
		case d.Claim.Claim == history.ClaimUnreadable:
			f.doubt("the status call failed: " + d.Claim.Value)
		case what == "":
		case !Overdue(f.Ledger, d, d.Claim.At):
			f.doubt("the run ended before the sender's records had retry_within to catch up")
		case d.State == ledger.Delivered && (d.Claim.Claim == history.ClaimsDead || !f.Header.Sees.StatusDead):
			// A sender that was halted just after its last attempt never learned that it worked.
			last := &d.Attempts[len(d.Attempts)-1]
			f.spend(d, 1, breach{words("the sender says %q, but %s", d.Claim.Value, what), f.storedBy(last), last})
		default:
			f.violate(d, words("the sender says %q, but %s", d.Claim.Value, what))
		}
	})(f)
	agrees.finish = func() {
		if read == 0 {
			f.Verdict, f.Reason = Skipped, "no delivery's status could be read"
		}
	}
	return agrees
}

// lastSign is when a delivery was last heard of.
func lastSign(d *ledger.Delivery) time.Duration {
	if len(d.Attempts) == 0 {
		return d.Settled
	}
	return max(d.Settled, d.Attempts[len(d.Attempts)-1].Ended)
}

// Overdue reports whether the sender's record of a delivery has had retry_within
// to catch up by now. Only a claim that is read from then on can fail status-agrees.
func Overdue(l *ledger.Ledger, d *ledger.Delivery, now time.Duration) bool {
	return l.HadTime(lastSign(d), now)
}

// Contradicts reports whether a claim is at odds with what the receiver saw, so that it is worth reading again.
func Contradicts(l *ledger.Ledger, d *ledger.Delivery, claim history.Claim) bool {
	return claim == history.ClaimUnreadable || (&finding{Ledger: l}).contradiction(d, claim) != ""
}

func (f *finding) contradiction(d *ledger.Delivery, claim history.Claim) string {
	switch d.State {
	case ledger.Delivered:
		if len(d.Attempts) == 0 {
			return ""
		}
		if last := &d.Attempts[len(d.Attempts)-1]; claim != history.ClaimsDelivered && last.Taken() && f.answered(last) {
			return fmt.Sprintf("the receiver answered %d at %v", last.Status, brief(last.Ended))
		}
	case ledger.Rejected, ledger.Exhausted:
		// What it owes a disabled endpoint, a sender may hold back instead of giving up.
		_, gone := f.GoneAt(d.Endpoint)
		if claim == history.ClaimsDelivered || claim == history.ClaimsOpen && f.Header.Sees.StatusDead && !gone {
			return fmt.Sprintf("it was %s at %v", d.State, brief(d.Settled))
		}
	case ledger.Lost, ledger.Pending:
		if claim == history.ClaimsDelivered && d.Silent {
			return "the receiver never took it"
		}
	}
	return ""
}

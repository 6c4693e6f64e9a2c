package check

import (
	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

func statusAgrees(v *view) finding {
	if v.Claim == nil {
		return finding{}
	}
	if v.Claim.Claim == history.ClaimUnreadable {
		return finding{doubt: "the status call failed: " + v.Claim.Value}
	}
	truth := v.contradiction()
	if truth == nil {
		return finding{}
	}
	what := words("the sender says %q, but %s", v.Claim.Value, truth())
	if v.Claim.Claim == history.ClaimsOpen {
		what = words("the sender says %q, which is not an end by the profile's status lists, but %s", v.Claim.Value, truth())
	}
	switch overdue := v.run.CaughtUp(v.LastSign(), v.Claim); {
	case overdue == evidence.No:
		return finding{doubt: "the run ended before the sender's records had retry_within to catch up"}
	case overdue == evidence.Maybe && (v.Claim.Claim == history.ClaimsOpen || v.Claim.Claim == history.ClaimsWaiting):
		return finding{doubt: unpromised}
	case v.State == ledger.Delivered && (v.Claim.Claim != history.ClaimsOpen || !v.run.Header.Sees.StatusDead):
		// A sender that was halted just after its last attempt never learned that it worked.
		return v.unlessAllowed(1, breach{what, v.heardSuccess().Over.To})
	default:
		return finding{violation: what}
	}
}

// contradiction is what the receiver saw, if the sender's claim is at odds with it.
func (v *view) contradiction() sentence {
	switch claim, success := v.Claim.Claim, v.heardSuccess(); v.State {
	case ledger.Delivered:
		if claim != history.ClaimsDelivered && success != nil {
			return words("the receiver answered %d at %v", success.Status, success.Ended)
		}
	case ledger.Rejected, ledger.Exhausted:
		// What it owes a disabled endpoint, a sender may hold back instead of giving up.
		_, gone := v.run.GoneAt(v.Endpoint)
		if claim == history.ClaimsDelivered || (claim == history.ClaimsWaiting || claim == history.ClaimsOpen && v.run.Header.Sees.StatusDead) && !gone {
			return words("it was %s at %v", v.State, v.Settled)
		}
	case ledger.Lost, ledger.Pending:
		if claim == history.ClaimsDelivered {
			return words("the receiver never took it")
		}
	}
	return nil
}

// WorthAsking reports whether reading a delivery's status could tell anything new:
// it has not been read, or was at odds with the receiver and may have caught up since.
func (j *Judge) WorthAsking(d *ledger.Delivery) bool {
	if d.Claim == nil {
		return j.InStatusSample(d)
	}
	j.view.open(j, d)
	return d.Claim.Claim == history.ClaimUnreadable ||
		j.view.under(evidence.Chaos).contradiction() != nil && j.CaughtUp(d.LastSign(), d.Claim) == evidence.No
}

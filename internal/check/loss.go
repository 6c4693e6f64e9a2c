package check

import (
	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

func noLoss(v *view) finding {
	switch last := v.Last(); {
	case v.State == ledger.Pending && v.Silent == evidence.Yes:
		return finding{doubt: "a fault may have hidden the last attempts, and neither a dead letter that names its endpoint nor a status call tells whether the sender gave up on them or lost them"}
	case v.State == ledger.Pending && v.promises.Assumed:
		return v.tooSoon("the sender may still have been working toward them; a longer drain may tell, and to prove a loss takes promises.retry_within")
	case v.State == ledger.Pending:
		return finding{doubt: "the sender had not yet been idle for retry_within, so it may still have been working toward them; a longer drain may tell"}
	case v.State != ledger.Lost && !v.run.LostUnder(v.Delivery, &v.reading):
		return finding{}
	case len(v.Follows) > 0 && v.Follows[len(v.Follows)-1].Payload == history.Missing:
		return violation("the sender followed a redirect without the payload at %v, and never sent it again", v.Follows[len(v.Follows)-1].Arrived)
	case last == nil:
		return violation("published at %v and never attempted", v.Event.Sent)
	case v.promises.MaxAttempts == 0 && len(v.Attempts) > 1:
		return violation("attempt %d met %s at %v, and no other followed; if the sender gives up on purpose, say so in promises.max_attempts", len(v.Attempts), last.Answer(), last.Arrived)
	default:
		return violation("attempt %d met %s at %v, and no other followed", len(v.Attempts), last.Answer(), last.Arrived)
	}
}

const unpromised = "the sender was silent for long, but its profile does not promise how long it may be: set promises.retry_within, and a drain above that"

// tooSoon is the doubt about something that has not come, but still may.
func (v *view) tooSoon(reason string) finding {
	if v.Silent == evidence.Maybe {
		reason = unpromised
	}
	return finding{doubt: reason}
}

// dlqCorrect judges where a delivery was left. An early dead letter that the
// sender takes up again is no fault: on SQS any abandoned poll uses up a receive.
// Nor is the letter of a refused delivery, which some senders file there.
func dlqCorrect(v *view) finding {
	if success := v.heardSuccess(); success != nil && v.State == ledger.Delivered && v.Dead {
		return v.unlessAllowed(1, breach{words("answered %d at %v, yet it reached the DLQ at %v", success.Status, success.Ended, v.LastLetter()), success.Over.To})
	}
	if v.State != ledger.Exhausted {
		return finding{}
	}
	limit, attempts, unseen := v.promises.MaxAttempts, len(v.Attempts), v.run.Unseen(v.Delivery, &v.reading)
	early := func() breach {
		return breach{words("it reached the DLQ at %v after %d of %d attempts", v.Settled, attempts, limit), v.Settled}
	}
	switch filed, missing, expired := len(v.Letters) > 0, limit-attempts-unseen, v.reading.Expired(v.Settled); {
	case filed && (!v.Dead || missing <= 0):
		return finding{}
	case filed && missing <= expired:
		return v.excuseAttempts(missing, early())
	case v.Silent != evidence.Yes:
		return v.tooSoon("the run ended while dead letters and attempts did not yet tally")
	case !filed && v.run.MissedLetters():
		return finding{doubt: "the DLQ could not be watched"}
	case !filed && v.run.LetterMayBeUnjoined(v.Event):
		return finding{doubt: "some dead letters match no event of this run: see whether the profile's dead.event_id names the right field"}
	case !filed && attempts < limit:
		return finding{doubt: "some dead letters name no endpoint of their fan-out: give the profile's dead an endpoint_id, and capture one in an endpoint step"}
	case !filed:
		return violation("its %d attempts ended at %v, and it never reached the DLQ", attempts, v.Settled)
	case attempts+unseen+expired == 0:
		return violation("it reached the DLQ at %v without an attempt", v.Settled)
	default:
		return v.unlessAllowed(missing-expired, early())
	}
}

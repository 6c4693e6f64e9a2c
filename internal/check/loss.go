package check

import (
	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

func noLoss(v *view) finding {
	switch last := v.Last(); {
	case v.Waiting:
		return finding{}
	case v.State == ledger.Pending && v.advice() != "":
		return finding{doubt: v.advice()}
	case v.State == ledger.Pending && v.Silent == evidence.Yes:
		return finding{doubt: "a fault may have hidden the last attempts, and neither a dead letter that names its endpoint nor a status call tells whether the sender gave up on them or lost them"}
	case v.State == ledger.Pending && v.promises.Assumed:
		return v.tooSoon("the sender may still have been working toward them; a longer drain may tell, and to prove a loss takes promises.retry_within")
	case v.State == ledger.Pending:
		return finding{doubt: "the sender had not yet been idle for retry_within, so it may still have been working toward them; a longer drain may tell"}
	case v.State == ledger.Exhausted && v.promises.Unlimited:
		return violation("the sender gave up on it at %v, where unlimited attempts are promised", v.Settled)
	case v.State != ledger.Lost && !v.run.LostUnder(v.Delivery, &v.reading):
		return finding{}
	case len(v.Follows) > 0 && v.Follows[len(v.Follows)-1].Payload == history.Missing:
		return violation("the sender followed a redirect without the payload at %v, and never sent it again", v.Follows[len(v.Follows)-1].Arrived)
	case last == nil:
		return violation("published at %v and never attempted", v.Event.Sent)
	case v.run.Header.Sees.Hurry:
		return violation("attempt %d met %s at %v, and no other followed, although the profile's hurry ran", len(v.Attempts), last.Answer(), last.Arrived)
	case v.promises.MaxAttempts == 0 && !v.promises.Unlimited && len(v.Attempts) > 1:
		return violation("attempt %d met %s at %v, and no other followed; if the sender gives up on purpose, say so in promises.max_attempts", len(v.Attempts), last.Answer(), last.Arrived)
	default:
		return violation("attempt %d met %s at %v, and no other followed", len(v.Attempts), last.Answer(), last.Arrived)
	}
}

// advice says what the profile lacks, if a pending delivery's retry may be too far off for any run to wait for.
func (v *view) advice() string {
	n, sees := len(v.Attempts), v.run.Header.Sees
	switch long := max(v.promises.LeastBackoff(n, n), v.promises.RetryWithin/4) > evidence.ShortWait; {
	case v.run.HurryError != "" && v.Silent == evidence.No:
		return "the profile's hurry failed: " + v.run.HurryError
	case sees.Hurry && v.Claim != nil && v.Claim.Claim == history.ClaimsWaiting && v.Silent != evidence.No:
		return "the sender says that their retries are still waiting, so the profile's hurry does not make them due"
	case sees.StatusWaiting && !sees.Hurry && len(v.promises.Backoff) == 0:
		return "to tell a retry that is waiting from one that never comes takes promises.backoff"
	case (sees.Hurry || sees.StatusWaiting) && v.promises.RetryWithin > v.run.Now && !v.promises.Assumed:
		return "with hurry or status.waiting, promises.retry_within is how soon the sender makes a retry that is due: lower it to seconds"
	case long && !sees.Hurry && !sees.StatusWaiting && n > 0:
		return "their retries may not be due for minutes: add hurry or status.waiting to the profile, to test such a schedule in seconds"
	}
	return ""
}

const unpromised = "the sender was silent for long, but its profile does not promise how long it may be: set promises.retry_within, and a drain above that; or, if its retries take minutes, add hurry or status.waiting"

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

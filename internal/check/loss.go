package check

import (
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

func noLoss(f *finding, d *ledger.Delivery) {
	switch {
	case d.State == ledger.Pending && d.Silent:
		f.doubt("a fault may have hidden the last attempts of some deliveries, and neither a dead letter that names its endpoint nor a status call tells whether the sender gave up on them or lost them")
	case d.State == ledger.Pending:
		f.doubt("deliveries were still pending when the run ended")
	case d.State != ledger.Lost:
	case len(d.Follows) > 0 && d.Follows[len(d.Follows)-1].Payload == history.Missing:
		f.violate(d, words("the sender followed a redirect without the payload at %v, and never sent it again", d.Follows[len(d.Follows)-1].Arrived))
	case len(d.Attempts) == 0:
		f.violate(d, words("published at %v and never attempted", d.Event.Sent))
	default:
		last := d.Attempts[len(d.Attempts)-1]
		f.violate(d, words("attempt %d met %s at %v, and no other followed", len(d.Attempts), last.Answer(), last.Arrived))
	}
}

// dlqCorrect judges where a delivery was left. An early dead letter that the
// sender takes up again is no fault: on SQS any abandoned poll uses up a receive.
// Nor is the letter of a refused delivery, which some senders file there.
func dlqCorrect(f *finding, d *ledger.Delivery) {
	limit, attempts := f.Header.Promises.MaxAttempts, len(d.Attempts)
	switch {
	case d.State == ledger.Delivered && d.Dead && attempts > 0:
		if last := &d.Attempts[attempts-1]; last.Taken() && f.answered(last) {
			f.spend(d, 1, breach{words("answered %d at %v, yet it reached the DLQ at %v",
				last.Status, last.Ended, d.Letters[len(d.Letters)-1]), f.storedBy(last), last})
		}
	case d.State != ledger.Exhausted || len(d.Letters) > 0 && (!d.Dead || attempts+f.Unseen(d) >= limit):
	case !d.Silent:
		f.doubt("the run ended while dead letters and attempts did not yet tally")
	case len(d.Letters) == 0 && f.MissedLetters():
		f.doubt("the DLQ could not be watched")
	case len(d.Letters) == 0 && f.LetterMayBeUnjoined(d.Event.Number):
		f.doubt("some dead letters match no event of this run: see whether the profile's dead.event_id names the right field")
	case len(d.Letters) == 0 && attempts < limit:
		f.doubt("some dead letters name no endpoint of their fan-out: give the profile's dead an endpoint_id, and capture one in an endpoint step")
	case len(d.Letters) == 0:
		f.violate(d, words("its %d attempts ended at %v, and it never reached the DLQ", attempts, d.Settled))
	case attempts == 0 && f.Unseen(d) == 0:
		f.violate(d, words("it reached the DLQ at %v without an attempt", d.Settled))
	default:
		f.spend(d, limit-attempts-f.Unseen(d),
			breach{words("it reached the DLQ at %v after %d of %d attempts", d.Settled, attempts, limit), d.Settled, nil})
	}
}

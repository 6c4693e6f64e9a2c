package check

import (
	"fmt"
	"slices"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

func noLoss(f *finding, d *ledger.Delivery) {
	switch {
	case d.State == ledger.Pending && d.Silent:
		f.doubt("a fault may have hidden the last attempts of some deliveries, and neither a DLQ nor a status call tells whether the sender gave up on them or lost them")
	case d.State == ledger.Pending:
		f.doubt("deliveries were still pending when the run ended")
	case d.State != ledger.Lost:
	case len(d.Follows) > 0 && d.Follows[len(d.Follows)-1].Payload == history.Missing:
		f.violate(d, "the sender followed a redirect without the payload at %v, and never sent it again", brief(d.Follows[len(d.Follows)-1].Arrived))
	case len(d.Attempts) == 0:
		f.violate(d, "published at %v and never attempted", brief(d.Event.Sent))
	default:
		last := d.Attempts[len(d.Attempts)-1]
		f.violate(d, "attempt %d met %s at %v, and no other followed", len(d.Attempts), last.Answer(), brief(last.Arrived))
	}
}

// dlqCorrect judges where a delivery was left. An early dead letter that the
// sender takes up again is no fault: on SQS any abandoned poll uses up a receive.
// Nor is the letter of a refused delivery, which some senders file there.
func dlqCorrect(f *finding, d *ledger.Delivery) {
	limit, attempts := f.Header.Promises.MaxAttempts, len(d.Attempts)
	switch {
	case d.State == ledger.Delivered && d.Dead:
		if last := d.Attempts[max(attempts-1, 0):]; len(last) == 1 && last[0].Taken() && f.answered(last[0]) {
			f.spend(d, 1, last[0].Ended+f.Grace(), fmt.Sprintf("answered %d at %v, yet it reached the DLQ at %v",
				last[0].Status, brief(last[0].Ended), brief(slices.Max(d.Letters))))
		}
	case d.State != ledger.Exhausted || len(d.Letters) > 0 && attempts+f.Unseen(d) >= limit:
	case !d.Silent:
		f.doubt("the run ended while dead letters and attempts did not yet tally")
	case len(d.Letters) == 0:
		f.violate(d, "its %d attempts ended at %v, and it never reached the DLQ", attempts, brief(d.Settled))
	case attempts == 0 && f.Unseen(d) == 0:
		f.violate(d, "it reached the DLQ at %v without an attempt", brief(d.Settled))
	default:
		f.spend(d, limit-attempts-f.Unseen(d), d.Settled,
			fmt.Sprintf("it reached the DLQ at %v after %d of %d attempts", brief(d.Settled), attempts, limit))
	}
}

package check

import (
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
)

func payloadIntact(f *finding, d *ledger.Delivery) {
	for i, a := range d.Attempts {
		switch a.Payload {
		case history.Missing:
			f.violate(d, words("attempt %d had no payload where the profile says it is", i+1))
			return
		case history.Wrong:
			f.violate(d, words("the payload of attempt %d differs from what was published", i+1))
			return
		}
	}
	for _, a := range d.Follows {
		if a.Payload == history.Wrong {
			f.violate(d, words("the payload that followed a redirect differs from what was published"))
			return
		}
	}
}

func signatureValid(f *finding, d *ledger.Delivery) {
	for i, a := range d.Attempts {
		if a.Signature != "" {
			f.violate(d, words("the signature of attempt %d is %s", i+1, a.Signature))
			return
		}
	}
	f.judgeRetries(d, func(before, after *ledger.Attempt, n int) breach {
		// The sender's clock may be set differently, so it is only compared with itself.
		// It signed the first attempt before that arrived, and should sign this one after
		// the last was over. Whole seconds can hide just under one second of that gap.
		first := &d.Attempts[0]
		if first.Signed == 0 || after.Signed == 0 || after.Arrived < f.overAt(before) {
			return breach{}
		}
		if time.Duration(after.Signed-first.Signed+1)*time.Second+clockSlack > f.overAt(before)-first.Arrived {
			return breach{}
		}
		return breach{words("attempt %d, at %v, has a timestamp from before the previous answer", n, after.Arrived), after.Arrived, nil}
	})
}

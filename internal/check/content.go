package check

import (
	"time"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
)

func payloadIntact(v *view) finding {
	for i, a := range v.Attempts {
		switch a.Payload {
		case history.Missing:
			return violation("attempt %d had no payload where the profile says it is", i+1)
		case history.Wrong:
			return violation("the payload of attempt %d differs from what was published", i+1)
		}
	}
	for _, a := range v.Follows {
		if a.Payload == history.Wrong {
			return violation("the payload that followed a redirect differs from what was published")
		}
	}
	return finding{}
}

func signatureValid(v *view) finding {
	for i, a := range v.Attempts {
		if a.Signature != "" {
			return violation("the signature of attempt %d is %s", i+1, a.Signature)
		}
	}
	return v.eachRetry(func(v *view, before, after *evidence.Attempt, n int) breach {
		// The sender's clock may be set differently, so it is only compared with itself.
		// It signed the first attempt before that arrived, and should sign this one after
		// the last was over. Whole seconds can hide just under one second of that gap.
		first := &v.Attempts[0]
		if first.Signed == 0 || after.Signed == 0 || after.Arrived < before.Over.From {
			return breach{}
		}
		if time.Duration(after.Signed-first.Signed+1)*time.Second+clockSlack > before.Over.From-first.Arrived {
			return breach{}
		}
		return breach{words("attempt %d, at %v, has a timestamp from before the previous answer", n, after.Arrived), after.Arrived}
	})
}

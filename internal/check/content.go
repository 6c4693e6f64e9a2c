package check

import (
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
)

func payloadIntact(v *view) finding {
	for i, a := range v.Attempts {
		switch a.Payload {
		case history.Missing:
			return violation("attempt %d had no payload%s", i+1, difference(a.Attempt))
		case history.Wrong:
			return violation("the payload of attempt %d differs from what was published%s", i+1, difference(a.Attempt))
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
		if a.Signature == history.Wrong && slices.ContainsFunc(v.run.Steps, func(s *evidence.Step) bool { return isChange(s) && s.Error != "" && s.From <= a.Arrived }) {
			return finding{doubt: "a change of endpoints failed half-way, so the harness may not know the secret"}
		}
		if a.Signature != "" {
			return violation("the signature of attempt %d is %s%s", i+1, a.Signature, difference(a.Attempt))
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

func wellFormed(v *view) finding {
	for i, a := range v.Attempts {
		switch a.Form {
		case history.NoContentType:
			return violation("attempt %d had no Content-Type", i+1)
		case history.ChangedURL:
			return violation("attempt %d did not keep its endpoint's URL%s", i+1, difference(a.Attempt))
		}
	}
	return finding{}
}

// difference ends a sentence about an attempt that is one of the few to carry their evidence.
func difference(a *history.Attempt) string {
	if a.Shown == nil {
		return ""
	}
	return ": " + a.Shown.Difference
}

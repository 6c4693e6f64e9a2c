package check

import "github.com/hookforge/hookforge/internal/ledger"

// Of a closed delivery the judge knows only its state, and whether anything could excuse a further attempt.

var (
	lateAfterSuccess = lateAttempt(ledger.Delivered)
	lateAfterRefusal = lateAttempt(ledger.Rejected)
	lateAfterLimit   = lateAttempt(ledger.Exhausted)
	latePhantom      = lateAttempt(ledger.NotOwed)
)

const forgotten = "a delivery was taken up again long after it had settled, too late to tell whether a fault explains that"

func lateAttempt(after ledger.State) func(*view) finding {
	return func(v *view) finding {
		switch {
		case v.State != after || len(v.Attempts) == 0 || v.Repeated:
			return finding{}
		case v.Final:
			return violation("it was %s, yet a further attempt came at %v", v.State, v.Attempts[0].Arrived)
		}
		return finding{doubt: forgotten}
	}
}

func lateLetter(v *view) finding {
	switch {
	case v.State != ledger.Delivered || len(v.Letters) == 0 || v.Repeated:
		return finding{}
	case v.Final:
		return violation("it was delivered, yet it reached the DLQ at %v", v.LastLetter())
	}
	return finding{doubt: forgotten}
}

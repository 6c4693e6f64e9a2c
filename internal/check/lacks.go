package check

import "github.com/hookforge/hookforge/internal/totals"

// lack says why a run gave a rule nothing to go on, if it did. A check with no evidence has not passed.
type lack func(*Judge, *account, *totals.Metrics) (Verdict, string)

func noneOwed(_ *Judge, _ *account, m *totals.Metrics) (Verdict, string) {
	return undecidedIf(m.Deliveries == 0, "the sender accepted no event at all")
}

func noneAccepted(_ *Judge, _ *account, m *totals.Metrics) (Verdict, string) {
	return undecidedIf(m.Accepted == 0, "the sender accepted no event at all")
}

func noneArrived(j *Judge, all *account, m *totals.Metrics) (Verdict, string) {
	if verdict, reason := noneOwed(j, all, m); reason != "" {
		return verdict, reason
	}
	return undecidedIf(m.Attempts == 0, "no attempt reached the receiver")
}

func lettersUnknown(j *Judge, all *account, m *totals.Metrics) (Verdict, string) {
	if j.LetterMayBeForgotten() {
		return Inconclusive, "some dead letters match no event that is still remembered, so they may be of deliveries that had long settled"
	}
	return noneOwed(j, all, m)
}

// noneFinished is for the rules about a delivery's last attempt.
func noneFinished(otherwise lack) lack {
	return func(j *Judge, all *account, m *totals.Metrics) (Verdict, string) {
		if m.Waiting > 0 && m.Exhausted == 0 {
			return Skipped, "the last attempts are due after the run"
		}
		return otherwise(j, all, m)
	}
}

func noneRead(_ *Judge, all *account, _ *totals.Metrics) (Verdict, string) {
	if all.statuses == 0 {
		return Skipped, "no delivery's status could be read"
	}
	return Pass, ""
}

func undecidedIf(lacking bool, reason string) (Verdict, string) {
	if lacking {
		return Inconclusive, reason
	}
	return Pass, ""
}

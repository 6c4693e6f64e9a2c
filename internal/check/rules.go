package check

import (
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/totals"
)

// rule is one check. To add one, write its function and add a row to rules.
type rule struct {
	name  string
	means string
	judge func(*view) finding
	// late judges a record of a delivery that had closed, if the rule can.
	late func(*view) finding
	// lacks says why a run gave the rule nothing to go on, if it did.
	lacks func(*Judge, *account, *totals.Metrics) (Verdict, string)

	// A rule is skipped unless the profile has what it needs.
	needs string
	has   func(*history.Header) bool
	// wire is set if it looks at real requests, which a forecast has none of.
	wire bool
}

const noLossName, noPhantomName = "no-loss", "no-phantom"

var rules = []rule{
	{name: "accepts", judge: accepts, lacks: noneAccepted,
		means: "The sender accepts every publish, except during chaos and its recovery."},
	{name: noLossName, judge: noLoss, lacks: noneOwed,
		means: "Every accepted event is delivered, refused for good or given up on as promised. None just vanishes."},
	{name: noPhantomName, judge: noPhantom, late: latePhantom, lacks: noneArrived,
		means: "No declined event arrives, and none reaches an endpoint that it was not for."},
	{name: "payload-intact", judge: payloadIntact, late: payloadIntact, lacks: noneArrived, wire: true,
		means: "The payload arrives as the same JSON that was published."},
	{name: "signature-valid", judge: signatureValid, late: signatureValid, lacks: noneArrived, wire: true,
		needs: "signature scheme", has: func(h *history.Header) bool { return h.Sees.Signature },
		means: "Every attempt has a valid signature, with a fresh timestamp."},
	{name: "stable-id", judge: stableID, late: stableID, lacks: noneArrived, wire: true,
		needs: "event ID", has: func(h *history.Header) bool { return h.Sees.ID },
		means: "An event keeps its ID on every attempt, and shares it with no other event."},
	{name: "success-is-final", judge: successIsFinal, late: lateAfterSuccess, lacks: noneArrived,
		means: "A 2xx ends a delivery, and its attempts never overlap."},
	{name: "permanent-is-final", judge: permanentIsFinal, late: lateAfterRefusal, lacks: noneArrived,
		needs: "permanent statuses", has: func(h *history.Header) bool { return len(h.Promises.Permanent) > 0 },
		means: "A permanent refusal is not retried."},
	{name: "attempt-limit", judge: attemptLimit, late: lateAfterLimit, lacks: noneArrived,
		needs: "attempt limit", has: func(h *history.Header) bool { return h.Promises.MaxAttempts > 0 },
		means: "No delivery gets more attempts than promised."},
	{name: "backoff", judge: backoff, lacks: noneArrived,
		needs: "backoff schedule", has: func(h *history.Header) bool { return len(h.Promises.Backoff) > 0 },
		means: "No retry comes earlier than the promised schedule allows."},
	{name: "retry-after", judge: retryAfter, lacks: noneArrived,
		needs: "promise about Retry-After", has: func(h *history.Header) bool { return h.Promises.RetryAfter },
		means: "No retry comes earlier than Retry-After allows."},
	{name: "no-redirect", judge: noRedirect, late: noRedirect, lacks: noneArrived,
		needs: "promise against redirects", has: func(h *history.Header) bool { return h.Promises.NoRedirects },
		means: "Redirects are not followed."},
	{name: "dlq-correct", judge: dlqCorrect, late: lateLetter, lacks: lettersUnknown,
		needs: "DLQ with an attempt limit", has: func(h *history.Header) bool { return h.Sees.Dead && h.Promises.MaxAttempts > 0 },
		means: "Every exhausted delivery reaches the dead-letter queue, and none with attempts to spare is left there."},
	{name: "status-agrees", judge: statusAgrees, lacks: noneRead, wire: true,
		needs: "status call", has: func(h *history.Header) bool { return h.Sees.Status },
		means: "The sender's own record of a delivery agrees with what the receiver saw."},
}

func (r rule) whySkipped(h *history.Header) string {
	switch {
	case r.wire && h.Forecast != nil:
		return "a forecast sends no requests"
	case r.has != nil && !r.has(h):
		return "the target's profile has no " + r.needs
	}
	return ""
}

// A check with no evidence has not passed.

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

// Names lists the checks in the order of a report.
func Names() (names []string) {
	for _, r := range rules {
		names = append(names, r.name)
	}
	return names
}

// Means says in one sentence what a check demands.
func Means(name string) string {
	for _, r := range rules {
		if r.name == name {
			return r.means
		}
	}
	return ""
}

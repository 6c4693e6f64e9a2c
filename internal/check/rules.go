package check

import (
	"github.com/hookforge/hookforge/internal/history"
)

// rule is one check. To add one, write its function and add a row to rules.
type rule struct {
	name  string
	means string
	judge func(*view) finding
	// late judges a record of a delivery that had closed, if the rule can.
	late func(*view) finding
	// whole adds what no one delivery shows, once all have been seen.
	whole func(*Judge, *account, *tally)
	lacks lack

	// A rule is skipped unless the profile has what it needs.
	needs string
	has   func(*history.Header) bool
	// A rule is left out of a run that it does not concern.
	concerns func(*Judge, *account) bool
	// wire is set if it looks at real requests, which a forecast has none of.
	wire bool
}

const noLossName = "no-loss"

var rules = []rule{
	{name: "accepts", judge: accepts, lacks: noneAccepted,
		means: "The sender accepts every publish, except during chaos and its recovery."},
	{name: noLossName, judge: noLoss, lacks: noneOwed,
		means: "Every accepted event is delivered, refused for good or given up on as promised. None just vanishes."},
	{name: "no-phantom", judge: noPhantom, late: latePhantom, whole: misrouted, lacks: noneArrived,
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
	{name: "attempt-limit", judge: attemptLimit, late: lateAfterLimit, lacks: noneFinished(noneArrived),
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
	{name: "dlq-correct", judge: dlqCorrect, late: lateLetter, lacks: noneFinished(lettersUnknown),
		needs: "DLQ with an attempt limit", has: func(h *history.Header) bool { return h.Sees.Dead && h.Promises.MaxAttempts > 0 },
		means: "Every exhausted delivery reaches the dead-letter queue, and none with attempts to spare is left there."},
	{name: "status-agrees", judge: statusAgrees, lacks: noneRead, wire: true,
		needs: "status call", has: func(h *history.Header) bool { return h.Sees.Status },
		means: "The sender's own record of a delivery agrees with what the receiver saw."},
	{name: "well-formed", judge: wellFormed, late: wellFormed, lacks: noneArrived, wire: true, concerns: recordsForm,
		means: "Every request has a Content-Type, and all of its endpoint's query, unchanged."},
	{name: "timeout", judge: timeout, lacks: noneArrived, concerns: recordsForm,
		needs: "timeout", has: func(h *history.Header) bool { return h.Promises.Timeout > 0 },
		means: "The sender does not wait far longer for an answer than it promises to."},
	{name: "no-leak", judge: leftOpen, whole: passedOver, lacks: noneArrived, wire: true, concerns: recordsForm,
		means: "Connections that the sender can no longer use are closed."},
	{name: "in-order", judge: inOrder, lacks: noneArrived, concerns: func(j *Judge, _ *account) bool { return j.Header.Promises.Ordered },
		needs: "promise of order", has: func(h *history.Header) bool { return h.Promises.Ordered },
		means: "At each endpoint, an event that was accepted before another was published is taken before it."},
	{name: "jitter", whole: jitter, lacks: fewWaits, wire: true, concerns: showsJitter,
		needs: "promise of jitter", has: func(h *history.Header) bool { return h.Promises.Jitter },
		means: "Deliveries that failed together do not come back together."},
	{name: "verifies-tls", judge: verifiesTLS, late: verifiesTLS, lacks: neverConnected, wire: true, concerns: hasBadCertificate,
		needs: "promise to verify certificates", has: func(h *history.Header) bool { return h.Promises.VerifiesTLS },
		means: "No event is sent to a certificate that should have been refused."},
	{name: "follows-changes", judge: followsChanges, late: followsChanges, lacks: endedTooSoon, wire: true, concerns: hasChanges,
		means: "Well after a change, no attempt has only the old secret, or goes to a deleted or former URL."},
}

// recordsForm is false of a history from before the receiver looked at requests' form and connections.
func recordsForm(j *Judge, _ *account) bool { return j.Header.Revision >= 2 }

func (r rule) whySkipped(h *history.Header) string {
	switch {
	case r.wire && h.Forecast != nil:
		return "a forecast sends no requests"
	case r.has != nil && !r.has(h):
		return "the target's profile has no " + r.needs
	}
	return ""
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

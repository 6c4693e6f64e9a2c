package check

import "github.com/hookforge/hookforge/internal/history"

// rule is one check. To add one, write its functions and add a row to rules.
type rule struct {
	name  string
	means string
	// lacks says what the target does not promise or show, if the rule needs it.
	lacks func(*history.Header) string
	// start returns the functions that examine one run.
	start func(*finding) examiner
}

var rules = []rule{
	{"accepts", "The sender accepts every publish, except during chaos and its recovery.", nil, accepts},
	{"no-loss", "Every accepted event is delivered, refused for good or given up on as promised. None just vanishes.", nil, each(noLoss)},
	{"no-phantom", "No declined event arrives, and none reaches an endpoint that it was not for.", nil, noPhantom},
	{"payload-intact", "The payload arrives as the same JSON that was published.", observed(nil), each(payloadIntact)},
	{"signature-valid", "Every attempt has a valid signature, with a fresh timestamp.",
		observed(needs("signature scheme", func(h *history.Header) bool { return h.Sees.Signature })), each(signatureValid)},
	{"stable-id", "An event keeps its ID on every attempt, and shares it with no other event.",
		observed(needs("event ID", func(h *history.Header) bool { return h.Sees.ID })), stableID},
	{"success-is-final", "A 2xx ends a delivery, and its attempts never overlap.", nil, each(successIsFinal)},
	{"permanent-is-final", "A permanent refusal is not retried.",
		needs("permanent statuses", func(h *history.Header) bool { return len(h.Promises.Permanent) > 0 }), each(permanentIsFinal)},
	{"attempt-limit", "No delivery gets more attempts than promised.",
		needs("attempt limit", func(h *history.Header) bool { return h.Promises.MaxAttempts > 0 }), each(attemptLimit)},
	{"backoff", "No retry comes earlier than the promised schedule allows.",
		needs("backoff schedule", func(h *history.Header) bool { return len(h.Promises.Backoff) > 0 }), each(backoff)},
	{"retry-after", "No retry comes earlier than Retry-After allows.",
		needs("promise about Retry-After", func(h *history.Header) bool { return h.Promises.RetryAfter }), each(retryAfter)},
	{"no-redirect", "Redirects are not followed.",
		needs("promise against redirects", func(h *history.Header) bool { return h.Promises.NoRedirects }), each(noRedirect)},
	{"dlq-correct", "Every exhausted delivery reaches the dead-letter queue, and none with attempts to spare is left there.",
		needs("DLQ with an attempt limit", func(h *history.Header) bool { return h.Sees.Dead && h.Promises.MaxAttempts > 0 }), each(dlqCorrect)},
	{"status-agrees", "The sender's own record of a delivery agrees with what the receiver saw.",
		observed(needs("status call", func(h *history.Header) bool { return h.Sees.Status })), statusAgrees},
}

func needs(what string, has func(*history.Header) bool) func(*history.Header) string {
	return func(h *history.Header) string {
		if has(h) {
			return ""
		}
		return "the target's profile has no " + what
	}
}

// observed adds that a rule looks at real requests.
func observed(lacks func(*history.Header) string) func(*history.Header) string {
	return func(h *history.Header) string {
		switch {
		case h.Forecast != nil:
			return "a forecast sends no requests"
		case lacks == nil:
			return ""
		default:
			return lacks(h)
		}
	}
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

package target

import (
	"fmt"
	"maps"
	"slices"
)

// Need is something that a scenario asks of a target. Without it, the scenario is skipped.
type Need string

// The needs that code names. The table below has them all.
const (
	NeedDead     Need = "dead"
	NeedReplicas Need = "replicas"
	NeedQueue    Need = "queue"
	NeedFanout   Need = "fanout"
	NeedLinks    Need = "links"
)

type need struct {
	what string // in words that follow "needs"
	met  func(Plan) bool
}

var needs = withChanges(withFaults(map[Need]need{
	"permanent":     {"statuses that are not retried (promises.permanent)", func(p Plan) bool { return len(p.Promises.Permanent) > 0 }},
	"max_attempts":  {"a limit on attempts (promises.max_attempts)", func(p Plan) bool { return p.Promises.MaxAttempts > 0 }},
	"backoff":       {"a retry schedule (promises.backoff)", func(p Plan) bool { return len(p.Promises.Backoff) > 0 }},
	"retry_after":   {"a sender that honours Retry-After (promises.retry_after), and is not hurried", func(p Plan) bool { return p.Promises.RetryAfter && !p.Sees.Hurry }},
	"jitter":        {"a sender that spreads its retries (promises.jitter), and is not hurried", func(p Plan) bool { return p.Promises.Jitter && !p.Sees.Hurry }},
	"order":         {"a sender that keeps events in order (promises.order)", func(p Plan) bool { return p.Promises.Ordered }},
	"parallel":      {"a sender that has many requests open at one endpoint, which one that keeps order cannot", func(p Plan) bool { return !p.Promises.Ordered }},
	"verifies_tls":  {"a sender that verifies certificates (promises.verifies_tls)", func(p Plan) bool { return p.Promises.VerifiesTLS }},
	"no_redirects":  {"a sender that follows no redirect (promises.follows_redirects: false)", func(p Plan) bool { return p.Promises.NoRedirects }},
	"gone_disables": {"a sender that disables an endpoint after a 410 (promises.gone_disables)", func(p Plan) bool { return p.Promises.GoneDisables }},
	"timeout":       {"a known timeout (promises.timeout)", func(p Plan) bool { return p.Promises.Timeout > 0 }},
	"signature":     {"signed requests (delivery.signature)", func(p Plan) bool { return p.Sees.Signature }},
	"id":            {"an event ID in each request (delivery.id_header or id_path)", func(p Plan) bool { return p.Sees.ID }},
	NeedDead:        {"a dead-letter queue to watch (dead)", func(p Plan) bool { return p.Sees.Dead }},
	"status":        {"a way to read an event's status (status)", func(p Plan) bool { return p.Sees.Status }},
	NeedReplicas:    {"several replicas, which only the reference service is given", func(p Plan) bool { return p.Replicas > 1 }},
	NeedQueue:       {"a sender that works from the run's queue ($queue or $sqs)", func(p Plan) bool { return p.profile.worksFromQueue() }},
	NeedLinks:       {"a dependency to break (links; for the reference service, a service.store on PostgreSQL)", func(p Plan) bool { return len(p.Links()) > 0 }},
	NeedFanout:      {"topics with several endpoints (endpoint steps, and a publish that names only the topic)", func(p Plan) bool { return p.profile.fansOut() }},
	"reference":     {"the reference service", func(p Plan) bool { return p.profile.Reference }},
}))

// withFaults adds a need for each fault, by its name.
func withFaults(needs map[Need]need) map[Need]need {
	for _, name := range Fault("").Choices() {
		needs[Need(name)] = need{
			fmt.Sprintf("a way to %s the sender (command or control.%[1]s)", name),
			func(p Plan) bool { return !p.External || p.profile.Control.fault(Fault(name)).controlled() },
		}
	}
	return needs
}

// IsFault is true of the needs that only chaos has.
func (n Need) IsFault() bool { return slices.Contains(Fault("").Choices(), string(n)) }

// Lacks gives the reason to skip a scenario with these needs, or "" if the target meets them all.
func (p Plan) Lacks(wanted []Need) string {
	for _, name := range wanted {
		if need, err := name.lookup(); err == nil && !need.met(p) {
			return "it needs " + need.what
		}
	}
	return ""
}

// Choices lists the needs.
func (Need) Choices() (names []string) {
	for _, need := range slices.Sorted(maps.Keys(needs)) {
		names = append(names, string(need))
	}
	return names
}

// UnmarshalText refuses a need that no target could meet.
func (n *Need) UnmarshalText(text []byte) error {
	*n = Need(text)
	_, err := n.lookup()
	return err
}

package target

import (
	"maps"
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/hookforge/hookforge/internal/units"
)

// Need is something that a scenario asks of a target. Without it, the scenario is skipped.
type Need string

const (
	NeedPermanent    Need = "permanent"
	NeedMaxAttempts  Need = "max_attempts"
	NeedBackoff      Need = "backoff"
	NeedRetryAfter   Need = "retry_after"
	NeedNoRedirects  Need = "no_redirects"
	NeedGoneDisables Need = "gone_disables"
	NeedTimeout      Need = "timeout"
	NeedSignature    Need = "signature"
	NeedID           Need = "id"
	NeedDead         Need = "dead"
	NeedStatus       Need = "status"
	NeedKill         Need = "kill"
	NeedStop         Need = "stop"
	NeedPause        Need = "pause"
	NeedReplicas     Need = "replicas"
	NeedQueue        Need = "queue"
	NeedFanout       Need = "fanout"
	NeedReference    Need = "reference"
)

// needs says, for each, what it is in words that follow "needs", and whether a plan meets it.
var needs = map[Need]struct {
	what string
	met  func(Plan) bool
}{
	NeedPermanent:    {"statuses that are not retried (promises.permanent)", func(p Plan) bool { return len(p.Promises.Permanent) > 0 }},
	NeedMaxAttempts:  {"a limit on attempts (promises.max_attempts)", func(p Plan) bool { return p.Promises.MaxAttempts > 0 }},
	NeedBackoff:      {"a retry schedule (promises.backoff)", func(p Plan) bool { return len(p.Promises.Backoff) > 0 }},
	NeedRetryAfter:   {"a sender that honours Retry-After (promises.retry_after)", func(p Plan) bool { return p.Promises.RetryAfter }},
	NeedNoRedirects:  {"a sender that follows no redirect (promises.follows_redirects: false)", func(p Plan) bool { return p.Promises.NoRedirects }},
	NeedGoneDisables: {"a sender that disables an endpoint after a 410 (promises.gone_disables)", func(p Plan) bool { return p.Promises.GoneDisables }},
	NeedTimeout:      {"a known timeout (promises.timeout)", func(p Plan) bool { return p.Promises.Timeout > 0 }},
	NeedSignature:    {"signed requests (delivery.signature)", func(p Plan) bool { return p.Sees.Signature }},
	NeedID:           {"an event ID in each request (delivery.id_header or id_path)", func(p Plan) bool { return p.Sees.ID }},
	NeedDead:         {"a dead-letter queue to watch (dead)", func(p Plan) bool { return p.Sees.Dead }},
	NeedStatus:       {"a way to read an event's status (status)", func(p Plan) bool { return p.Sees.Status }},
	NeedKill:         {"a way to kill the sender (command or control.kill)", controls(NeedKill)},
	NeedStop:         {"a way to stop the sender (command or control.stop)", controls(NeedStop)},
	NeedPause:        {"a way to pause the sender (command or control.pause)", controls(NeedPause)},
	NeedReplicas:     {"several replicas, which only the reference service is given", func(p Plan) bool { return p.Replicas > 1 }},
	NeedQueue:        {"a sender that works from the run's queue ($queue or $sqs)", func(p Plan) bool { return p.profile.worksFromQueue() }},
	NeedFanout:       {"topics with several endpoints (endpoint steps, and a publish that names only the topic)", func(p Plan) bool { return p.profile.fansOut() }},
	NeedReference:    {"the reference service", func(p Plan) bool { return p.profile.Reference }},
}

func controls(action Need) func(Plan) bool {
	return func(p Plan) bool { return !p.External || p.profile.Control.lever(string(action)) != nil }
}

// Lacks gives the reason to skip a scenario with these needs, or "" if the target meets them all.
func (p Plan) Lacks(wanted []Need) string {
	for _, name := range wanted {
		if need, known := needs[name]; known && !need.met(p) {
			return "it needs " + need.what
		}
	}
	return ""
}

func needNames() []string {
	var names []string
	for _, need := range slices.Sorted(maps.Keys(needs)) {
		names = append(names, string(need))
	}
	return names
}

// UnmarshalText refuses a need that no target could meet.
func (n *Need) UnmarshalText(text []byte) error {
	if _, known := needs[Need(text)]; !known {
		return units.Unknown("need", string(text), needNames())
	}
	*n = Need(text)
	return nil
}

// JSONSchema lists the needs.
func (Need) JSONSchema() *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, name := range needNames() {
		schema.Enum = append(schema.Enum, name)
	}
	return schema
}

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
	NeedEndpoints    Need = "endpoints"
	NeedFanout       Need = "fanout"
	NeedReference    Need = "reference"
)

var needs = map[Need]struct{ what string }{
	NeedPermanent: {}, NeedMaxAttempts: {}, NeedBackoff: {}, NeedRetryAfter: {}, NeedNoRedirects: {}, NeedGoneDisables: {}, NeedTimeout: {},
	NeedSignature: {}, NeedID: {}, NeedDead: {}, NeedStatus: {}, NeedKill: {}, NeedStop: {}, NeedPause: {}, NeedReplicas: {}, NeedQueue: {}, NeedEndpoints: {}, NeedFanout: {}, NeedReference: {},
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

package queue

import (
	"encoding/json"
	"fmt"
	"strconv"
)

// RedrivePolicy is the queue attribute of that name.
type RedrivePolicy struct {
	Target      string // the DLQ's ARN
	MaxReceives int
}

// ParseRedrivePolicy reads the attribute, whose count may be a number or a string.
func ParseRedrivePolicy(text string) (RedrivePolicy, error) {
	var wire struct {
		Target string      `json:"deadLetterTargetArn"`
		Count  json.Number `json:"maxReceiveCount"`
	}
	if err := json.Unmarshal([]byte(text), &wire); err != nil {
		return RedrivePolicy{}, fmt.Errorf("read the redrive policy: %w", err)
	}
	count, err := strconv.Atoi(wire.Count.String())
	if err != nil {
		return RedrivePolicy{}, fmt.Errorf("the redrive policy's maxReceiveCount is %q, not a whole number", wire.Count)
	}
	return RedrivePolicy{wire.Target, count}, nil
}

// String gives the attribute's value.
func (p RedrivePolicy) String() string {
	return fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":%d}`, p.Target, p.MaxReceives)
}

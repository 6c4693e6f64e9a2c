package forecast

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"

	"github.com/hookforge/hookforge/internal/sizing"
	"github.com/hookforge/hookforge/internal/units"
)

// Capacity is the part of a capacity.json that a forecast uses.
type Capacity struct {
	MaxRate         float64 `json:"max_rate"`          // events a second
	MaxDeliveryRate float64 `json:"max_delivery_rate"` // deliveries a second
	MaxAttemptRate  float64 `json:"max_attempt_rate"`  // higher, if the measured scenario had retries
	Replicas        int     `json:"replicas"`          // that reached those rates together
	Target          string  `json:"target"`
	LowerBound      bool    `json:"lower_bound"` // the search ended before the sender did
}

// ReadCapacity reads a capacity.json.
func ReadCapacity(path string) (*Capacity, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	const slowest = 0.001
	var c Capacity
	switch err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &c); {
	case err != nil:
		return nil, fmt.Errorf("%s is not a capacity.json: %w", path, err)
	case c.MaxRate < slowest || c.MaxDeliveryRate < slowest || c.Replicas < 1:
		return nil, fmt.Errorf("%s gives no speed: it needs max_rate, max_delivery_rate and replicas above zero, as `hookforge capacity` writes them when a rate holds", path)
	}
	return &c, nil
}

// replicasFor takes speed to grow in step with the replicas.
func (c *Capacity) replicasFor(eventRate, attemptRate float64, headroom units.Share) int {
	return max(sizing.Replicas(eventRate, headroom, c.MaxRate, c.Replicas), sizing.Replicas(attemptRate, headroom, c.attemptRate(), c.Replicas))
}

func (c *Capacity) attemptRate() float64 { return max(c.MaxAttemptRate, c.MaxDeliveryRate) }

package scenario

import (
	"fmt"

	"github.com/hookforge/hookforge/internal/yamlfile"
)

// The limits of a scenario's endpoints. Those of its load and payloads are loadgen's.
const (
	MaxGroups     = 1_000
	MaxEndpoints  = 100_000
	MaxWeight     = 1_000_000 // of all groups together
	MaxNameLength = 200
)

// MaxRunDeliveries bounds a real run, whose ledger holds every delivery in memory.
const MaxRunDeliveries = 100_000_000

// Runnable refuses a scenario that can only be forecast.
func (s *Scenario) Runnable() error {
	if s.Deliveries() <= MaxRunDeliveries {
		return nil
	}
	return s.file.Locate(yamlfile.At("load", fmt.Errorf(
		"it makes %d deliveries, and a run holds at most %d: shorten it, or use forecast", s.Deliveries(), MaxRunDeliveries)))
}

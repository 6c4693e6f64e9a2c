package scenario

// The limits of a scenario's endpoints. Those of its load and payloads are loadgen's.
const (
	MaxGroups     = 1_000
	MaxEndpoints  = 100_000
	MaxWeight     = 1_000_000 // of all groups together
	MaxNameLength = 200
)

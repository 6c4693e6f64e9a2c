package history

// Outlook is what a forecast works out besides a run's metrics. Its figures are
// for the whole load, even if the history is a sample. Rates are per second.
type Outlook struct {
	// The busiest stretch of PeakSpan seconds, for a sender that keeps up.
	PeakEventRate   float64 `json:"peak_event_rate"`
	PeakAttemptRate float64 `json:"peak_attempt_rate"`
	PeakSpan        float64 `json:"peak_span"`

	Replicas       int     `json:"replicas"`                  // that the forecast played
	ReplicasNeeded int     `json:"replicas_needed,omitempty"` // absent without a measured capacity
	Headroom       float64 `json:"headroom"`

	InFlightLimit int     `json:"in_flight_limit"`
	Surges        []Surge `json:"surges,omitempty"` // the highest first

	// Dollars. The cost lies between that of full batches and that of none.
	Price     float64 `json:"sqs_price"` // of a million requests
	Cost      float64 `json:"sqs_cost"`
	LeastCost float64 `json:"sqs_cost_least"`
	MostCost  float64 `json:"sqs_cost_most"`
}

// Surge is the busiest second at one endpoint of a group, after a fault there has ended.
type Surge struct {
	Group string  `json:"group"`
	At    float64 `json:"at"` // in seconds since the load began
	Rate  float64 `json:"rate"`
	Usual float64 `json:"usual"` // the endpoint's events, over the whole load
}

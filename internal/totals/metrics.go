// Package totals adds closed and open events up into metrics and series.
//
// Totals merge, so a live page, a finished run and the parts of a run are the same code.
package totals

import (
	"math"
	"time"

	"github.com/hookforge/hookforge/internal/ledger"
)

// Seconds is a time as summary.json gives it.
type Seconds float64

// InSeconds rounds to a microsecond.
func InSeconds(d time.Duration) Seconds { return Seconds(float64(d.Microseconds()) / 1e6) }

// Duration converts back.
func (s Seconds) Duration() time.Duration {
	return time.Duration(float64(s) * 1e9).Round(time.Microsecond)
}

// Metrics are the vocabulary of expectations and reports. A nil one had no samples.
type Metrics struct {
	ledger.Counts
	Redeliveries int `json:"redeliveries"`
	Duplicates   int `json:"duplicates"`
	MaxAttempts  int `json:"max_attempts"`
	Requests     int `json:"requests"`
	Reordered    int `json:"reordered"`
	Waiting      int `json:"waiting,omitempty"` // of the pending
	// ByAttempts[n] deliveries had n attempts. At MostAttemptsListed it means that many or more.
	ByAttempts []int `json:"by_attempts,omitempty"`

	Latency      *Percentiles `json:"latency,omitempty"`
	FirstAttempt *Percentiles `json:"first_attempt,omitempty"`
	Accept       *Percentiles `json:"accept,omitempty"`
	DLQLatency   *Percentiles `json:"dlq_latency,omitempty"`
	Lag          *Percentiles `json:"lag,omitempty"`

	DrainTime    *Seconds `json:"drain_time,omitempty"`
	RecoveryTime *Seconds `json:"recovery_time,omitempty"`
	Throughput   *float64 `json:"throughput,omitempty"`
	MaxBacklog   int      `json:"max_backlog"`

	// These come from the history's End, so they know nothing of scheduled times.
	MaxConcurrency *int `json:"max_concurrency,omitempty"`
	Connections    *int `json:"connections,omitempty"`
	SQSRequests    *int `json:"sqs_requests,omitempty"`
	MaxInFlight    *int `json:"max_in_flight,omitempty"`
	Strays         int  `json:"strays,omitempty"`
}

// MostAttemptsListed is the last index of ByAttempts.
const MostAttemptsListed = 30

// scale turns a forecast's sample into the whole. The totals are summed again, so that they still add up.
func (m *Metrics) scale(by float64) {
	counts := []*int{&m.Accepted, &m.Declined, &m.Unknown, &m.Unsent, &m.Delivered, &m.Rejected, &m.Exhausted,
		&m.Lost, &m.Pending, m.DLQ, &m.Attempts, &m.Redeliveries, &m.Duplicates, &m.Requests, &m.Reordered, &m.MaxBacklog}
	for i := range m.ByAttempts {
		counts = append(counts, &m.ByAttempts[i])
	}
	for _, count := range counts {
		if count != nil {
			*count = int(float64(*count)*by + 0.5)
		}
	}
	m.Planned = m.Accepted + m.Declined + m.Unknown + m.Unsent
	m.Deliveries = m.Delivered + m.Rejected + m.Exhausted + m.Lost + m.Pending
	if m.Throughput != nil {
		*m.Throughput *= by
	}
}

func round(x float64) float64 { return math.Round(x*1000) / 1000 }

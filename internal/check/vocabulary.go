package check

import (
	"slices"

	"github.com/hookforge/hookforge/internal/totals"
)

type unit int

const (
	events     unit = iota // a count, or a share of the events planned
	deliveries             // a count, or a share of the deliveries owed
	number
	seconds
	perSecond
)

// trait says what besides the sender can move a metric.
type trait int

const (
	live       trait = 1 << iota // ledger.Live has it
	perAttempt                   // an excused attempt changes it
	perOutcome                   // an excused attempt changes it if the delivery was given up on, or nearly
	growing                      // it would have grown if the run had gone on
	waiting                      // it would have shrunk
	lagged                       // the generator's lateness at the end of the load worsens it
	timed                        // it is a time from the event's scheduled time
	late                         // it can be narrowed to scheduled times, but only once the run is over
	whole                        // it is only known for the whole run, at its end
)

type metric struct {
	name   string
	unit   unit
	traits trait
	read   func(*totals.Metrics) (value float64, sampled bool)
}

func count(name string, u unit, traits trait, field func(*totals.Metrics) int) metric {
	return metric{name, u, traits, func(m *totals.Metrics) (float64, bool) { return float64(field(m)), true }}
}

func optional[N ~int | ~float64](name string, u unit, traits trait, field func(*totals.Metrics) *N) metric {
	return metric{name, u, traits, func(m *totals.Metrics) (float64, bool) {
		if value := field(m); value != nil {
			return float64(*value), true
		}
		return 0, false
	}}
}

func percentiles(name string, traits trait, field func(*totals.Metrics) *totals.Percentiles) (metrics []metric) {
	for i, suffix := range []string{".p50", ".p90", ".p99", ".p999", ".max"} {
		metrics = append(metrics, optional(name+suffix, seconds, traits, func(m *totals.Metrics) *totals.Seconds {
			if p := field(m); p != nil {
				return []*totals.Seconds{&p.P50, &p.P90, &p.P99, &p.P999, &p.Max}[i]
			}
			return nil
		}))
	}
	return metrics
}

var vocabulary = slices.Concat([]metric{
	count("planned", events, live, func(m *totals.Metrics) int { return m.Planned }),
	count("accepted", events, live|growing, func(m *totals.Metrics) int { return m.Accepted }),
	count("declined", events, live|growing, func(m *totals.Metrics) int { return m.Declined }),
	count("unknown", events, live|growing, func(m *totals.Metrics) int { return m.Unknown }),
	count("unsent", events, live|late, func(m *totals.Metrics) int { return m.Unsent }),
	count("deliveries", deliveries, live|growing, func(m *totals.Metrics) int { return m.Deliveries }),
	count("delivered", deliveries, live|growing|perOutcome, func(m *totals.Metrics) int { return m.Delivered }),
	count("rejected", deliveries, live|growing|perOutcome, func(m *totals.Metrics) int { return m.Rejected }),
	count("exhausted", deliveries, live|growing|perOutcome, func(m *totals.Metrics) int { return m.Exhausted }),
	count("lost", deliveries, live|growing|late, func(m *totals.Metrics) int { return m.Lost }),
	count("pending", deliveries, live|waiting, func(m *totals.Metrics) int { return m.Pending }),
	count("backlog", deliveries, live|waiting, func(m *totals.Metrics) int { return m.Pending }),
	optional("dlq", deliveries, live|growing|perOutcome, func(m *totals.Metrics) *int { return m.DLQ }),
	count("attempts", deliveries, live|growing|perAttempt, func(m *totals.Metrics) int { return m.Attempts }),
	count("redeliveries", deliveries, growing|perAttempt, func(m *totals.Metrics) int { return m.Redeliveries }),
	count("duplicates", deliveries, growing|perAttempt, func(m *totals.Metrics) int { return m.Duplicates }),
	count("requests", deliveries, growing|perAttempt, func(m *totals.Metrics) int { return m.Requests }),
	count("reordered", deliveries, growing, func(m *totals.Metrics) int { return m.Reordered }),
	count("max_attempts", number, growing|perAttempt, func(m *totals.Metrics) int { return m.MaxAttempts }),
	optional("drain_time", seconds, lagged, func(m *totals.Metrics) *totals.Seconds { return m.DrainTime }),
	optional("recovery_time", seconds, lagged, func(m *totals.Metrics) *totals.Seconds { return m.RecoveryTime }),
	optional("throughput", perSecond, lagged, func(m *totals.Metrics) *float64 { return m.Throughput }),
	count("max_backlog", deliveries, growing, func(m *totals.Metrics) int { return m.MaxBacklog }),
	optional("max_concurrency", number, whole, func(m *totals.Metrics) *int { return m.MaxConcurrency }),
	optional("connections", deliveries, whole, func(m *totals.Metrics) *int { return m.Connections }),
	optional("sqs_requests", deliveries, whole, func(m *totals.Metrics) *int { return m.SQSRequests }),
	optional("max_in_flight", number, whole, func(m *totals.Metrics) *int { return m.MaxInFlight }),
},
	percentiles("latency", timed, func(m *totals.Metrics) *totals.Percentiles { return m.Latency }),
	percentiles("first_attempt", timed, func(m *totals.Metrics) *totals.Percentiles { return m.FirstAttempt }),
	percentiles("accept", timed, func(m *totals.Metrics) *totals.Percentiles { return m.Accept }),
	percentiles("dlq_latency", timed, func(m *totals.Metrics) *totals.Percentiles { return m.DLQLatency }),
	percentiles("lag", 0, func(m *totals.Metrics) *totals.Percentiles { return m.Lag }),
)

// MetricNames lists every metric, percentiles in full.
func MetricNames() (names []string) {
	for _, m := range vocabulary {
		names = append(names, m.name)
	}
	return names
}

// IsMetric reports whether a name is taken by a metric, and so cannot be a group's.
func IsMetric(name string) bool {
	_, plain := lookup(name)
	_, spread := lookup(name + ".max")
	return plain || spread
}

func lookup(name string) (metric, bool) {
	i := slices.IndexFunc(vocabulary, func(m metric) bool { return m.name == name })
	if i < 0 {
		return metric{}, false
	}
	return vocabulary[i], true
}

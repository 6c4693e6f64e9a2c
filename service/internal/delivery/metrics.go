package delivery

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hookforge/hookforge/service/policy"
)

// Metrics have no label for the endpoint, so their number stays fixed.
type Metrics struct {
	attempts  [3]prometheus.Counter // by policy.Outcome
	duration  prometheus.Histogram
	running   prometheus.Gauge
	delivered prometheus.Counter
	dead      *prometheus.CounterVec
	queued    prometheus.Gauge
	outboxAge prometheus.Gauge
	swept     prometheus.Counter
	malformed prometheus.Counter
	failures  *prometheus.CounterVec
}

// NewMetrics registers the metrics.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	with := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Namespace: "hookforge", Name: name, Help: help})
	}
	counters := func(name, help, label string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Namespace: "hookforge", Name: name, Help: help}, []string{label})
	}
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Namespace: "hookforge", Name: name, Help: help})
	}
	m := &Metrics{
		duration: with.NewHistogram(prometheus.HistogramOpts{
			Namespace: "hookforge", Name: "attempt_duration_seconds", Help: "How long attempts took.",
		}),
		running:   gauge("attempts_running", "Attempts under way."),
		delivered: counter("deliveries_delivered_total", "Deliveries that their endpoint took."),
		dead:      counters("deliveries_dead_total", "Deliveries given up.", "reason"),
		queued:    gauge("jobs_queued", "Jobs in the queue, from all replicas, by the store's count."),
		outboxAge: gauge("outbox_age_seconds", "How long the oldest due delivery has waited in the outbox."),
		swept:     counter("jobs_swept_total", "Overdue jobs that were taken as lost and queued again."),
		malformed: counter("messages_malformed_total", "Messages that were not jobs, and were deleted."),
		failures:  counters("dependency_failures_total", "Failed calls to the store or the queue, and shortages of the machine.", "dependency"),
	}
	attempts := counters("attempts_total", "Attempts that have ended.", "outcome")
	for outcome := range m.attempts {
		m.attempts[outcome] = attempts.WithLabelValues(policy.Outcome(outcome).String())
	}
	// An alert on an increase misses the first count of a series that did not exist before.
	for reason := policy.Rejected; reason <= policy.Unsubscribed; reason++ {
		m.dead.WithLabelValues(reason.String())
	}
	m.failures.WithLabelValues("store")
	m.failures.WithLabelValues("queue")
	m.failures.WithLabelValues("machine")
	return m
}

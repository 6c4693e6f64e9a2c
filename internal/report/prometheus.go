package report

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func describeMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("hookforge_harness_"+name, help, append([]string{"scenario"}, labels...), nil)
}

var (
	plannedMetric    = describeMetric("events_planned", "Events in the scenario's load.")
	eventsMetric     = describeMetric("events_total", "Events published, by the sender's answer.", "outcome")
	deliveriesMetric = describeMetric("deliveries", "Deliveries owed, by state. Lost ones are pending until the run ends.", "state")
	attemptsMetric   = describeMetric("attempts_total", "Requests that reached the receiver.")
	dlqMetric        = describeMetric("dlq_total", "Deliveries seen in the dead-letter queue.")
	elapsedMetric    = describeMetric("elapsed_seconds", "Time from the start of the load to the latest record.")
	verdictMetric    = describeMetric("verdict", "1 for the run's verdict, or for running.", "verdict")
)

func (d *Dashboard) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(d.collect),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func (d *Dashboard) collect(to chan<- prometheus.Metric) {
	for _, run := range d.watching() {
		send := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
			metric, err := prometheus.NewConstMetric(desc, kind, value, append([]string{run.scenario}, labels...)...)
			if err != nil {
				metric = prometheus.NewInvalidMetric(desc, err)
			}
			to <- metric
		}
		s := run.summary()
		c := s.Metrics.Counts
		send(plannedMetric, prometheus.GaugeValue, float64(c.Planned))
		for outcome, n := range map[string]int{"accepted": c.Accepted, "declined": c.Declined, "unknown": c.Unknown} {
			send(eventsMetric, prometheus.CounterValue, float64(n), outcome)
		}
		for state, n := range map[string]int{"delivered": c.Delivered, "rejected": c.Rejected, "exhausted": c.Exhausted, "lost": c.Lost, "pending": c.Pending} {
			send(deliveriesMetric, prometheus.GaugeValue, float64(n), state)
		}
		send(attemptsMetric, prometheus.CounterValue, float64(c.Attempts))
		if c.DLQ != nil {
			send(dlqMetric, prometheus.CounterValue, float64(*c.DLQ))
		}
		send(elapsedMetric, prometheus.GaugeValue, float64(s.Duration))
		send(verdictMetric, prometheus.GaugeValue, 1, string(s.Verdict))
	}
}

package check

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hookforge/hookforge/internal/totals"
	"github.com/hookforge/hookforge/internal/units"
)

// Subject is a metric, of the run or of one group: lost, healthy.latency.p99.
type Subject struct {
	Group  string
	metric metric
}

// ParseSubject reads from the right, since a group's name may hold dots.
func ParseSubject(text string) (Subject, error) {
	parts := strings.Split(strings.TrimSpace(text), ".")
	var hint string
	for length := min(2, len(parts)); length > 0; length-- {
		group, name := strings.Join(parts[:len(parts)-length], "."), strings.ToLower(strings.Join(parts[len(parts)-length:], "."))
		if m, ok := lookup(name); ok {
			if group == "" && length < len(parts) {
				return Subject{}, fmt.Errorf("%q has no group before its dot", text)
			}
			return Subject{Group: group, metric: m}, nil
		}
		if IsMetric(name) {
			return Subject{}, fmt.Errorf("%s needs a percentile: .p50, .p90, .p99, .p999 or .max", name)
		}
		if hint == "" && units.Suggest(name, MetricNames()) != "" {
			hint = name
		}
	}
	if hint == "" {
		hint = parts[len(parts)-1]
	}
	return Subject{}, units.Unknown("metric", hint, MetricNames())
}

// Metric is its name without the group.
func (s Subject) Metric() string { return s.metric.name }

// IsTime reports whether its values are seconds.
func (s Subject) IsTime() bool { return s.metric.unit == seconds }

// Read returns its value among the metrics of the right group, and whether it had samples.
func (s Subject) Read(m *totals.Metrics) (float64, bool) { return s.metric.read(m) }

// Format writes a value with its unit.
func (s Subject) Format(value float64) string {
	switch s.metric.unit {
	case seconds:
		return units.Brief(totals.Seconds(value).Duration()).String()
	case perSecond:
		return strconv.FormatFloat(value, 'f', 1, 64) + "/s"
	default:
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
}

package check

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/totals"
	"github.com/hookforge/hookforge/internal/units"
)

// Expectation is a bound on a metric: "flaky.delivered >= 95%", "latency.p99 < 250ms scheduled 0s..3s".
type Expectation struct {
	Subject
	Scheduled *units.TimeRange
	text      string
	operator  string
	bound     float64
	share     bool // bound is a fraction of the events or deliveries

	unreadable error
}

// The subject is greedy, so that a group's name may hold an operator.
var expectationForm = regexp.MustCompile(`(?is)^(.*[^<>=!\s]|.*\S\s)\s*(==|!=|<=|>=|<|>)\s*([^<>=]+?)(?:\s+scheduled\s+([^<>=]+))?$`)

// UnmarshalText does not know the scenario's groups, so its caller checks Group.
func (e *Expectation) UnmarshalText(text []byte) error {
	written := strings.TrimSpace(string(text))
	parts := expectationForm.FindStringSubmatch(written)
	if parts == nil {
		return fmt.Errorf("%q is not an expectation: write a metric, one of == != < <= > >=, and a value, as in lost == 0", written)
	}
	subject, err := ParseSubject(parts[1])
	if err != nil && strings.ContainsAny(parts[1], "<>=") {
		return fmt.Errorf("%w; an expectation makes one comparison, so give each its own entry", err)
	}
	if err != nil {
		return err
	}
	*e = Expectation{Subject: subject, text: written, operator: parts[2]}
	if err := e.parseBound([]byte(strings.TrimSpace(parts[3]))); err != nil {
		return fmt.Errorf("%s: %w", e.metric.name, err)
	}
	if e.Group != "" && (e.metric.name == "sqs_requests" || e.metric.name == "max_in_flight") {
		return fmt.Errorf("%s is not counted by group", e.metric.name)
	}
	if parts[4] == "" {
		return nil
	}
	if e.metric.traits&whole != 0 {
		return fmt.Errorf("%s is only known for the whole run, so it takes no scheduled range", e.metric.name)
	}
	e.Scheduled = new(units.TimeRange)
	return e.Scheduled.UnmarshalText([]byte(parts[4]))
}

func (e *Expectation) parseBound(text []byte) error {
	countable := e.metric.unit == events || e.metric.unit == deliveries
	switch {
	case e.metric.unit == seconds:
		var d units.Duration
		err := d.UnmarshalText(text)
		e.bound = float64(totals.InSeconds(time.Duration(d)))
		return err
	case e.metric.unit == perSecond && strings.Contains(string(text), "/"):
		var rate units.Rate
		err := rate.UnmarshalText(text)
		e.bound = float64(rate)
		return err
	case countable && strings.HasSuffix(string(text), "%"):
		// Not a units.Share, since attempts may be more than 100% of the deliveries.
		percent, err := strconv.ParseFloat(strings.TrimSpace(string(text[:len(text)-1])), 64)
		if err != nil || percent < 0 || math.IsNaN(percent) || math.IsInf(percent, 0) {
			return fmt.Errorf("%q is not a percentage", text)
		}
		e.bound, e.share = percent/100, true
		return nil
	}
	count, err := strconv.ParseUint(string(text), 10, 53)
	if err != nil {
		return errors.New(strconv.Quote(string(text)) + " is not a whole number in plain digits")
	}
	e.bound = float64(count)
	return nil
}

// MarshalText gives it as it was written.
func (e Expectation) MarshalText() ([]byte, error) { return []byte(e.text), nil }

func (e Expectation) String() string { return e.text }

// Operator is one of == != < <= > >=.
func (e Expectation) Operator() string { return e.operator }

// Bound is a count, seconds or a rate; or, for a share, a fraction of the events or deliveries.
func (e Expectation) Bound() (value float64, share bool) { return e.bound, e.share }

// WithShare has another fraction as its bound, to a millionth.
func (e Expectation) WithShare(fraction float64) Expectation {
	percent := math.Round(fraction*1e6) / 1e4
	e.bound, e.share, e.text = percent/100, true, fmt.Sprintf("%s %s %.4f%%", e.Name(), e.operator, percent)
	if e.Scheduled != nil {
		e.text += " scheduled " + e.Scheduled.String()
	}
	return e
}

// Name is the metric with its group, as an expectation or a tolerance writes it.
func (s Subject) Name() string {
	if s.Group == "" {
		return s.Metric()
	}
	return s.Group + "." + s.Metric()
}

// ParseValue reads a value of the metric as Bound gives it.
func (s Subject) ParseValue(text string) (float64, error) {
	e := Expectation{Subject: s}
	err := e.parseBound([]byte(text))
	return e.bound, err
}

// AtEnd reports whether its metric is only known once the run is over, which makes it no use in stop_if.
func (e Expectation) AtEnd() bool { return e.metric.traits&(whole|late) != 0 }

// base is what a percentage is of, and what must not be zero for there to be samples.
func (e Expectation) base(m *totals.Metrics) float64 {
	if e.metric.unit == events || e.metric.name == "deliveries" && !e.share {
		return float64(m.Planned)
	}
	return float64(m.Deliveries)
}

// holdsFor reports whether any value from low to high meets the bound.
func (e Expectation) holdsFor(low, high float64, m *totals.Metrics) bool {
	bound := e.bound
	if e.share {
		bound = math.Round(bound*e.base(m)*1e6) / 1e6 // so that 7% of 100 is 7
	}
	switch e.operator {
	case "==":
		return low <= bound && bound <= high
	case "!=":
		return low != bound || high != bound
	case "<":
		return low < bound
	case "<=":
		return low <= bound
	case ">":
		return high > bound
	default:
		return high >= bound
	}
}

// part is the events that it speaks of, if the run has its group.
func (e Expectation) part(header *history.Header) (part totals.Part, known bool) {
	part.Group = totals.AllGroups
	if e.Scheduled != nil {
		part.Scheduled = *e.Scheduled
	}
	if e.Group != "" {
		part.Group = slices.IndexFunc(header.Groups, func(g history.Group) bool { return g.Name == e.Group })
	}
	return part, e.unreadable == nil && (e.Group == "" || part.Group >= 0)
}

// parseAll keeps those that it cannot read, such as a later release's, to be reported.
func parseAll(texts []string) (all []Expectation) {
	for _, text := range texts {
		var e Expectation
		if err := e.UnmarshalText([]byte(text)); err != nil {
			e = Expectation{text: text, unreadable: err}
		}
		all = append(all, e)
	}
	return all
}

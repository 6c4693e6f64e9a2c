package gate

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/totals"
)

// Tolerance is how much worse than its baseline a metric may get: latency.p99=25%+20ms.
type Tolerance struct {
	check.Subject
	share  float64 // of the baseline's value
	amount float64
	text   string
}

// UnmarshalText reads METRIC=SHARE, METRIC=AMOUNT or METRIC=SHARE+AMOUNT.
func (t *Tolerance) UnmarshalText(text []byte) error {
	written := strings.TrimSpace(string(text))
	at := strings.LastIndex(written, "=")
	if at < 1 {
		return fmt.Errorf("%q is not a tolerance: write a metric and how much worse it may get, as in latency.p99=25%%+20ms", written)
	}
	subject, err := check.ParseSubject(written[:at])
	if err != nil {
		return err
	}
	if subject.Metric() == "lost" {
		return errors.New("lost takes no tolerance: one more lost delivery is a regression")
	}
	*t = Tolerance{Subject: subject, text: written}
	for term := range strings.SplitSeq(written[at+1:], "+") {
		if err := t.add(strings.TrimSpace(term)); err != nil {
			return fmt.Errorf("%s: %w", written, err)
		}
	}
	return nil
}

func (t *Tolerance) add(term string) error {
	percent, isShare := strings.CutSuffix(term, "%")
	if !isShare {
		amount, err := t.ParseValue(term)
		t.amount += amount
		return err
	}
	// Not a units.Share, since a latency may be allowed to more than double.
	value, err := strconv.ParseFloat(strings.TrimSpace(percent), 64)
	if err != nil || !(value >= 0) || math.IsInf(value, 0) {
		return fmt.Errorf("%q is not a percentage", term)
	}
	t.share += value / 100
	return nil
}

func (t Tolerance) String() string { return t.text }

// read finds a subject's value in a run, if it had samples there.
func read(subject check.Subject, s summary.Summary) (float64, bool) {
	if _, found := s.Groups[subject.Group]; !found && subject.Group != "" {
		return 0, false
	}
	return subject.Read(new(metricsOf(s, subject.Group)))
}

func metricsOf(s summary.Summary, group string) totals.Metrics {
	if group == "" {
		return s.Metrics
	}
	return s.Groups[group]
}

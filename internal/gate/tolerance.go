package gate

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/totals"
	"github.com/hookforge/hookforge/internal/units"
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
	switch {
	case isShare:
		// Not a units.Share, since a latency may be allowed to more than double.
		value, err := strconv.ParseFloat(strings.TrimSpace(percent), 64)
		if err != nil || !(value >= 0) || math.IsInf(value, 0) {
			return fmt.Errorf("%q is not a percentage", term)
		}
		t.share += value / 100
	case t.IsTime():
		var d units.Duration
		if err := d.UnmarshalText([]byte(term)); err != nil {
			return err
		}
		t.amount += time.Duration(d).Seconds()
	case t.Metric() == "throughput":
		var rate units.Rate
		if err := rate.UnmarshalText([]byte(term)); err != nil {
			return err
		}
		t.amount += float64(rate)
	default:
		count, err := strconv.ParseUint(term, 10, 53)
		if err != nil {
			return fmt.Errorf("%q is neither a percentage nor a whole number", term)
		}
		t.amount += float64(count)
	}
	return nil
}

func (t Tolerance) String() string { return t.text }

// read finds a subject's value in a run, if it had samples there.
func read(subject check.Subject, s summary.Summary) (float64, bool) {
	m, ok := metricsOf(s, subject.Group)
	if !ok {
		return 0, false
	}
	return subject.Read(&m)
}

func metricsOf(s summary.Summary, group string) (totals.Metrics, bool) {
	if group == "" {
		return s.Metrics, true
	}
	m, ok := s.Groups[group]
	return m, ok
}

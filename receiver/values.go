package receiver

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/units"
)

// The types that rules and attempts are made of.
type (
	// Duration converts to and from time.Duration.
	Duration = units.Duration
	// Rate is in requests a second.
	Rate = units.Rate
	// Share is from 0 to 1.
	Share = units.Share
	// TimeRange includes From and leaves out To, which may be Forever.
	TimeRange = units.TimeRange
	// IntRange includes both its ends.
	IntRange = units.IntRange
	// Fault is a way to misbehave other than by a status.
	Fault = history.Fault
	// Flaw says what was wrong with a signature. Empty means nothing was.
	Flaw = history.Flaw
)

// Forever is the end of a TimeRange that has none.
const Forever = units.Forever

// The flaws of a signature.
const (
	Missing = history.Missing
	Wrong   = history.Wrong
)

// Limit is what one endpoint can bear. Exactly one field is set.
type Limit struct {
	Rate       Rate `yaml:"-"`
	Concurrent int  `yaml:"-"`
}

// UnmarshalText reads "100/s" as a rate, and "8" as concurrent requests.
func (l *Limit) UnmarshalText(text []byte) (err error) {
	*l = Limit{}
	if bytes.ContainsRune(text, '/') {
		return l.Rate.UnmarshalText(text)
	}
	if l.Concurrent, err = strconv.Atoi(string(text)); err != nil {
		return fmt.Errorf("%q is neither a rate, such as 100/s, nor a number of concurrent requests, such as 8", text)
	}
	return nil
}

// MarshalText is the reverse of UnmarshalText.
func (l Limit) MarshalText() ([]byte, error) {
	if l.Rate > 0 {
		return l.Rate.MarshalText()
	}
	return []byte(l.String()), nil
}

func (l Limit) String() string {
	if l.Rate > 0 {
		return l.Rate.String()
	}
	return strconv.Itoa(l.Concurrent)
}

// Delay is a log-normal wait with this median and 99th percentile. When the
// two are equal, it is fixed.
type Delay struct {
	P50 Duration `yaml:"p50" required:"true" help:"Half of the waits are shorter than this."`
	P99 Duration `yaml:"p99" required:"true" help:"One wait in a hundred is longer than this."`
}

// FixedDelay is always d long.
func FixedDelay(d time.Duration) *Delay { return &Delay{P50: Duration(d), P99: Duration(d)} }

// UnmarshalText reads a fixed delay, such as "50ms".
func (d *Delay) UnmarshalText(text []byte) error {
	err := d.P50.UnmarshalText(text)
	d.P99 = d.P50
	return err
}

// ShortForm is the text of a fixed delay, and empty for any other.
func (d Delay) ShortForm() string {
	if d.P50 != d.P99 {
		return ""
	}
	return d.P50.String()
}

// Validate refuses percentiles that no distribution has.
func (d Delay) Validate() error {
	switch {
	case d.P50 < 0 || d.P50 == 0 && d.P99 != 0:
		return errors.New("a delay needs a p50 above 0s")
	case d.P99 < d.P50:
		return errors.New("a delay needs a p99 that is at least its p50; write a fixed one as delay: 50ms")
	}
	return nil
}

// quantile is the wait that a share p of all waits are shorter than.
func (d Delay) quantile(p float64) time.Duration {
	if d.P50 == d.P99 {
		return time.Duration(d.P50)
	}
	const longest = 1 << 60
	deviations := math.Erfinv(2*p-1) / math.Erfinv(2*0.99-1) // 0 at the median, 1 at the p99
	return time.Duration(min(float64(d.P50)*math.Pow(float64(d.P99)/float64(d.P50), deviations), longest))
}

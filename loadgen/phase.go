package loadgen

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// The quantities that describe a load.
type (
	Duration = units.Duration
	Rate     = units.Rate // per second
	Size     = units.Size // in bytes
)

// The limits of one load.
const (
	MaxEvents   = 2_000_000_000
	MaxRate     = Rate(10_000_000)
	MaxDuration = 366 * 24 * time.Hour
)

// Phase is one stretch of a load: a rate (a ramp, with To), a pause, a burst or a replay.
type Phase struct {
	Rate   *Rate    `yaml:"rate,omitempty" help:"Events per unit of time, such as 200/s."`
	To     *Rate    `yaml:"to,omitempty" help:"The rate at the end of the phase, which makes it a ramp."`
	For    Duration `yaml:"for,omitempty" help:"How long the rate or ramp lasts."`
	Pause  Duration `yaml:"pause,omitempty" help:"Send nothing for this long."`
	Burst  int      `yaml:"burst,omitempty" help:"So many events, all due at once."`
	Replay string   `yaml:"replay,omitempty" help:"A CSV or JSON Lines log with a time, and optionally a group and a size, for each event."`
	Speed  *float64 `yaml:"speed,omitempty" help:"How many times faster than it happened to replay the log."`
}

// Validate checks all that can be checked without reading a log.
func (p Phase) Validate() error {
	switch kinds := p.kinds(); {
	case len(kinds) == 0:
		return errors.New("a phase needs a rate, a replay, or a pause or burst above zero")
	case len(kinds) > 1:
		return yamlfile.At(kinds[1], fmt.Errorf("%s cannot share a phase: start another with a dash", strings.Join(kinds, " and ")))
	case p.Rate == nil && p.To != nil:
		return yamlfile.At("to", errors.New("to needs a rate to ramp from"))
	case p.Rate == nil && p.For != 0:
		return yamlfile.At("for", fmt.Errorf("for goes with a rate, not with a %s", kinds[0]))
	case p.Replay == "" && p.Speed != nil:
		return yamlfile.At("speed", errors.New("speed goes with a replay"))
	case p.Speed != nil && (!(*p.Speed > 0) || math.IsInf(*p.Speed, 0)):
		return yamlfile.At("speed", errors.New("speed must be a number above 0"))
	case p.Burst < 0 || p.Burst > MaxEvents:
		return yamlfile.At("burst", fmt.Errorf("a burst has from 1 to %d events", MaxEvents))
	case p.Pause < 0 || time.Duration(p.Pause) > MaxDuration:
		return yamlfile.At("pause", errTooLong)
	case p.Rate != nil:
		return p.validateRate()
	}
	return nil
}

var (
	errTooLong    = errors.New("a load lasts from 0s to 366 days")
	errTooMany    = fmt.Errorf("a load has at most %d events", MaxEvents)
	errRateLimits = fmt.Errorf("a rate is from 0/s to %v", MaxRate)
)

func (p Phase) validateRate() error {
	allowed := func(r Rate) bool { return r >= 0 && r <= MaxRate }
	switch from, to := p.rates(); {
	case p.For <= 0:
		return yamlfile.At("rate", errors.New("a rate needs a length above zero, such as for: 10s"))
	case time.Duration(p.For) > MaxDuration:
		return yamlfile.At("for", errTooLong)
	case !allowed(from):
		return yamlfile.At("rate", errRateLimits)
	case !allowed(to):
		return yamlfile.At("to", errRateLimits)
	case p.area() > MaxEvents:
		return yamlfile.At("for", errTooMany)
	}
	return nil
}

func (p Phase) kinds() (keys []string) {
	for _, kind := range []struct {
		key string
		set bool
	}{{"rate", p.Rate != nil}, {"pause", p.Pause != 0}, {"burst", p.Burst != 0}, {"replay", p.Replay != ""}} {
		if kind.set {
			keys = append(keys, kind.key)
		}
	}
	return keys
}

func (p Phase) rates() (from, to Rate) {
	if p.To == nil {
		return *p.Rate, *p.Rate
	}
	return *p.Rate, *p.To
}

// area is the mean rate times the length: the number of events, before rounding.
func (p Phase) area() float64 {
	from, to := p.rates()
	area := float64(from+to) / 2 * time.Duration(p.For).Seconds()
	// 1000/h has no exact float, and must not make 3,001 events in three hours.
	if whole := math.Round(area); math.Abs(area-whole) <= whole*1e-11 {
		return whole
	}
	return area
}

// Arrivals is how a rate's or a ramp's events are spaced. Empty means Even.
type Arrivals string

const (
	Even    Arrivals = "even"
	Poisson Arrivals = "poisson" // at random, but just as many
)

// UnmarshalText ignores letter case.
func (a *Arrivals) UnmarshalText(text []byte) error {
	*a = Arrivals(strings.ToLower(strings.TrimSpace(string(text))))
	return a.Validate()
}

// Validate refuses an unknown name.
func (a Arrivals) Validate() error {
	if a != "" && a != Even && a != Poisson {
		return units.Unknown("arrivals", string(a), a.Choices())
	}
	return nil
}

// Choices lists the names, for editors.
func (Arrivals) Choices() []string { return []string{string(Even), string(Poisson)} }

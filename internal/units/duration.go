package units

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/invopop/jsonschema"
)

// Duration is a length of time, written with a unit: 250ms, 1.5 s, 1h30m, 1d.
type Duration time.Duration

const day = 24 * time.Hour

var timeUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond,
	"ms": time.Millisecond, "msec": time.Millisecond, "millisecond": time.Millisecond, "milliseconds": time.Millisecond,
	"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": day, "day": day, "days": day,
}

// UnmarshalText needs a unit even for zero, and refuses a negative duration.
func (d *Duration) UnmarshalText(text []byte) error {
	return unmarshal((*time.Duration)(d), text, parseDuration, "a duration", "250ms, 5s or 2m")
}

func parseDuration(text string) (time.Duration, error) {
	total, lastUnit := time.Duration(0), Forever
	for {
		number, rest, err := cutNumber(text)
		if err != nil {
			return 0, err
		}
		text = strings.TrimLeftFunc(rest, unicode.IsLetter)
		unit, err := timeUnit(rest[:len(rest)-len(text)])
		if err != nil {
			return 0, err
		}
		// Otherwise the list [1s 2s] would be one wait of 3s.
		if unit >= lastUnit {
			return 0, errors.New("its units must get smaller, as in 1h30m: in a list, put commas between durations")
		}
		lastUnit = unit
		amount, err := parseFloat(number)
		if err != nil {
			return 0, err
		}
		part := math.Round(amount * float64(unit))
		if part+float64(total) > float64(longest) {
			return 0, errors.New("it is longer than 100 years")
		}
		total += time.Duration(part)
		if text = strings.TrimSpace(text); text == "" {
			return total, nil
		}
	}
}

// longest leaves room to add two durations without overflow.
const longest = 36525 * day

func timeUnit(name string) (time.Duration, error) {
	if name == "" {
		return 0, errors.New("it needs a unit: ms, s, m, h or d")
	}
	unit, known := timeUnits[strings.ToLower(name)]
	if !known {
		return 0, fmt.Errorf("unknown unit %.20q: use ms, s, m, h or d", name)
	}
	return unit, nil
}

// String leaves out the zero parts that time.Duration prints: 4h, not 4h0m0s.
func (d Duration) String() string {
	text := time.Duration(d).String()
	text = strings.Replace(text, "m0s", "m", 1)
	return strings.Replace(text, "h0m", "h", 1)
}

// MarshalText writes what UnmarshalText reads.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// JSONSchema describes the written form.
func (Duration) JSONSchema() *jsonschema.Schema {
	return textSchema(durationPattern, "250ms", "5s", "2m")
}

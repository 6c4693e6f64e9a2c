package units

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/invopop/jsonschema"
)

// Rate is a number per second, written 200/s, 600/m or 1000/h.
type Rate float64

// UnmarshalText also takes a longer period, as in 100/5m.
func (r *Rate) UnmarshalText(text []byte) error {
	return unmarshal(r, text, parseRate, "a rate", "200/s, 600/m or 1000/h")
}

func parseRate(text string) (Rate, error) {
	amount, rest, err := cutAmount(text)
	if err != nil {
		return 0, err
	}
	per, found := strings.CutPrefix(rest, "/")
	if !found {
		return 0, errors.New("the number must be followed by /s, /m or /h")
	}
	if per = strings.TrimSpace(per); !leadingNumber.MatchString(per) {
		per = "1 " + per
	}
	period, err := parseDuration(per)
	if err != nil {
		return 0, err
	}
	if period == 0 {
		return 0, errors.New("its period is zero")
	}
	rate := amount / period.Seconds()
	if math.IsInf(rate, 0) {
		return 0, errors.New("it is too large")
	}
	return Rate(rate), nil
}

// String uses the shortest period that makes the number whole.
func (r Rate) String() string {
	for _, unit := range []string{"s", "m", "h"} {
		amount := formatFloat(float64(r) * float64(timeUnits[unit]/time.Second))
		if !strings.Contains(amount, ".") {
			return amount + "/" + unit
		}
		if _, decimals, _ := strings.Cut(amount, "."); len(decimals) <= 2 && r >= 1 {
			break
		}
	}
	return formatAmount(float64(r)) + "/s"
}

// MarshalText writes what UnmarshalText reads back exactly, which for 100/7m takes more digits than String has.
func (r Rate) MarshalText() ([]byte, error) {
	if again, _ := parseRate(r.String()); again != r {
		return []byte(strconv.FormatFloat(float64(r), 'f', -1, 64) + "/s"), nil
	}
	return []byte(r.String()), nil
}

// JSONSchema describes the written form.
func (Rate) JSONSchema() *jsonschema.Schema {
	return textSchema(numberPattern+`\s*/\s*(?:[A-Za-z]+|`+durationPattern+`)`, "200/s", "600/m", "1000/h")
}

package units

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/invopop/jsonschema"
)

// Forever is the end of a TimeRange that has none.
const Forever = time.Duration(math.MaxInt64)

// TimeRange is written 2s..7s, 2s.. or ..7s. It holds From but not To.
type TimeRange struct{ From, To time.Duration }

// Contains reports whether From <= t < To.
func (r TimeRange) Contains(t time.Duration) bool { return r.From <= t && t < r.To }

// UnmarshalText refuses a range that holds nothing.
func (r *TimeRange) UnmarshalText(text []byte) error {
	return unmarshal(r, text, parseTimeRange, "a time range", "2s..7s, 2s.. or ..7s")
}

func parseTimeRange(text string) (TimeRange, error) {
	from, to, err := parseRange(text, 0, Forever, parseDuration)
	if err == nil && to <= from {
		err = errors.New("it must end after it begins")
	}
	return TimeRange{from, to}, err
}

func (r TimeRange) String() string {
	if r.To == Forever {
		return Duration(r.From).String() + ".."
	}
	return Duration(r.From).String() + ".." + Duration(r.To).String()
}

// MarshalText writes what UnmarshalText reads.
func (r TimeRange) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// JSONSchema describes the written form.
func (TimeRange) JSONSchema() *jsonschema.Schema {
	return textSchema(`(?:`+durationPattern+`)?\.\.\s*(?:`+durationPattern+`)?`, "2s..7s", "2s..", "..7s")
}

// IntRange is written 2, 1..2, 3.. or ..3. It holds both ends. Without an
// end, To is math.MaxInt; without a beginning, From is 1.
type IntRange struct{ From, To int }

// Contains reports whether From <= n <= To.
func (r IntRange) Contains(n int) bool { return r.From <= n && n <= r.To }

// UnmarshalText refuses a range that holds nothing.
func (r *IntRange) UnmarshalText(text []byte) error {
	return unmarshal(r, text, parseIntRange, "a number or range", "2, 1..2 or 3..")
}

func parseIntRange(text string) (IntRange, error) {
	if !strings.Contains(text, "..") {
		text += ".." + text
	}
	from, to, err := parseRange(text, 1, math.MaxInt, parseCount)
	if err == nil && to < from {
		err = errors.New("it ends before it begins")
	}
	return IntRange{from, to}, err
}

func (r IntRange) String() string {
	switch r.To {
	case r.From:
		return strconv.Itoa(r.From)
	case math.MaxInt:
		return fmt.Sprintf("%d..", r.From)
	}
	return fmt.Sprintf("%d..%d", r.From, r.To)
}

// MarshalText writes what UnmarshalText reads.
func (r IntRange) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// JSONSchema describes the written form.
func (IntRange) JSONSchema() *jsonschema.Schema {
	return orInteger(textSchema(`\d+|\d*\s*\.\.\s*\d*`, "1..2", "3.."))
}

func parseCount(text string) (int, error) {
	count, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, errors.New("it takes whole numbers, with .. between two")
	}
	return int(count), nil
}

// parseRange takes the values that an end has when it is left out.
func parseRange[T any](text string, from, to T, parse func(string) (T, error)) (T, T, error) {
	first, last, found := strings.Cut(text, "..")
	first, last = strings.TrimSpace(first), strings.TrimSpace(last)
	var err error
	switch {
	case !found || strings.HasPrefix(last, "."): // 2s...5s could end at 5s or at .5s
		err = errors.New("its ends must be joined by two dots")
	case first == "" && last == "":
		err = errors.New("it needs a beginning or an end")
	}
	if err == nil && first != "" {
		from, err = parse(first)
	}
	if err == nil && last != "" {
		to, err = parse(last)
	}
	return from, to, err
}

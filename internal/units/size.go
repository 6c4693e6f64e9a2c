package units

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
)

// Size is a number of bytes, written 512, 1KB or 256KiB. KB and KiB are both 1,024.
type Size int64

var sizeUnits = map[string]Size{
	"": 1, "b": 1, "byte": 1, "bytes": 1,
	"k": 1 << 10, "kb": 1 << 10, "kib": 1 << 10,
	"m": 1 << 20, "mb": 1 << 20, "mib": 1 << 20,
	"g": 1 << 30, "gb": 1 << 30, "gib": 1 << 30,
}

// UnmarshalText rounds to whole bytes.
func (s *Size) UnmarshalText(text []byte) error {
	return unmarshal(s, text, parseSize, "a size", "512B, 1KB or 2MB")
}

func parseSize(text string) (Size, error) {
	amount, rest, err := cutAmount(text)
	if err != nil {
		return 0, err
	}
	unit, known := sizeUnits[strings.ToLower(rest)]
	bytes := amount * float64(unit)
	switch {
	case !known:
		return 0, fmt.Errorf("unknown unit %.20q: use B, KB, MB or GB", rest)
	case unit == 1 && amount != math.Trunc(amount):
		return 0, errors.New("bytes come in whole numbers")
	case bytes > 1<<50:
		return 0, errors.New("it is too large")
	}
	return Size(math.Round(bytes)), nil
}

// String uses the largest unit that makes the number whole.
func (s Size) String() string {
	for _, name := range []string{"GB", "MB", "KB"} {
		if unit := sizeUnits[strings.ToLower(name)]; s != 0 && s%unit == 0 {
			return strconv.FormatInt(int64(s/unit), 10) + name
		}
	}
	return strconv.FormatInt(int64(s), 10) + "B"
}

// MarshalText writes what UnmarshalText reads.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// JSONSchema describes the written form.
func (Size) JSONSchema() *jsonschema.Schema {
	return orInteger(textSchema(numberPattern+`\s*[A-Za-z]*`, "512B", "1KB", "256KB"))
}

// Package units reads the quantities that people type: durations, rates,
// shares, sizes and ranges. Letter case and spaces around a unit do not
// matter, and a form that could mean two things is refused.
package units

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
)

// The patterns below serve both the parsers and the editor schemas.
const (
	numberPattern = `\+?(?:\d+(?:_\d+)*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?`
	// Editors check a value's shape and leave the unit's spelling to the parser.
	durationPattern = `(?:` + numberPattern + `\s*[A-Za-zµμ]+\s*)+`
)

var (
	leadingNumber = regexp.MustCompile(`^` + numberPattern)
	separated     = regexp.MustCompile(`^\+?[\d.]*\d[,'’ ]\d`)
	// In much of the world, 1.000 is a thousand.
	dotOrThousands = regexp.MustCompile(`^\+?[1-9]\d{0,2}\.\d{3}$`)
)

// tidy makes every kind of space, such as a pasted no-break one, a plain one.
func tidy(text []byte) string { return strings.Join(strings.Fields(string(text)), " ") }

// cutNumber splits the number that text starts with from the rest.
func cutNumber(text string) (number, rest string, err error) {
	number = leadingNumber.FindString(text)
	switch {
	case strings.HasPrefix(text, "-"):
		return "", "", errors.New("it cannot be negative")
	case separated.MatchString(text):
		return "", "", errors.New("a comma or space in a number is ambiguous: write a thousand as 1000, and a half as 0.5")
	case number == "":
		return "", "", errors.New("it must start with a number")
	}
	return strings.ReplaceAll(number, "_", ""), strings.TrimSpace(text[len(number):]), nil
}

// cutAmount is cutNumber for quantities that run into the thousands.
func cutAmount(text string) (amount float64, rest string, err error) {
	number, rest, err := cutNumber(text)
	if err != nil {
		return 0, "", err
	}
	if amount, err = parseFloat(number); err != nil {
		return 0, "", err
	}
	if dotOrThousands.MatchString(number) {
		decimal := formatFloat(amount)
		if decimal == number {
			decimal += "0"
		}
		return 0, "", fmt.Errorf("%s is ambiguous: write %s or %s", number, strings.Replace(number, ".", "", 1), decimal)
	}
	return amount, rest, nil
}

func parseFloat(number string) (float64, error) {
	value, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return 0, errors.New("it is too large")
	}
	return value, nil
}

// formatFloat keeps 12 digits, which hides the residue of a change of unit.
func formatFloat(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 12, 64), 64)
	if math.IsInf(rounded, 0) {
		rounded = value
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// formatAmount writes a number that cutAmount takes.
func formatAmount(value float64) string {
	text := formatFloat(value)
	if dotOrThousands.MatchString(text) {
		text += "0"
	}
	return text
}

// unmarshal leaves into as it was if the text does not parse.
func unmarshal[T any](into *T, text []byte, parse func(string) (T, error), kind, example string) error {
	parsed, err := parse(tidy(text))
	if err != nil {
		return fmt.Errorf("%.60q is not %s (such as %s): %w", tidy(text), kind, example, err)
	}
	*into = parsed
	return nil
}

func textSchema(pattern string, examples ...any) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Pattern: `^\s*(?:` + pattern + `)\s*$`, Examples: examples}
}

func orInteger(text *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{text, {Type: "integer", Minimum: "0"}}}
}

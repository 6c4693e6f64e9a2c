package units

import (
	"errors"

	"github.com/invopop/jsonschema"
)

// Share is a part of a whole, from 0 to 1, written as a percentage: 5%.
type Share float64

// UnmarshalText needs the percent sign.
func (s *Share) UnmarshalText(text []byte) error {
	return unmarshal(s, text, parseShare, "a share", "5% or 0.1%")
}

func parseShare(text string) (Share, error) {
	number, rest, err := cutNumber(text)
	switch {
	case err != nil:
		return 0, err
	case rest == "":
		return 0, errors.New("without a % sign it could be a percentage, a fraction or a count")
	case rest != "%":
		return 0, errors.New("the number must be followed by %")
	}
	percent, err := parseFloat(number)
	if err != nil || percent > 100 {
		return 0, errors.New("it cannot be above 100%")
	}
	return Share(percent / 100), nil
}

func (s Share) String() string { return formatFloat(float64(s)*100) + "%" }

// MarshalText writes what UnmarshalText reads.
func (s Share) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// JSONSchema describes the written form.
func (Share) JSONSchema() *jsonschema.Schema { return textSchema(numberPattern+`\s*%`, "5%", "0.1%") }

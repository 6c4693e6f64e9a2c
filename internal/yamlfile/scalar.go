package yamlfile

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// wholeNumber also matches 5_000, and the 5000.0 of a program that has only floats.
var wholeNumber = regexp.MustCompile(`^([-+]?\d+(?:_\d+)*)(?:\.00?)?$`)

// fillScalar reads text by the type that is wanted, not by the type that YAML
// would guess, so a group named 404 or "no" keeps its name.
func fillScalar(text string, v reflect.Value) error {
	if v.Kind() == reflect.String {
		v.SetString(text)
		return nil
	}
	text = strings.TrimSpace(text)
	if whole := wholeNumber.FindStringSubmatch(text); whole != nil {
		text = strings.ReplaceAll(whole[1], "_", "")
	}
	switch {
	case v.Kind() == reflect.Bool:
		value, known := booleans[strings.ToLower(text)]
		if !known {
			return fmt.Errorf("%.60q is not true or false", text)
		}
		v.SetBool(value)
	case v.CanInt():
		value, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if err != nil {
			return notInteger(text, "a whole number", err)
		}
		v.SetInt(value)
	case v.CanUint():
		value, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, v.Type().Bits())
		if err != nil {
			return notInteger(text, "a whole number from 0 up", err)
		}
		v.SetUint(value)
	case v.CanFloat():
		value, err := strconv.ParseFloat(text, v.Type().Bits())
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return fmt.Errorf("%.60q is not a number, such as 10 or 0.5", text)
		}
		v.SetFloat(value)
	default:
		panic("yamlfile: cannot decode into " + v.Type().String())
	}
	return nil
}

func notInteger(text, wanted string, err error) error {
	if errors.Is(err, strconv.ErrRange) {
		return fmt.Errorf("%.60s is too large", text)
	}
	return fmt.Errorf("%.60q is not %s, written in digits alone", text, wanted)
}

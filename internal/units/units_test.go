package units_test

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/hookforge/hookforge/internal/units"
)

type unit interface {
	encoding.TextMarshaler
	JSONSchema() *jsonschema.Schema
}

func read(like unit, text string) (unit, error) {
	value := reflect.New(reflect.TypeOf(like))
	err := value.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
	return value.Elem().Interface().(unit), err
}

var valid = []struct {
	want      unit
	spellings []string // the first is the one that is printed
}{
	{units.Duration(0), []string{"0s", "0 ms"}},
	{units.Duration(1500 * time.Millisecond), []string{"1.5s", "1.5 s", "1500MS", "1s 500ms", "1.500 seconds", " 1.5\u00a0Sec "}},
	{units.Duration(10 * time.Second), []string{"10s"}},
	{units.Duration(250 * time.Microsecond), []string{"250µs", "250us", ".25ms"}},
	{units.Duration(2 * time.Minute), []string{"2m", "2 min", "120s"}},
	{units.Duration(90 * time.Minute), []string{"1h30m", "1.5h", "1 hour 30 minutes"}},
	{units.Duration(time.Hour + 5*time.Second), []string{"1h5s"}},
	{units.Duration(24 * time.Hour), []string{"24h", "1d", "1 Day"}},
	{units.Rate(0), []string{"0/s", "0/h"}},
	{units.Rate(20), []string{"20/s", "20 / s", "20/S", "1200/m", "72_000/hour", "100/5s", "2e1/sec"}},
	{units.Rate(0.5), []string{"30/m", "0.5/s", "0.500/s"}},
	{units.Rate(2.5), []string{"2.5/s"}},
	{units.Rate(1.0001), []string{"1.0001/s"}},
	{units.Rate(1.001), []string{"1.0010/s"}},
	{units.Rate(1000.0 / 3600), []string{"1000/h"}},
	{units.Share(0.05), []string{"5%", "5 %", "5.0%"}},
	{units.Share(0.07), []string{"7%"}},
	{units.Share(1), []string{"100%"}},
	{units.Size(512), []string{"512B", "512", "0.5kb", "512 bytes"}},
	{units.Size(2048), []string{"2KB", "2 kb", "2KiB", "2k", "2048"}},
	{units.Size(3 << 20), []string{"3MB", "3 MiB"}},
	{units.TimeRange{From: 2 * time.Second, To: 7 * time.Second}, []string{"2s..7s", "2 s .. 7000ms"}},
	{units.TimeRange{From: 2 * time.Second, To: units.Forever}, []string{"2s.."}},
	{units.TimeRange{To: 7 * time.Second}, []string{"0s..7s", "..7s"}},
	{units.IntRange{From: 2, To: 2}, []string{"2", "2..2"}},
	{units.IntRange{From: 1, To: 2}, []string{"1..2", "1 .. 2", "..2"}},
	{units.IntRange{From: 3, To: math.MaxInt}, []string{"3.."}},
}

func TestSpellings(t *testing.T) {
	for _, c := range valid {
		if text, _ := c.want.MarshalText(); string(text) != c.spellings[0] {
			t.Errorf("%#v prints as %s, want %s", c.want, text, c.spellings[0])
		}
		schema := c.want.JSONSchema()
		if schema.AnyOf != nil {
			schema = schema.AnyOf[0]
		}
		for _, text := range c.spellings {
			if got, err := read(c.want, text); err != nil || got != c.want {
				t.Errorf("%q = %#v, %v; want %#v", text, got, err, c.want)
			}
			// In an editor's regular expressions, \s includes the no-break space.
			if !regexp.MustCompile(schema.Pattern).MatchString(strings.ReplaceAll(text, "\u00a0", " ")) {
				t.Errorf("the schema of %T refuses %q", c.want, text)
			}
		}
	}
}

var refused = []struct {
	like        unit
	text, cause string
}{
	{units.Duration(0), "5", "needs a unit"},
	{units.Duration(0), "0", "needs a unit"},
	{units.Duration(0), "1m30", "needs a unit"},
	{units.Duration(0), "", "start with a number"},
	{units.Duration(0), "1s 2s", "commas between"},
	{units.Duration(0), "30s 2m", "commas between"},
	{units.Duration(0), "-1s", "negative"},
	{units.Duration(0), "1,5s", "ambiguous"},
	{units.Duration(0), "1 500ms", "ambiguous"},
	{units.Duration(0), "2 weeks", `unknown unit "weeks"`},
	{units.Duration(0), "1e30s", "100 years"},
	{units.Duration(0), "1e999s", "too large"},
	{units.Rate(0), "200", "followed by /s"},
	{units.Rate(0), "1,000/s", "ambiguous"},
	{units.Rate(0), "1.000/s", "write 1000 or 1"},
	{units.Rate(0), "1.125/s", "write 1125 or 1.1250"},
	{units.Rate(0), "5/", "needs a unit"},
	{units.Rate(0), "5/0s", "zero"},
	{units.Rate(0), "NaN/s", "start with a number"},
	{units.Rate(0), "1e308/ms", "too large"},
	{units.Share(0), "5", "% sign"},
	{units.Share(0), "0.05", "% sign"},
	{units.Share(0), "0,5%", "ambiguous"},
	{units.Share(0), "101%", "above 100%"},
	{units.Size(0), "1.024", "ambiguous"},
	{units.Size(0), "1.5", "whole"},
	{units.Size(0), "1TB", "unknown unit"},
	{units.Size(0), "1e20GB", "too large"},
	{units.TimeRange{}, "2s", "two dots"},
	{units.TimeRange{}, "2s-7s", "two dots"},
	{units.TimeRange{}, "0s...5s", "two dots"},
	{units.TimeRange{}, "2..7s", "needs a unit"},
	{units.TimeRange{}, "2s..2s", "end after"},
	{units.TimeRange{}, "..", "a beginning or an end"},
	{units.IntRange{}, "1-2", "whole numbers"},
	{units.IntRange{}, "1.2", "whole numbers"},
	{units.IntRange{}, "3..2", "ends before"},
}

func TestRefusalsNameTheCause(t *testing.T) {
	for _, c := range refused {
		if got, err := read(c.like, c.text); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%T %q = %v, %v; want an error with %q", c.like, c.text, got, err, c.cause)
		}
	}
}

func TestRangeEnds(t *testing.T) {
	times, counts := units.TimeRange{From: 2, To: 4}, units.IntRange{From: 2, To: 4}
	for n := range 6 {
		if got := times.Contains(time.Duration(n)); got != (n == 2 || n == 3) {
			t.Errorf("%v contains %d: %v", times, n, got)
		}
		if got := counts.Contains(n); got != (n == 2 || n == 3 || n == 4) {
			t.Errorf("%v contains %d: %v", counts, n, got)
		}
	}
}

func TestSuggest(t *testing.T) {
	keys := []string{"to", "for", "rate", "max_attempts", "endpoints", "status", "concurrency"}
	for word, want := range map[string]string{
		"rat": "rate", "raet": "rate", "Rate": "rate", "maxAttempts": "max_attempts", "max-atempts": "max_attempts",
		"endpoint": "endpoints", "stauts": "status", "conc": "concurrency", "xy": "", "duration": "", "": "",
	} {
		if got := units.Suggest(word, keys); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", word, got, want)
		}
	}
}

// Whatever is accepted prints as text that is accepted, and means the same.
func FuzzUnits(f *testing.F) {
	for _, c := range valid {
		f.Add(c.spellings[len(c.spellings)-1])
	}
	for _, c := range refused {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, like := range []unit{units.Duration(0), units.Rate(0), units.Share(0), units.Size(0), units.TimeRange{}, units.IntRange{}} {
			value, err := read(like, text)
			if err != nil {
				continue
			}
			again, err := read(like, fmt.Sprint(value))
			if err != nil || !same(value, again) {
				t.Errorf("%T %q prints as %q, which reads as %v, %v", like, text, value, again, err)
			}
		}
	})
}

func same(a, b unit) bool {
	if x, y := reflect.ValueOf(a), reflect.ValueOf(b); x.CanFloat() {
		return x.Float() >= 0 && math.Abs(x.Float()-y.Float()) <= 1e-11*x.Float()+1e-300
	}
	return a == b
}

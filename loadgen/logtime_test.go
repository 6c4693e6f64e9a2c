package loadgen

import (
	"testing"
	"time"
)

// morning is 2024-01-31T09:30:00Z.
const morning = 1706693400 * time.Second

var goodTimes = map[string]time.Duration{
	"2024-01-31T09:30:00Z":                morning,
	"2024-01-31t09:30:00.25z":             morning + 250*ms,
	"2024-01-31T10:30:00+01:00":           morning,
	"2024-01-31T04:30:00-0500":            morning,
	"2024-01-31 09:30:00":                 morning,
	"2024-01-31  9:30":                    morning,
	"2024-01-31 09:30:00,123":             morning + 123*ms,
	"2024-01-31 11:30:00.000001+02":       morning + time.Microsecond,
	"2024-01-31 09:30:00 UTC":             morning,
	"2024-01-31 10:30:00 +0100 CET":       morning,
	"2024/01/31 09:30:00":                 morning,
	"[31/Jan/2024:01:30:00 -0800]":        morning,
	"Wed, 31 Jan 2024 09:30:00 GMT":       morning,
	"Jan 31, 2024 @ 09:30:00.000":         morning,
	"31.01.2024 09:30:00":                 morning,
	"01.02.2024 09:30:00":                 morning + 24*time.Hour,
	"31/01/2024 09:30":                    morning,
	"1/31/2024 9:30:00\u202fPM":           morning + 12*time.Hour,
	"1706693400":                          morning,
	"1706693400.123456789":                morning + 123456789,
	"1706693400123":                       morning + 123*ms,
	"1706693400123.5":                     morning + 123500*time.Microsecond,
	"1706693400123456":                    morning + 123456*time.Microsecond,
	"1706693400123456789":                 morning + 123456789,
	"1.7066934005e+09":                    morning + 500*ms,
	"0":                                   0,
	"12.5":                                12500 * ms,
	"1.250":                               1250 * ms,
	"0,125":                               125 * ms,
	"1e-05":                               10 * time.Microsecond,
	"1m30s":                               90 * time.Second,
	"2024-01-31T09:30:00.123456789+00:00": morning + 123456789,
}

var badTimes = map[string]string{
	"01/02/2024 09:30:00":     "the day or the month first: write dates as 2024-01-31",
	"1-2-2024 09:30":          "the day or the month first",
	"31/01/24 09:30":          "or the year first",
	"01/02/2024":              "no time of day",
	"09:30:00":                "has no date",
	"2024-01-31 09:30:00 CST": "write an offset",
	"2024-02-30 09:30:00":     "not in a known form",
	"0001-01-01T00:00:00Z":    "not from 1970",
	"45322.3958":              "count of days",
	"1.70669E+12":             "was rounded",
	"20240131093000":          "no Unix time",
	"20240131":                "no Unix time",
	"1,250":                   "write 1.250 or 1250",
	"1,200.5":                 "separators",
	"-3":                      "negative",
	"NaN":                     "not in a known form",
	"99999999999999999999":    "not in a known form",
}

func TestTimes(t *testing.T) {
	var shared timeParser
	for text, want := range goodTimes {
		// The layout that one row leaves behind must not change how another is read.
		shared = timeParser{layout: shared.layout}
		for _, p := range []*timeParser{{}, &shared} {
			if got, err := p.parse(text, unstated); got != want || err != nil {
				t.Errorf("%s: got %d, %v; want %d", text, got, err, want)
			}
		}
	}
	for text, want := range badTimes {
		_, err := new(timeParser).parse(text, unstated)
		wantError(t, err, want)
	}
}

func TestAColumnsNameGivesItsUnit(t *testing.T) {
	for _, c := range []struct {
		column, text string
		want         time.Duration
	}{
		{"offset", "45322", 45322 * time.Second},
		{"Time (ms)", "1500", 1500 * ms},
		{"offset_us", "1706693400", morning / 1e6},
		{"timestamp_ms", "1706693400000", morning},
	} {
		if got, err := new(timeParser).parse(c.text, meaningOf(c.column).unit); got != c.want || err != nil {
			t.Errorf("%s %s: got %v, %v", c.column, c.text, got, err)
		}
	}
}

// A time that is read at all is not negative, and reads the same a second time.
func FuzzTime(f *testing.F) {
	for text := range goodTimes {
		f.Add(text)
	}
	for text := range badTimes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var p timeParser
		at, err := p.parse(text, unstated)
		if err != nil {
			return
		}
		if again, err := p.parse(text, unstated); at < 0 || p.kind == "" || again != at || err != nil {
			t.Fatalf("%q is %v, then %v, %v", text, at, again, err)
		}
	})
}

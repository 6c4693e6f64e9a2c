// Package format writes numbers and users' text for people: on a terminal and in Markdown.
package format

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hookforge/hookforge/internal/units"
)

// Count groups thousands: 12,345.
func Count(n int) string { return humanize.Comma(int64(n)) }

// Plural counts things: "1 delivery", "2,000 deliveries".
func Plural(n int, one, many string) string { return units.Plural(n, one, many) }

// Number keeps three significant digits, and every digit before the point.
func Number(x float64) string {
	if math.Abs(x) >= 100 {
		return Count(int(math.Round(x)))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Rate writes so many a second: 1,250/s.
func Rate(perSecond float64) string { return Number(perSecond) + "/s" }

// Percent never rounds a share to 0% or 100% unless it is that.
func Percent(part, whole int) string {
	switch share := 100 * float64(part) / float64(max(whole, 1)); {
	case part > 0 && share < 0.01:
		return "<0.01%"
	case part < whole && share > 99.9:
		return ">99.9%"
	default:
		return Number(share) + "%"
	}
}

// Duration keeps about three digits: 840µs, 12.5ms, 4.1s, 2m5s, 4h10m.
func Duration(d time.Duration) string {
	switch size := d.Abs(); {
	case size == 0:
		return "0s"
	case size < time.Millisecond:
		return Number(float64(d)/1e3) + "µs"
	case size < time.Second-time.Millisecond/2:
		return Number(float64(d)/1e6) + "ms"
	case size < 100*time.Second:
		return Number(d.Seconds()) + "s"
	case size < time.Hour:
		return d.Round(time.Second).String()
	default:
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	}
}

// Seconds is Duration for a time as summary.json gives it.
func Seconds[S ~float64](s S) string { return Duration(time.Duration(math.Round(float64(s) * 1e9))) }

// Moment writes a time since the load began, to the millisecond: 2.041s.
func Moment[S ~float64](s S) string { return fmt.Sprintf("%.3fs", float64(s)) }

// Bytes counts 1,024 to the KB, as scenario files do.
func Bytes(n int64) string { return units.Bytes(n) }

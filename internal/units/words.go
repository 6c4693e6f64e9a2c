package units

import (
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Plural counts things: "1 delivery", "2,000 deliveries".
func Plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return humanize.Comma(int64(n)) + " " + many
}

// Bytes rounds a size for a sentence, at 1,024 to the KB as in scenario files.
func Bytes(n int64) string { return strings.Replace(humanize.IBytes(uint64(max(n, 0))), "iB", "B", 1) }

// Brief rounds a time for a sentence.
func Brief(d time.Duration) time.Duration {
	if d.Abs() < 10*time.Millisecond {
		return d.Round(time.Microsecond)
	}
	return d.Round(time.Millisecond)
}

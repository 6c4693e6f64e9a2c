package receiver

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/units"
)

// String describes the request in one line that is safe for a terminal.
func (a Attempt) String() string {
	parts := []string{a.Arrived.Format("15:04:05.000"), excerpt(a.Method) + " " + excerpt(a.Path)}
	if a.ID != "" {
		parts = append(parts, "id "+excerpt(a.ID))
	}
	switch {
	case a.Followed:
		parts = append(parts, "followed a redirect")
	case a.Number > 0:
		parts = append(parts, fmt.Sprint("attempt ", a.Number))
	}
	switch {
	case a.Verified:
		parts = append(parts, "signature valid")
	case a.Flaw != "":
		parts = append(parts, fmt.Sprintf("signature %s (%s)", strings.ToUpper(string(a.Flaw)), a.Reason))
	default:
		parts = append(parts, "signature not checked")
	}
	return strings.Join(append(parts, strings.TrimSpace(fmt.Sprint(len(a.Body), " B ", excerpt(a.Body)))), "  ")
}

// excerpt is the start of a sender's text, with whatever is not printable escaped.
func excerpt(text string) string {
	const most = 80
	quoted := fmt.Sprintf("%.*q", most, text)
	shown := strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
	if len(fmt.Sprintf("%.*s", most, text)) < len(text) {
		shown += "..."
	}
	return shown
}

// String describes the answer, as in "503, Retry-After 2s, after 20ms".
func (a Answer) String() string {
	var parts []string
	if a.Status != 0 {
		parts = append(parts, strconv.Itoa(a.Status))
	}
	if a.Fault != "" {
		parts = append(parts, string(a.Fault))
	}
	if a.RetryAfter > 0 {
		parts = append(parts, fmt.Sprint("Retry-After ", units.Duration(a.RetryAfter)))
	}
	if a.Dated {
		parts = append(parts, "as a date")
	}
	if a.Delay > 0 {
		parts = append(parts, fmt.Sprint("after ", units.Duration(a.Delay.Round(time.Millisecond))))
	}
	return strings.Join(parts, ", ")
}

// Package policy holds the service's decisions: what an answer means, when to
// try again, what becomes of a job, and how much may be under way. It does no
// I/O and reads no clock or random source, so it also runs in virtual time.
package policy

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Outcome is what an attempt means for its delivery.
type Outcome uint8

const (
	Failure   Outcome = iota // worth another attempt
	Success                  // the endpoint took the event
	Rejection                // the endpoint refused it for good
)

func (o Outcome) String() string { return [...]string{"failure", "success", "rejection"}[o] }

// Classify reads an HTTP status. Zero stands for no answer.
func Classify(status int) Outcome {
	switch {
	case status >= 200 && status < 300:
		return Success
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		return Failure
	case status >= 400 && status < 500:
		return Rejection
	default:
		return Failure
	}
}

// Disables reports whether a status switches the whole endpoint off.
func Disables(status int) bool { return status == http.StatusGone }

// MaxRetryAfter is the longest wait that an endpoint can ask for.
const MaxRetryAfter = 24 * time.Hour

// ParseRetryAfter reads a Retry-After header, in seconds or as a date.
// One that is absent, malformed or past asks for no wait.
func ParseRetryAfter(header string, now time.Time) time.Duration {
	header = strings.TrimSpace(header)
	if header == "" {
		return 0
	}
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, MaxRetryAfter)
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), MaxRetryAfter)
	}
	return 0
}

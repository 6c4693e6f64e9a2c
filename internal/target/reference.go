package target

import (
	"strconv"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/service/policy"
)

// reference derives, in one place, how the reference service is started, what it
// is held to, and its queue's redrive count. The store travels by environment.
func reference(s Settings) (flags []string, promises history.Promises, maxReceives int) {
	timeout, lease, backoff := time.Duration(s.Timeout), time.Duration(s.Lease), durations(s.Backoff)
	waits := make([]string, len(backoff))
	for i, wait := range backoff {
		waits[i] = wait.String()
	}
	flags = []string{
		"--timeout=" + timeout.String(),
		"--max-attempts=" + strconv.Itoa(s.MaxAttempts),
		"--backoff=" + strings.Join(waits, ","),
		"--lease=" + lease.String(),
		"--allow-network=" + strings.Join(append([]string{"127.0.0.0/8", "::1/128"}, s.AllowNetwork...), ","), // the receiver is on loopback
	}
	optional := func(given bool, flag string) {
		if given {
			flags = append(flags, flag)
		}
	}
	optional(s.Concurrency > 0, "--concurrency="+strconv.Itoa(s.Concurrency))
	optional(s.EndpointConcurrency > 0, "--endpoint-concurrency="+strconv.Itoa(s.EndpointConcurrency))
	optional(s.RateLimit > 0, "--rate-limit="+s.RateLimit.String())
	optional(s.Retention > 0, "--retention="+time.Duration(s.Retention).String())

	// The statuses are spelled out, not asked of the policy: a promise must not share a bug with the code that it binds.
	return flags, history.Promises{
		MaxAttempts:   s.MaxAttempts,
		Permanent:     expandStatuses([]StatusSet{"4xx", "!408", "!429"}),
		Backoff:       backoff,
		RetryAfter:    true,
		NoRedirects:   true,
		GoneDisables:  true,
		Jitter:        true,
		VerifiesTLS:   true,
		ChangesWithin: defaultChangesWithin,
		Timeout:       timeout,
		RetryWithin:   policy.LongestSilence(timeout, lease, backoff),
		RateLimit:     float64(s.RateLimit) * float64(s.Replicas), // each replica has its own
	}, s.MaxAttempts
}

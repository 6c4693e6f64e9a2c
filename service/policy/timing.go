package policy

import (
	"slices"
	"time"
)

const (
	DefaultTimeout     = 10 * time.Second
	DefaultLease       = 10 * time.Second
	DefaultMaxAttempts = 10
)

// DefaultBackoff spreads DefaultMaxAttempts over about a day.
func DefaultBackoff() []time.Duration {
	return []time.Duration{
		5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, 30 * time.Minute,
		time.Hour, 4 * time.Hour, 8 * time.Hour, 10 * time.Hour,
	}
}

// Wait is the pause after a delivery's nth failed attempt. The schedule's last entry repeats.
//
// Jitter, from 0 up to 1, adds at most a tenth and half a second: a tenth alone would
// bring deliveries that failed together back together, after a short wait. The tenth is
// of no more than the schedule's longest wait, so that LongestSilence covers it.
func Wait(backoff []time.Duration, n int, retryAfter time.Duration, jitter float64) time.Duration {
	var scheduled, longest time.Duration
	if len(backoff) > 0 {
		scheduled, longest = backoff[min(max(n, 1), len(backoff))-1], slices.Max(backoff)
	}
	wait := max(scheduled, retryAfter)
	return wait + time.Duration(jitter*float64(min(wait, longest)/10+time.Second/2))
}

// WholeSeconds rounds up to the queue's resolution.
func WholeSeconds(d time.Duration) time.Duration {
	return (max(d, 0) + time.Second - 1).Truncate(time.Second)
}

// Pulse is the period of the service's chores: renewing leases, sweeping, and
// looking at the outbox. It is also the longest pause after a failed call.
func Pulse(lease time.Duration) time.Duration { return min(lease/3, 20*time.Second) }

// PollWait is how long a receive waits for a message, and so how long it can hold up a stop.
func PollWait(lease time.Duration) time.Duration {
	return min(WholeSeconds(Pulse(lease)), 5*time.Second)
}

// SlowCall is how long the queue may take before acknowledgements go first.
// A lease is renewed by half time, so a call twice as slow still comes in time.
func SlowCall(lease time.Duration) time.Duration { return lease / 4 }

// Grace is how long a job may be late before it counts as lost: a worker that
// died may hide it for one lease, and the queue rounds to seconds.
func Grace(lease time.Duration) time.Duration { return WholeSeconds(lease) + time.Second }

// LongestSilence bounds how long a running service leaves an endpoint with
// neither an attempt nor a dead letter while it owes a delivery, counted from
// the last attempt or the end of a fault. Retry-After and rate limits add to it.
//
// The worst case is a job that the queue loses. It falls due after a timeout
// and the longest wait, or when a dead worker's lease ends. Then the grace
// passes, a poll begins and ends, and the next sweep finds it.
func LongestSilence(timeout, lease time.Duration, backoff []time.Duration) time.Duration {
	const busyMachine = 3 * time.Second
	var longest time.Duration
	for n := range backoff {
		longest = max(longest, Wait(backoff, n+1, 0, 1))
	}
	poll, sweep := WholeSeconds(Pulse(lease)), Pulse(lease)
	return max(timeout+longest, lease) + Grace(lease) + poll + sweep + busyMachine
}

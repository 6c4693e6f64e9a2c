package evidence

import (
	"slices"
	"sort"
	"time"
)

// At-least-once delivery permits a repeat when a fault strikes between sending and storing.
// So each fault that a delivery met allows it one attempt too many, too early or too few.

// Faults is how many the delivery met between its publish and until.
func (r *Reading) Faults(until time.Duration) int {
	return r.faults(Span{r.publish.Sent, until})
}

// Allowance is by how much the faults that had begun by until can have put the count of attempts
// out. One that recurs counts for each attempt that it met, since a delete can fail every time.
func (r *Reading) Allowance(until time.Duration) int {
	allowed := r.Faults(until)
	if n := sort.Search(len(r.Attempts), func(i int) bool { return r.Attempts[i].Arrived >= until }); allowed > 0 && n > 0 {
		allowed += max(r.Attempts[n-1].unstoreds-1, 0)
	}
	return allowed
}

// Spend pays for one attempt that should not have followed before, with a fault that had begun by until, and reports whether it could.
func (r *Reading) Spend(spent *int, before *Attempt, until time.Duration) bool {
	switch {
	case before.Unstored:
		*spent = max(*spent, 1)
	case *spent < r.Faults(until):
		*spent++
	default:
		return false
	}
	return true
}

// Excuse names the nth of those faults, counted from 1 and from the latest chaos step.
func (r *Reading) Excuse(nth int, until time.Duration) string {
	span, name := Span{r.publish.Sent, until}, "a fault that followed"
	for i := len(r.run.Steps) - 1; i >= 0 && nth > 0; i-- {
		if s := r.run.Steps[i]; s.excuses() && s.reach().Overlaps(span) {
			name, nth = s.Label(), nth-1
		}
	}
	for cause := r.admits; cause > Chaos && nth > 0; cause-- {
		if n := r.run.faults(cause, span); n > 0 {
			name, nth = cause.String(), nth-n
		}
	}
	return name
}

// Expired is how often a slow queue or sender can have let the job's lease run out by until, with no attempt. The shortest lease is a second.
func (r *Reading) Expired(until time.Duration) (leases int) {
	span := Span{r.publish.Sent, until}
	for _, who := range [...]Cause{SlowQueue, SlowSender} {
		if r.slow(who, span) {
			leases += 1 + int(r.run.slow[who].long.within(span)/time.Second)
		}
	}
	return leases
}

const countless = 1 << 20

// Unseen is the most attempts that a shut port can have hidden by until: the delivery's dead letter, or else now.
func (r *Reading) Unseen(until time.Duration) (attempts int) {
	for _, shut := range r.run.shut[r.group] {
		// The receiver opens the port a little late if it is busy, and later still if it is stalled.
		opens := min(shut.To, until)
		span := Span{max(shut.From, r.publish.Sent), min(opens+r.run.Grace()+r.starved(opens, opens+r.run.Grace()), until)}
		switch {
		case shut.From > until && until < r.run.Now && len(r.Attempts) == 0 && r.Faults(until) > 0:
			attempts = max(attempts, 1) // a fault can let a dead letter overtake an attempt that is on its way
		case span.From > span.To:
		case r.run.indexed().recurring.overlapping(span) > 0:
			return countless // it can bring any number of retries forward
		default:
			attempts += attemptsWithin(span.length(), r.run.Header.Promises.Backoff) + r.run.hurries.overlapping(span)
		}
	}
	return attempts
}

// attemptsWithin is the most attempts that a promised schedule lets into a stretch of time.
func attemptsWithin(length time.Duration, waits []time.Duration) int {
	if len(waits) == 0 || waits[len(waits)-1] <= 0 {
		return countless
	}
	// Each wait is used once, except the last, which repeats.
	attempts, repeated := 1, waits[len(waits)-1]
	for _, wait := range slices.Sorted(slices.Values(waits)) {
		if wait >= repeated || wait > length {
			break
		}
		attempts, length = attempts+1, length-max(wait, 0)
	}
	return attempts + int(min(length/repeated, countless))
}

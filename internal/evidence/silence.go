package evidence

import (
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// SawLife takes note of a sign of life. The sender's silence runs from the latest, at whichever
// endpoint: one that is busy elsewhere, or waits as it was asked to, may yet come back to the rest.
func (r *Run) SawLife(at time.Duration) { r.active = max(r.active, at) }

// HadTime tells whether the sender had as long as it may take between since and now: retry_within, once
// its retries were due. It is never sure of what nobody promised.
func (r *Run) HadTime(since, now time.Duration) Certainty {
	switch {
	case r.calm(r.allDue(r.afterChaos(since), now), now) < max(r.Header.Promises.RetryWithin, 1):
		return No
	case r.Header.Promises.Assumed:
		return Maybe
	}
	return Yes
}

func (r *Run) afterChaos(at time.Duration) time.Duration {
	x := r.indexed()
	return max(at+x.lingers, x.over)
}

// calm is the time between two others in which nothing was slow.
func (r *Run) calm(since, now time.Duration) time.Duration {
	return now - since - r.anySlow.within(Span{since, now})
}

// ShortWait stands in for a retry_within of minutes or hours, where the profile offers a quicker way to tell.
const ShortWait = 10 * time.Second

// CaughtUp tells whether the sender's records had the time to, between since and a reading of them.
// A record that tells a waiting retry from an end does not show an end by lagging, so that is believed sooner.
func (r *Run) CaughtUp(since time.Duration, read *history.Status) Certainty {
	ended := read.Claim == history.ClaimsDelivered || read.Claim == history.ClaimsDead
	if r.Header.Sees.StatusWaiting && ended && r.calm(r.afterChaos(since), read.At) >= ShortWait {
		return Yes
	}
	return r.HadTime(since, read.At)
}

// Idle is how long the sender has shown no sign of life.
func (r *Run) Idle(now time.Duration) time.Duration { return r.calm(r.afterChaos(r.active), now) }

// Undisturbed is the length of a span, without chaos and slow time.
func (r *Run) Undisturbed(span Span) time.Duration {
	if span.To <= span.From {
		return 0
	}
	return r.calm(span.From, span.To) - r.indexed().inForce.within(span)
}

// Outlasted reports whether retry_within has passed undisturbed between since and now.
func (r *Run) Outlasted(since, now time.Duration) bool {
	return r.Undisturbed(Span{since, now}) >= r.Header.Promises.RetryWithin
}

// Silent tells whether nothing more will come to a group's endpoints. While their port is shut, nothing could be seen to.
func (r *Run) Silent(group int, now time.Duration) Certainty {
	return r.HadTime(max(r.active, r.Reopened(group, now)), now)
}

// Reopened is when the last of the windows that have shut a group's port ends.
func (r *Run) Reopened(group int, now time.Duration) (at time.Duration) {
	for _, shut := range r.shut[group] {
		if shut.From <= now {
			at = max(at, min(shut.To, history.LongestTime))
		}
	}
	return at
}

// AllSilent is Silent for every group.
func (r *Run) AllSilent(now time.Duration) Certainty {
	silent := Yes
	for group := range r.shut {
		silent = min(silent, r.Silent(group, now))
	}
	return silent
}

package evidence

import "time"

// SawLife takes note of a sign of life. The sender's silence runs from the latest, at whichever
// endpoint: one that is busy elsewhere, or waits as it was asked to, may yet come back to the rest.
func (r *Run) SawLife(at time.Duration) { r.active = max(r.active, at) }

// HadTime tells whether the sender had as long as it may take between since and now: retry_within, after
// the last chaos step, and without the time in which anything was slow. It is never sure of what nobody promised.
func (r *Run) HadTime(since, now time.Duration) Certainty {
	x := r.indexed()
	if n := len(x.byEnd); n > 0 {
		since = max(since, x.byEnd[n-1].To)
	}
	switch {
	case since >= now || now-since-r.anySlow.within(Span{since, now}) < r.Header.Promises.RetryWithin:
		return No
	case r.Header.Promises.Assumed:
		return Maybe
	}
	return Yes
}

// Outlasted reports whether retry_within has passed between since and now, apart from chaos and slow time.
func (r *Run) Outlasted(since, now time.Duration) bool {
	span := Span{since, now}
	return span.length()-r.anySlow.within(span)-r.indexed().inForce.within(span) >= r.Header.Promises.RetryWithin
}

// Silent tells whether nothing more will come to a group's endpoints. While their port is shut, nothing could be seen to.
func (r *Run) Silent(group int, now time.Duration) Certainty {
	since := r.active
	for _, shut := range r.shut[group] {
		if shut.From <= now {
			since = max(since, shut.To)
		}
	}
	return r.HadTime(since, now)
}

// AllSilent is Silent for every group.
func (r *Run) AllSilent(now time.Duration) Certainty {
	silent := Yes
	for group := range r.shut {
		silent = min(silent, r.Silent(group, now))
	}
	return silent
}

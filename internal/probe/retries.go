package probe

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/units"
)

const (
	// early is how much before its time the checks let a retry come.
	early = 25 * time.Millisecond
	// atOnce is too short for a wait that anyone chose.
	atOnce = 50 * time.Millisecond
	// endless attempts are more than senders with a limit make at such a pace.
	endless = 20
	hurried = "its retries are hurried, so their times are not its own"
)

// waits are those before one retry, over many deliveries, in rising order.
type waits []time.Duration

func (w waits) least() time.Duration  { return w[0] }
func (w waits) median() time.Duration { return w[len(w)/2] }

// spread is that of the middle half, which a few stalls do not move.
func (w waits) spread() time.Duration { return w[len(w)*3/4] - w[len(w)/4] }

// retries is what the sender did about endpoints that always fail.
type retries struct {
	attempts int           // the most for one delivery
	waits    []waits       // for each retry that most deliveries reached
	longest  time.Duration // of all waits
	silence  time.Duration // the shortest at the end
	closed   bool          // the sender says that it gave up on them all
	stopped  bool          // no further attempt is to be expected
}

func newRetries(s *seen) (r retries) {
	list := s.attempted(failing)
	r.closed, r.silence = len(list) > 0, watchFor
	waiting := false
	for _, d := range list {
		r.attempts, r.silence = max(r.attempts, len(d.Attempts)), min(r.silence, d.silence)
		r.closed, waiting = r.closed && d.closed(), waiting || d.claims(history.ClaimsWaiting)
	}
	for retry := 1; retry < r.attempts; retry++ {
		var w waits
		for _, d := range list {
			if retry < len(d.Attempts) {
				w, r.longest = append(w, d.wait(retry)), max(r.longest, d.wait(retry))
			}
		}
		slices.Sort(w)
		if len(w) > len(list)/2 {
			r.waits = append(r.waits, w)
		}
	}
	// Waits seldom grow more than fourfold, except at the start: 5s and then 5m is a common schedule.
	longSilent := r.silence > 4*max(r.longest, time.Second) && (r.attempts > 2 || s.own.Sees.Hurry)
	r.stopped = r.closed || len(list) > 0 && longSilent && !waiting
	return r
}

func (f *findings) maxAttempts(s *seen, r retries) finding {
	const key = "max_attempts"
	own, given := s.own.Promises, settings().MaxAttempts
	found := finding{key: key, value: strconv.Itoa(r.attempts), note: fmt.Sprintf("%d attempts, then none for %v", r.attempts, about(r.silence)), differs: own.MaxAttempts != r.attempts}
	switch {
	case r.attempts == 0:
		return unknown(key, "no attempt at a failing endpoint was seen")
	case r.stopped && r.attempts == 1:
		f.warn("a 500 is never retried")
		found.value = ""
	case r.stopped && r.attempts == given && (s.passes[key] || s.passes["backoff_seconds"] || s.own.UsesQueues):
		found.value = "$max_attempts" // the list of waits and the queue's redrive policy follow it too
	case r.stopped && s.passes[key]:
		f.warn("it made %d attempts where $max_attempts was %d; that counts the first attempt too", r.attempts, given)
		found.value = ""
	case r.stopped:
	case r.attempts >= endless:
		found.value, found.note = "unlimited", fmt.Sprintf("a guess: it was still trying after %d attempts", r.attempts)
		found.differs = !own.Unlimited && own.MaxAttempts < r.attempts
	default:
		advice := "add hurry to the profile to count them, or status.waiting and promises.backoff to tell waiting from lost"
		if s.own.Sees.StatusWaiting || s.own.Sees.Hurry {
			advice = "only a hurry that makes every waiting retry due lets them be counted"
		}
		f.warn("a 500 got %s in %v, so its retries take minutes, or it gives up too soon: %s", units.Plural(r.attempts, "attempt", "attempts"), watchFor, advice)
		found = unknown(key, fmt.Sprintf("at least %d", r.attempts))
		found.differs = !own.Unlimited && own.MaxAttempts < r.attempts
	}
	return found
}

func (f *findings) backoff(s *seen, r retries) finding {
	const key = "backoff"
	switch {
	case s.own.Sees.Hurry:
		return unknown(key, hurried)
	case len(r.waits) == 0:
		return unknown(key, "no retry was seen")
	}
	given, found, follows := history.Promises{Backoff: settings().Waits()}, finding{key: key}, true
	var least, floors []string
	for i, w := range r.waits {
		asked := given.LeastBackoff(i+1, i+1)
		follows = follows && w.least()+early >= asked && w.least() < asked*3/2+time.Second
		found.differs = found.differs || w.least()+early < s.own.Promises.LeastBackoff(i+1, i+1)
		// Jitter can go below the least that was seen. And a sender that polls rounds each wait up by as much as
		// a tick, which only the first waits show: later attempts all begin on a tick.
		floor := (w.least() - max(w.spread(), 2*r.waits[0].spread())) * 4 / 5
		least = append(least, about(w.least()).String())
		floors = append(floors, units.Duration(max(floor, 0).Truncate(100*time.Millisecond)).String())
	}
	found.note = "the least waits were " + strings.Join(least[:min(len(least), 8)], ", ")
	immediate := slices.ContainsFunc(r.waits, func(w waits) bool { return w.median() < atOnce })
	if immediate {
		f.warn("a failed attempt is retried at once, which gives an endpoint no time to recover")
	}
	for len(floors) > 1 && floors[len(floors)-1] == floors[len(floors)-2] { // the last one repeats
		floors = floors[:len(floors)-1]
	}
	switch passed := s.passes["backoff_seconds"]; {
	case passed && (follows || immediate):
		found.value = "$backoff_seconds"
	case passed:
		f.warn("it does not keep to $backoff_seconds, which was %v: %s", given.Backoff, found.note)
	case !immediate && !slices.Equal(floors, []string{"0s"}):
		found.value = "[" + strings.Join(floors, ", ") + "]"
	}
	return found
}

// jitter must show in later waits too: a sender that polls spreads the first, and still comes back all at once.
func jitter(s *seen, r retries) finding {
	switch {
	case s.own.Sees.Hurry:
		return unknown("jitter", hurried)
	case len(r.waits) < 2:
		return unknown("jitter", "it takes two retries")
	}
	var noise waits // a busy machine spreads first attempts as it does retries
	for _, d := range s.attempted(failing) {
		noise = append(noise, d.Attempts[0].Arrived-d.Event.Scheduled)
	}
	slices.Sort(noise)
	first := r.waits[:min(len(r.waits), 3)]
	switch {
	case slices.ContainsFunc(first, func(w waits) bool { return w.spread() < max(w.median()/30, early) }): // the check asks for a fiftieth
		return finding{key: "jitter", note: "no: deliveries that failed together came back together", differs: s.own.Promises.Jitter}
	case slices.ContainsFunc(first, func(w waits) bool { return w.spread() < 2*noise.spread() }):
		return unknown("jitter", "the waits vary, but so do first attempts")
	}
	return finding{"jitter", "true", "the waits vary", !s.own.Promises.Jitter}
}

func (f *findings) retryAfter(s *seen, r retries) finding {
	const key = "retry_after"
	switch {
	case s.own.Sees.Hurry:
		return unknown(key, hurried)
	case len(r.waits) == 0:
		return unknown(key, "no retry was seen")
	case slices.Max(r.waits[0]) > askToWait*2/3:
		return unknown(key, fmt.Sprintf("its own first wait is not well under the %v that were asked for", askToWait))
	}
	honours := map[string]bool{}
	for _, group := range []string{waits429, waits503, waitDate} {
		list := s.attempted(group)
		if !slices.ContainsFunc(list, func(d delivery) bool { return len(d.Attempts) > 1 }) {
			return unknown(key, "not every answer that had it was retried")
		}
		// A date has whole seconds.
		honours[group] = !slices.ContainsFunc(list, func(d delivery) bool { return len(d.Attempts) > 1 && d.wait(1) < askToWait-time.Second })
	}
	if honours[waits429] && !honours[waitDate] {
		f.warn("Retry-After is honoured in seconds, but not as a date")
	}
	found := finding{key: key, note: fmt.Sprintf("no: it came back before the %v that a 429 or a 503 asked for", askToWait), differs: s.own.Promises.RetryAfter}
	if honours[waits429] && honours[waits503] {
		found = finding{key, "true", fmt.Sprintf("it waited the %v that were asked for", askToWait), !s.own.Promises.RetryAfter}
	}
	return found
}

func (f *findings) timeout(s *seen) finding {
	const key = "timeout"
	list, given := s.attempted(hanging), time.Duration(settings().Timeout)
	if len(list) == 0 {
		return unknown(key, "no attempt at a hanging endpoint was seen")
	}
	var held waits
	for _, d := range list {
		if a := d.Attempts[0]; a.HungUp {
			held = append(held, a.Ended-a.Arrived)
		}
	}
	slices.Sort(held)
	if len(held) == 0 {
		a := list[0].Attempts[0]
		found := finding{key: key, note: fmt.Sprintf("a request was still open after %v", about(a.Ended-a.Arrived)), differs: s.own.Promises.Timeout < a.Ended-a.Arrived}
		f.warn("it has no timeout, or does not hang up: %s", found.note)
		if s.passes["timeout_seconds"] {
			found.value = "$timeout_seconds"
		}
		return found
	}
	took := held.median()
	near := func(d time.Duration) bool { return (took - d).Abs() <= d/5 }
	found := finding{key: key, note: fmt.Sprintf("it hung up after %v", about(took)), differs: !near(s.own.Promises.Timeout)}
	switch {
	case s.passes["timeout_seconds"] && near(given):
		found.value = "$timeout_seconds"
	case s.passes["timeout_seconds"]:
		f.warn("%s, where $timeout_seconds was %v", found.note, given)
	case near(took.Round(time.Second)):
		found.value = units.Duration(took.Round(time.Second)).String()
	default:
		found.value = about(max(took, 100*time.Millisecond)).String()
	}
	return found
}

func (f *findings) retryWithin(s *seen, r retries) finding {
	const key = "retry_within"
	var recovery time.Duration
	cut, lost := false, 0
	for _, d := range s.groups[killed] {
		cut = cut || len(d.Attempts) > 0 && d.Attempts[0].HungUp
		if d.Taken != nil {
			recovery = max(recovery, d.Taken.Arrived-d.Event.Sent)
		} else if d.Event.Outcome == history.Accepted && !d.claims(history.ClaimsWaiting) {
			lost++
		}
	}
	note := fmt.Sprintf("the longest wait was %v, and ", about(r.longest))
	switch {
	case lost > 0:
		f.warn("after a kill, %s not delivered within %v: if it only takes longer, raise retry_within", units.Plural(lost, "accepted event was", "accepted events were"), recoverWithin)
		note += "it did not recover from a kill"
	case cut:
		note += fmt.Sprintf("recovery from a kill took %v", about(recovery))
	default:
		note += "recovery from a kill was not seen: raise this if that takes longer"
	}
	longest := max(r.longest, recovery)
	differs := s.own.Promises.RetryWithin <= longest
	if !r.stopped && r.attempts < endless {
		return finding{key: key, note: "could not tell: longer waits may follow. Without it, no loss can be proved", differs: differs}
	}
	if !s.own.Sees.Hurry {
		longest = slices.Max(append([]time.Duration{longest}, s.own.Promises.Backoff...)) // or the profile would not be valid
	}
	within := (2*longest + 4*time.Second).Truncate(time.Second)
	if usual := time.Duration(scenario.New("", "").Drain); within >= usual {
		note += fmt.Sprintf(". To prove a loss, run with --set drain=%v", units.Duration(within+usual))
	}
	return finding{key, units.Duration(within).String(), note, differs}
}

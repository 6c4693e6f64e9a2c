package evidence

import (
	"net/http"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// hangUpLag is how much later than it happened the receiver may notice that the sender hung up.
const hangUpLag = 250 * time.Millisecond

// Reading is one delivery as its sender may have seen it, if some causes are admitted.
type Reading struct {
	Attempts []Attempt // by arrival

	run     *Run
	admits  Cause
	group   int
	publish *history.Publish
}

// Attempt is a recorded attempt, from the sender's side.
type Attempt struct {
	*history.Attempt
	// Began is the earliest that its request can have reached the receiver's socket.
	Began time.Duration
	// Over runs from the earliest that the sender can have seen it end, until it has surely stored what came of it.
	Over Span
	// Heard tells whether the sender got the status, unless a fault struck just then.
	Heard Certainty
	// Unstored is set if a fault that recurs can have kept the sender from storing what came of it.
	Unstored bool

	unstoreds int // among this attempt and the earlier ones
}

// Read fills a reading, whose memory it reuses.
func (r *Run) Read(into *Reading, admits Cause, group int, publish *history.Publish, attempts []*history.Attempt) {
	*into = Reading{into.Attempts[:0], r, admits, group, publish}
	unstoreds := 0
	for _, recorded := range attempts {
		a := into.Of(recorded)
		if a.Unstored {
			unstoreds++
		}
		a.unstoreds = unstoreds
		into.Attempts = append(into.Attempts, a)
	}
}

// Of reads one request.
func (r *Reading) Of(recorded *history.Attempt) Attempt {
	patience, grace := r.run.Patience(), r.run.Grace()
	a := Attempt{Attempt: recorded, Began: recorded.Arrived - r.starved(recorded.Arrived-2*patience, recorded.Arrived)}
	a.Over = Span{a.Ended, a.Ended + grace + r.starved(a.Ended, a.Ended+grace)}
	a.Unstored = r.recurs(Span{a.Arrived, a.Over.To})

	prompt := !a.Endless && !a.HungUp && a.Ended-a.Began+r.starved(a.Ended, a.Ended+patience) <= patience
	switch {
	case a.Status == 0 || a.Withheld:
		a.Heard = No
	case prompt:
		a.Heard = Yes
	default:
		a.Heard = Maybe
	}
	switch timeout := r.run.Header.Promises.Timeout; {
	case prompt:
	case a.Endless && a.Status != 0:
		a.Over.From = a.Began // it may have gone by the status alone, without waiting for the body
	default:
		// The sender was still there shortly before the receiver saw the end, unless its
		// timeout ran out first. That began before the request arrived, perhaps well before.
		timedOut := a.Began + max(timeout-max(timeout/4, hangUpLag), patience)
		a.Over.From = max(a.Began, min(timedOut, a.Ended-hangUpLag-r.starved(a.Arrived, a.Ended)))
	}
	return a
}

// starved is how long the harness can have left a socket alone around a stretch.
func (r *Reading) starved(from, to time.Duration) time.Duration {
	if r.admits < SlowHarness {
		return 0
	}
	return r.run.slow[SlowHarness].periods.across(Span{from, to})
}

// faults is how many of the admitted causes' faults overlap a span.
func (r *Reading) faults(span Span) (n int) {
	for cause := range r.admits + 1 {
		n += r.run.faults(cause, span)
	}
	return n
}

func (r *Reading) slow(who Cause, span Span) bool {
	return r.admits >= who && r.run.faults(who, span) > 0
}

func (r *Reading) recurs(span Span) bool {
	return r.run.indexed().recurring.overlapping(span) > 0 || r.slow(SlowHarness, span) || r.slow(SlowQueue, span) || r.slow(SlowSender, span)
}

// Spoiled reports whether a fault or slowness may have kept a plain answer from the sender. Its retry is then not the sender's doing.
func (r *Reading) Spoiled(a *Attempt) bool {
	return a.Fault == "" && a.Heard != Yes &&
		(a.Began < a.Arrived || r.starved(a.Arrived, a.Ended+r.run.Patience()) > 0 || r.faults(Span{a.Arrived, a.Ended}) > 0)
}

// Outwaited reports whether the sender hung up on a plain answer that was slow enough for that to be fair.
func (r *Reading) Outwaited(a *Attempt) bool {
	return a.Fault == "" && a.HungUp && a.Ended-a.Arrived > r.run.Patience()
}

// OpenFor is how long the sender surely chose to leave an attempt open, by some time.
// Chaos can leave a connection with nobody to close it, and a slow sender or harness is late to see to it.
func (r *Reading) OpenFor(a *Attempt, at time.Duration) time.Duration {
	span := Span{a.Arrived, at}
	if r.run.indexed().all.overlapping(span) > 0 || r.slow(SlowSender, span) {
		return 0
	}
	return span.length() - r.starved(span.From, span.To)
}

// SetOut is the earliest that the sender can have set about an attempt.
func (r *Reading) SetOut(a *Attempt) time.Duration {
	if r.Faults(a.Arrived) == 0 {
		return a.Began
	}
	setOut := a.Began - r.run.Grace()
	for i := len(r.run.Steps) - 1; i >= 0; i-- {
		if s := r.run.Steps[i]; s.Freezes && s.reach().Overlaps(Span{setOut, a.Arrived}) {
			setOut = min(setOut, s.From)
		}
	}
	return setOut
}

// Hindered reports whether slowness accounts for a publish that timed out or was turned away for lack of room.
func (r *Reading) Hindered() bool {
	p := r.publish
	slow := func(who Cause) bool { return r.slow(who, Span{p.Sent, p.Answered}) }
	behind := slow(SlowSender) && !r.run.stuck(p)
	switch {
	case p.Status == 0:
		return r.admits >= SlowHarness && r.run.Stalled(p.Sent, p.Answered) > time.Second || slow(SlowQueue) || behind
	case p.Status >= 500:
		return slow(SlowHarness) || slow(SlowQueue) || behind
	}
	return (p.Status == http.StatusRequestTimeout || p.Status == http.StatusTooManyRequests) && behind
}

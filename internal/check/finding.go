package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/evidence"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/totals"
	"github.com/hookforge/hookforge/internal/units"
)

// view is what a rule is shown: one delivery, under one reading.
type view struct {
	*ledger.Delivery
	Attempts []evidence.Attempt
	reading  evidence.Reading
	admits   evidence.Cause
	run      *Judge
	promises *history.Promises

	excused  int  // the most attempts that any rule has excused
	hindered bool // slowness kept its event from being accepted
}

func (v *view) open(j *Judge, d *ledger.Delivery) {
	*v = view{Delivery: d, reading: v.reading, admits: -1, run: j, promises: &j.Header.Promises}
}

func (v *view) under(cause evidence.Cause) *view {
	if v.admits != cause {
		v.run.Read(&v.reading, cause, v.Delivery)
		v.Attempts, v.admits = v.reading.Attempts, cause
	}
	return v
}

// heardSuccess returns the last attempt, if the sender surely knows that it was taken.
func (v *view) heardSuccess() *evidence.Attempt {
	if n := len(v.Attempts); n > 0 && v.Attempts[n-1].Taken() && v.Attempts[n-1].Heard == evidence.Yes {
		return &v.Attempts[n-1]
	}
	return nil
}

// margin is how far faults and slowness may have changed the delivery's counts. Ask once every rule has seen it.
func (v *view) margin() (m totals.Margin) {
	if v.hindered {
		m.Unaccepted = len(v.Event.Deliveries)
	}
	if v.State == ledger.Pending && v.Silent == evidence.Maybe {
		m.Unpromised = 1
	}
	if slices.ContainsFunc(v.Delivery.Attempts, func(a *history.Attempt) bool { return a.Borrowed }) {
		m.Borrowed = 1
	}
	if last := v.Last(); v.run.End != nil && v.Taken != nil && last != nil && (last.Withheld || !last.Taken()) && len(v.Follows) == 0 && v.Silent != evidence.Yes &&
		(v.Claim == nil || v.Claim.Claim != history.ClaimsDelivered && v.Claim.Claim != history.ClaimsDead) {
		m.Unrepeated = 1
	}
	// An attempt that was spoiled breaks no rule, but its retry is not the sender's doing.
	spoiled, limit := 0, v.promises.MaxAttempts
	if len(v.Delivery.Attempts) > 1 || v.Taken == nil || v.Dead {
		r := &v.under(evidence.Any).reading
		for i := range v.Attempts {
			a := &v.Attempts[i]
			if r.Spoiled(a) && (len(v.Attempts) > 1 || v.State == ledger.Exhausted) {
				spoiled++
			}
			// A failure that is missed changes nothing: it is retried either way.
			unheeded := (a.Taken() || v.run.Refuses(a.Attempt)) && (i < len(v.Attempts)-1 || v.Dead)
			if (a.Status == 0 || unheeded) && (r.Spoiled(a) || r.Outwaited(a)) {
				m.Missed++
			}
		}
		if v.State == ledger.Exhausted {
			spoiled = max(spoiled, min(limit-len(v.Attempts), r.Expired(v.Settled)))
		}
	}
	m.Attempts = max(v.excused, spoiled)
	// A repeat that was excused may itself fail, and is then rightly retried.
	if final := slices.IndexFunc(v.Delivery.Attempts, func(a *history.Attempt) bool { return a.Taken() || v.run.Refuses(a) }); m.Attempts > 0 && final >= 0 {
		m.Attempts = max(m.Attempts, len(v.Delivery.Attempts)-1-final)
	}
	if m.MostAttempts = m.Attempts; m.Attempts > 0 && (v.State == ledger.Exhausted || v.Dead || limit > 0 && len(v.Attempts) > limit) {
		m.Outcomes = 1
	}
	return m
}

// sentence puts words off until they are needed, since only the first few ever are.
type sentence func() string

// words rounds the times in a sentence.
func words(format string, args ...any) sentence {
	return func() string {
		for i, arg := range args {
			if d, ok := arg.(time.Duration); ok {
				args[i] = units.Brief(d)
			}
		}
		return fmt.Sprintf(format, args...)
	}
}

// finding is what one rule makes of one delivery. Its zero value is that the rule holds.
type finding struct {
	violation sentence
	doubt     string
	excuses   []sentence
	attempts  int  // of those, the ones that are an attempt too many or too few
	hindered  bool // one is for a publish

	// It holds only if needs is admitted. Without is what it comes to otherwise.
	needs   evidence.Cause
	without sentence
}

func violation(format string, args ...any) finding { return finding{violation: words(format, args...)} }

func (f *finding) excuse(what sentence, by string) {
	f.excuses = append(f.excuses, func() string { return what() + "; excused by " + by })
}

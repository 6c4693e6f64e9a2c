// Package capacity finds the highest rate that a sender holds, by a search over real runs, and reports on it.
package capacity

import (
	"math"
	"slices"
	"strconv"
	"time"
)

const (
	// precision is how close the rates that held and did not hold must come.
	precision = 1.05
	// firstDrop is the step down from a failed confirmation. Rounded, it is still within precision.
	firstDrop = 1.04
	// lowestRate is where halving ends: no sender is overloaded by one event a second.
	lowestRate = 1.0

	shortestLead = time.Second
	// confirmFactor is long enough, by default, for a rate 3% too high to use up a limiter's burst of one second.
	confirmFactor = 5
	// A confirmation lasts for confirmEvents, since growth is counted in whole deliveries, but not past longestStretch.
	confirmEvents  = 400
	longestStretch = 2 * time.Minute
	// mostRepeats bounds the second chances for steps that could not judge their rate.
	mostRepeats = 3
)

// trial is a step that is yet to run: a lead in which the backlog may rise to its plateau, then the window that is judged.
type trial struct {
	rate         float64
	lead, window time.Duration
	confirms     bool
	usualWait    time.Duration // for a first attempt, as far as earlier steps tell
}

func (t trial) length() time.Duration { return t.lead + t.window }

// pace is how long the sender takes over a delivery, which decides how long a step must be.
type pace struct {
	settling time.Duration // until nearly every delivery has had its last attempt
	cycle    time.Duration // until most have had their first
	wait     time.Duration // until that began
}

// search does no I/O but through try, whose error ends it.
type search struct {
	first, most    float64
	warmup, window time.Duration
	try            func(trial) (Step, error)

	steps   []Step
	pace    *pace
	repeats int
}

func (s *search) run() error {
	rate, err := s.narrow(min(s.first, s.most), false)
	if rate > 0 && err == nil {
		_, err = s.narrow(rate, true)
	}
	return err
}

// narrow returns the highest rate that held, or 0. Confirming, it never goes above its first rate.
func (s *search) narrow(rate float64, confirming bool) (low float64, _ error) {
	high, drop, least := math.Inf(1), 2.0, min(s.first, s.most, lowestRate)
	if confirming {
		drop = firstDrop
	}
	for {
		step, err := s.decide(rate, confirming)
		if err != nil {
			return low, err
		}
		if step.Outcome == Held {
			low = rate
		} else {
			high = rate
		}
		switch unbounded := math.IsInf(high, 1); {
		case low == 0 && rate <= least, unbounded && (confirming || rate >= s.most), high <= low*precision:
			return low, nil
		case low == 0:
			rate, drop = max(rounded(rate/drop), least), min(drop*drop, 2)
		case unbounded:
			rate = min(rounded(2*rate), s.most)
		default:
			rate = rounded(math.Sqrt(low * high))
		}
	}
}

// decide runs a rate, and again if its step could not tell: a wrong "no" would cap the whole search.
func (s *search) decide(rate float64, confirming bool) (Step, error) {
	t := s.plan(rate, confirming)
	step, err := s.take(t)
	switch {
	case err != nil:
	case step.Outcome == Growing && s.pace == nil && step.pace.settling > t.lead:
		// The backlog may only have been rising to its plateau.
		s.pace = &step.pace
		return s.take(s.plan(rate, confirming))
	case step.Outcome == Stopped && step.startedLate && s.repeats < mostRepeats:
		s.pace = &step.pace
		s.repeats++
		return s.decide(rate, confirming)
	case step.Outcome != Held && (step.disturbed || s.contradicted(step)) && s.repeats < mostRepeats:
		s.repeats++
		return s.take(t)
	}
	return step, err
}

// contradicted is true of a short step that fell behind at a rate that the sender has been seen to beat.
func (s *search) contradicted(step Step) bool {
	return step.Outcome == Growing && !step.Confirms && slices.ContainsFunc(s.steps, func(other Step) bool {
		return other.Rate != step.Rate && other.SettledRate > 1.02*step.OfferedRate
	})
}

func (s *search) take(t trial) (Step, error) {
	step, err := s.try(t)
	if step.Outcome != "" {
		s.steps = append(s.steps, step)
	}
	if step.Outcome == Held {
		s.pace = &step.pace
	}
	return step, err
}

func (s *search) plan(rate float64, confirming bool) trial {
	t := trial{rate: rate, lead: max(s.warmup, shortestLead), window: s.window, confirms: confirming}
	if s.pace != nil {
		// Slots that fill together free together, so a backlog grows by one stair a cycle. Each third of the window needs one.
		t.lead, t.window = max(t.lead, wholeSeconds(s.pace.settling)), max(t.window, wholeSeconds(3*s.pace.cycle))
		t.usualWait = s.pace.wait
	}
	if confirming {
		stretch := min(confirmEvents/rate, longestStretch.Seconds())
		t.window = max(confirmFactor*t.window, time.Duration(stretch)*time.Second)
	}
	return t
}

func wholeSeconds(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }

// rounded keeps three significant digits.
func rounded(x float64) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return short
}

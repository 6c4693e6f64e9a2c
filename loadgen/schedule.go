package loadgen

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/hookforge/hookforge/internal/yamlfile"
)

// Schedule says when each event is due. It never changes once it is made.
type Schedule struct {
	stretches []stretch
	replays   []*replay
	count     int
	duration  time.Duration
	peak      Rate
}

// stretch is a phase, worked out.
type stretch struct {
	count  int
	length time.Duration
	peak   Rate
	// times starts over, and returns a function that gives each event's time since the phase began.
	times func() func() time.Duration
}

// NewSchedule lays phases end to end. It reads their logs, whose paths are relative to dir.
func NewSchedule(phases []Phase, arrivals Arrivals, seed uint64, dir string) (*Schedule, error) {
	if err := arrivals.Validate(); err != nil {
		return nil, yamlfile.At("arrivals", err)
	}
	s := &Schedule{}
	for i, phase := range phases {
		random := rand.NewPCG(seed, uint64(i))
		if arrivals != Poisson {
			random = nil
		}
		if err := s.add(phase, random, dir); err != nil {
			return nil, atPhase(i, err)
		}
	}
	if s.count == 0 {
		return nil, yamlfile.At("load", errors.New("it has no events"))
	}
	return s, nil
}

// atPhase lets a scenario file give the line of a phase's error.
func atPhase(index int, err error) error { return yamlfile.At(fmt.Sprintf("load.%d", index), err) }

func (s *Schedule) add(phase Phase, random *rand.PCG, dir string) error {
	if err := phase.Validate(); err != nil {
		return err
	}
	var next stretch
	switch {
	case phase.Rate != nil:
		next = ramp(phase, random)
	case phase.Replay != "":
		log, err := s.addReplay(phase, dir)
		if err != nil {
			return yamlfile.At("replay", err)
		}
		next = log.stretch()
	default:
		next = stretch{count: phase.Burst, length: time.Duration(phase.Pause), peak: Rate(phase.Burst), times: atOnce}
	}
	s.stretches = append(s.stretches, next)
	s.count += next.count
	s.duration += next.length
	s.peak = max(s.peak, next.peak)
	switch {
	case s.count > MaxEvents:
		return errTooMany
	case s.duration > MaxDuration:
		return errTooLong
	}
	return nil
}

// Count is exactly how many events there are.
func (s *Schedule) Count() int { return s.count }

// Duration is when the last phase ends.
func (s *Schedule) Duration() time.Duration { return s.duration }

// PeakRate is the highest rate of any phase. A burst counts as one second's
// events, and a replay by its busiest second.
func (s *Schedule) PeakRate() Rate { return s.peak }

// All yields each event's number, from 0, and its scheduled time, which never decreases.
func (s *Schedule) All() iter.Seq2[int, time.Duration] {
	return func(yield func(int, time.Duration) bool) {
		c := cursor{ahead: s.stretches}
		for event := range s.count {
			if !yield(event, c.next()) {
				return
			}
		}
	}
}

// cursor walks a schedule's times.
type cursor struct {
	ahead      []stretch
	times      func() time.Duration
	left       int
	start, end time.Duration
}

func (c *cursor) next() time.Duration {
	for c.left == 0 {
		now := c.ahead[0]
		*c = cursor{ahead: c.ahead[1:], times: now.times(), left: now.count, start: c.end, end: c.end + now.length}
	}
	c.left--
	return c.start + c.times()
}

func atOnce() func() time.Duration { return func() time.Duration { return 0 } }

// ramp works out a rate that changes linearly, or not at all. Each time comes
// from the share of the phase's events that precede it, so no error builds up.
//
// With rates a and b at the ends, the share of events in the first x of the
// phase is u = (2ax + (b-a)x²) / (a+b). Solved for x in a form that is stable
// when a = b or a = 0, that is x = u(a+b) / (a + √(a²(1-u) + b²u)).
func ramp(phase Phase, random *rand.PCG) stretch {
	from, to := phase.rates()
	peak, area, length := max(from, to), phase.area(), time.Duration(phase.For)
	a, b := float64(from/peak), float64(to/peak)
	count := int(math.Ceil(area))

	times := func() func() time.Duration {
		var chance *rand.Rand
		if random != nil {
			chance = rand.New(new(*random))
		}
		event, rest, last := 0, 1.0, time.Duration(0)
		return func() time.Duration {
			share := float64(event) / area
			if chance != nil {
				// A Poisson process with a known count is that many uniform draws,
				// sorted. This is the least of those that are left.
				rest *= math.Exp(-chance.ExpFloat64() / float64(count-event))
				share = 1 - rest
			}
			event++
			if from != to && share > 0 {
				share *= (a + b) / (a + math.Sqrt(a*a*(1-share)+b*b*share))
			}
			last = min(max(last, time.Duration(share*float64(length)+0.5)), length-1)
			return last
		}
	}
	return stretch{count: count, length: length, peak: peak, times: times}
}

// resolve takes a path from a scenario, whose folder is dir.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

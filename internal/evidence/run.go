// Package evidence knows what a sender can have known, and is the only package that does.
//
// The receiver knows what it answered, but not whether the sender heard it, nor what a
// fault did in between. A Run gathers all that bears on that: chaos, slowness, and the
// sender's signs of life. A Reading then tells one delivery as the sender may have seen it.
package evidence

import (
	"fmt"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// Certainty is how far the history shows something.
type Certainty uint8

const (
	No Certainty = iota
	Maybe
	Yes
)

// Run is not safe for concurrent use. Its records may come in any order.
type Run struct {
	Header *history.Header
	Now    time.Duration // the latest time in any record
	Steps  []*Step       // in the order in which they began

	// HurryError is why the steps that make retries due failed, if they ever did.
	HurryError string

	shut   [][]Span      // by group
	active time.Duration // the sender's latest sign of life

	steps        stepIndex
	slow         [causes]slowness // by who was slow
	anySlow      cover
	hurries      spans
	duplicates   spans // by the queue, of its own accord
	refusals     cover // each refused publish, and a grace after it
	lastSent     history.Publish
	lastAccepted time.Duration         // when that publish was sent
	lastAttempt  time.Duration         // when that arrived
	offered      map[time.Duration]int // publishes by their second, under a rate limit
}

// New starts the evidence of the history that header opens.
func New(header *history.Header) *Run {
	r := &Run{Header: header, shut: make([][]Span, len(header.Groups)), offered: map[time.Duration]int{}}
	for i, group := range header.Groups {
		for _, w := range group.Windows {
			if w.Shut {
				r.shut[i] = append(r.shut[i], WindowSpan(w))
			}
		}
	}
	return r
}

// Add takes every record after the header.
func (r *Run) Add(record history.Record) error {
	switch {
	case record.Publish != nil:
		p := record.Publish
		r.addPublish(p)
		return r.advance(p.Scheduled, p.Sent, p.Answered)
	case record.Attempt != nil:
		a := record.Attempt
		r.lastAttempt = max(r.lastAttempt, a.Arrived)
		r.SawLife(a.Ended + min(max(a.RetryAfter, 0), history.LongestTime))
		return r.advance(a.Arrived, a.Ended)
	case record.DeadLetter != nil:
		return r.advance(record.DeadLetter.At)
	case record.Chaos != nil:
		r.addChaos(record.Chaos)
		return r.advance(record.Chaos.At)
	case record.Stall != nil:
		return r.addStall(*record.Stall)
	case record.Repeat != nil:
		r.duplicates.add(Span{record.Repeat.At, record.Repeat.At})
		return r.advance(record.Repeat.At)
	case record.Hurry != nil:
		return r.addHurry(*record.Hurry)
	case record.End != nil:
		return r.advance(record.End.At)
	}
	return nil
}

func (r *Run) advance(times ...time.Duration) error {
	for _, at := range times {
		if at.Abs() > history.LongestTime {
			return fmt.Errorf("the time %v lies outside any run", at)
		}
		r.Now = max(r.Now, at)
	}
	return nil
}

func (r *Run) addPublish(p *history.Publish) {
	if p.Outcome == history.Accepted || p.Outcome == history.Unknown {
		r.SawLife(p.Answered)
	}
	if p.Outcome == history.Declined || p.Outcome == history.Unknown {
		r.refusals.add(Span{p.Sent, p.Sent + r.Grace()})
	}
	// A slow refusal is an answer like any other. A slow acceptance, or none at all, shows a sender that is behind.
	if p.Answered-p.Sent > r.SlowPublish() && p.Outcome != history.Unsent && (p.Outcome == history.Accepted || p.Status == 0) {
		r.addSlow(SlowSender, Span{p.Sent, p.Answered})
	}
	if p.Event >= r.lastSent.Event {
		r.lastSent = *p
	}
	if r.Header.Promises.RateLimit > 0 {
		r.offered[p.Sent.Truncate(time.Second)]++
	}
}

// LastSent is when the latest event was.
func (r *Run) LastSent() time.Duration { return r.lastSent.Sent }

// NearRateLimit reports whether the load around a publish can have run into the limit that the scenario set.
func (r *Run) NearRateLimit(p *history.Publish) bool {
	second, limit := p.Sent.Truncate(time.Second), r.Header.Promises.RateLimit
	return limit > 0 && float64(r.offered[second-time.Second]+r.offered[second])*r.Header.Scale() >= limit/2
}

// SlowPublish is the longest that a sender which keeps up takes to answer one.
func (r *Run) SlowPublish() time.Duration { return min(r.Patience(), r.Grace()) }

// Patience is the time within which a sender has surely not given up on an answer. That is half
// its timeout, or half a second if it names none: the rest is for connecting and for the way back.
func (r *Run) Patience() time.Duration {
	if timeout := r.Header.Promises.Timeout; timeout > 0 {
		return timeout / 2
	}
	return time.Second / 2
}

// Grace is how long after an answer a sender may still not have stored it, and
// how long after a fault it may still be finding its feet.
func (r *Run) Grace() time.Duration {
	return min(max(r.Header.Promises.Timeout, time.Second), 5*time.Second)
}

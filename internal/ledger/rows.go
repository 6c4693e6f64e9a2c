package ledger

import (
	"hash/maphash"
	"math"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// The rows are packed because they are most of the harness's memory: an event
// (32 bytes) with one delivery (12) and one attempt (32) takes 76.

// micros is a span of up to 71 minutes. Longer ones are cut to that.
type micros uint32

func toMicros(d time.Duration) micros { return micros(min(max(d.Microseconds(), 0), math.MaxUint32)) }

func (m micros) duration() time.Duration { return time.Duration(m) * time.Microsecond }

// ID stands for one of the sender's IDs. Equal IDs mean equal text; 0 means none.
type ID uint64

var idSeed = maphash.MakeSeed()

func hashID(text string) ID {
	if text == "" {
		return 0
	}
	return ID(maphash.String(idSeed, text))
}

// outcomes numbers them. An event whose publish has no record has 0.
var outcomes = []history.Outcome{"", history.Accepted, history.Declined, history.Unknown, history.Unsent}

type eventRow struct {
	scheduled time.Duration
	id        ID // its publish's, or else an attempt's
	lag, took micros
	status    uint16
	outcome   uint8
	queued    bool
	seen      bool // an attempt or a dead letter shows that the sender kept it
}

func (e eventRow) owed() bool {
	outcome := outcomes[e.outcome]
	return outcome == history.Accepted || e.seen && (outcome == history.Unknown || outcome == "")
}

type deliveryRow struct {
	newest   uint32 // its attempts are a list, latest arrival first; 0 ends it
	attempts uint32 // followed redirects are in the list, but not counted
	taken    bool
	refused  bool // by its latest attempt
	dead     bool // a dead letter came after its latest attempt
	phase    phase
}

type attemptRow struct {
	arrived time.Duration
	id      ID
	took    micros
	signed  uint32
	older   uint32
	shape   uint32
}

// shape is all of an attempt but its times and its ID. A run has few different ones, so each is kept once.
type shape struct {
	status             int
	fault              history.Fault
	retryAfter         time.Duration
	signature, payload history.Flaw
	hungUp, followed   bool
}

type shapes struct {
	all     []shape
	numbers map[shape]uint32
	last    uint32
}

func (s *shapes) number(of shape) uint32 {
	if len(s.all) > 0 && s.all[s.last] == of {
		return s.last
	}
	number, known := s.numbers[of]
	if !known {
		number = uint32(len(s.all))
		s.all, s.numbers[of] = append(s.all, of), number
	}
	s.last = number
	return number
}

func (l *Ledger) pack(a *history.Attempt) attemptRow {
	return attemptRow{
		arrived: a.Arrived, id: hashID(a.ID), took: toMicros(a.Ended - a.Arrived), signed: uint32(min(max(a.Signed, 0), math.MaxUint32)),
		shape: l.shapes.number(shape{a.Status, a.Fault, a.RetryAfter, a.Signature, a.Payload, a.HungUp, a.Followed}),
	}
}

func (l *Ledger) unpack(r *attemptRow) Attempt {
	s := &l.shapes.all[r.shape]
	return Attempt{
		Arrived: r.arrived, Ended: r.arrived + r.took.duration(), ID: r.id, Signed: int64(r.signed),
		Status: s.status, Fault: s.fault, RetryAfter: s.retryAfter, Signature: s.signature, Payload: s.payload,
		HungUp: s.hungUp, Followed: s.followed,
	}
}

// latestAttempt leaves out followed redirects. It is zero if there was none.
func (l *Ledger) latestAttempt(d deliveryRow) Attempt {
	for at := d.newest; at != 0; at = l.attempts.at(int(at)).older {
		if attempt := l.unpack(l.attempts.at(int(at))); !attempt.Followed {
			return attempt
		}
	}
	return Attempt{}
}

package ledger

import (
	"hash/maphash"
	"math"
	"slices"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// The rows are packed because they are most of the harness's memory: an event
// (32 bytes) with one delivery (12) and one attempt (40) takes 84.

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

var (
	outcomes = []history.Outcome{"", history.Accepted, history.Declined, history.Unknown, history.Unsent}
	flaws    = []history.Flaw{"", history.Missing, history.Wrong}
	faults   = []history.Fault{"", history.Timeout, history.Reset, history.Close, history.Garbage,
		history.Redirect, history.LostAck, history.Drip, history.Flood}
)

type eventRow struct {
	scheduled time.Duration
	id        ID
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
	arrived    time.Duration
	id         ID
	took       micros
	signed     uint32
	retryAfter uint32 // seconds
	older      uint32
	status     uint16
	fault      uint8
	signature  uint8
	payload    uint8
	hungUp     bool
	followed   bool
}

func packAttempt(a *history.Attempt) attemptRow {
	return attemptRow{
		arrived: a.Arrived, id: hashID(a.ID), took: toMicros(a.Ended - a.Arrived),
		signed: uint32(min(max(a.Signed, 0), math.MaxUint32)), retryAfter: uint32(a.RetryAfter / time.Second),
		status: uint16(a.Status), fault: code(faults, a.Fault),
		signature: code(flaws, a.Signature), payload: code(flaws, a.Payload),
		hungUp: a.HungUp, followed: a.Followed,
	}
}

func (r attemptRow) unpack() Attempt {
	return Attempt{
		Arrived: r.arrived, Ended: r.arrived + r.took.duration(), ID: r.id,
		Signed: int64(r.signed), RetryAfter: time.Duration(r.retryAfter) * time.Second,
		Status: int(r.status), Fault: faults[r.fault],
		Signature: flaws[r.signature], Payload: flaws[r.payload],
		HungUp: r.hungUp, Followed: r.followed,
	}
}

func code[Word comparable](words []Word, word Word) uint8 {
	return uint8(max(slices.Index(words, word), 0))
}

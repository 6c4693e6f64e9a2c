package receiver

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// Attempt is one request that reached a Handler.
type Attempt struct {
	Seq      int         `json:"seq"`              // among all the Handler's attempts, from 1
	Number   int         `json:"number,omitempty"` // among its delivery's, from 1; 0 if it was refused or Followed
	ID       string      `json:"id,omitempty"`
	Arrived  time.Time   `json:"arrived"`
	Method   string      `json:"method"`
	Path     string      `json:"path"`
	Header   http.Header `json:"header"`
	Body     string      `json:"body"`               // decompressed
	Followed bool        `json:"followed,omitempty"` // it came to a redirect's Location

	// Verified is set if the signature holds. Without a secret, all four are zero.
	Verified bool      `json:"verified"`
	Flaw     Flaw      `json:"flaw,omitempty"`
	Reason   string    `json:"reason,omitempty"` // for the flaw
	Signed   time.Time `json:"signed,omitzero"`  // the signature's timestamp

	// These are zero while the request is held. A 2xx means that the event was
	// taken, even if the answer was then lost.
	Ended      time.Time `json:"ended,omitzero"`
	Status     int       `json:"status,omitempty"`
	Fault      Fault     `json:"fault,omitempty"`
	RetryAfter Duration  `json:"retry_after,omitempty"`
	HungUp     bool      `json:"hung_up,omitempty"` // the sender left first
}

// What a Handler remembers. Past these, the oldest are forgotten.
const (
	MaxKeptAttempts   = 10_000
	MaxKeptBytes      = 64 << 20 // of their paths, headers and bodies
	MaxKeptDeliveries = 500_000  // whose attempts are still counted; at most twice as many are held
)

// Attempts returns the latest attempts in the order of arrival, those still held included.
func (h *Handler) Attempts() []Attempt {
	h.mu.Lock()
	defer h.mu.Unlock()
	attempts := make([]Attempt, len(h.log.kept))
	for i, attempt := range h.log.kept {
		attempts[i] = *attempt
	}
	return attempts
}

// Wait returns Attempts once n have ended since the Handler was made, or with an error once ctx has.
func (h *Handler) Wait(ctx context.Context, n int) ([]Attempt, error) {
	for {
		h.mu.Lock()
		if h.log.changed == nil {
			h.log.changed = make(chan struct{})
		}
		ended, changed := h.log.ended, h.log.changed
		h.mu.Unlock()
		if ended >= n {
			return h.Attempts(), nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return h.Attempts(), fmt.Errorf("%d of %d attempts have ended: %w", ended, n, ctx.Err())
		}
	}
}

type attemptLog struct {
	kept           []*Attempt
	bytes          int
	arrived, ended int
	changed        chan struct{} // closed when an attempt ends, if someone waits
}

func (l *attemptLog) add(attempt *Attempt) {
	l.arrived++
	attempt.Seq = l.arrived
	l.kept, l.bytes = append(l.kept, attempt), l.bytes+attempt.size()
	for len(l.kept) > MaxKeptAttempts || l.bytes > MaxKeptBytes && len(l.kept) > 1 {
		l.bytes -= l.kept[0].size()
		l.kept[0], l.kept = nil, l.kept[1:]
	}
}

func (a *Attempt) size() int {
	size := len(a.Path) + len(a.Body)
	for name, values := range a.Header {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	return size
}

func (l *attemptLog) end(attempt *Attempt, given Answer, end ending) {
	attempt.Status, attempt.Fault, attempt.RetryAfter = given.Status, given.Fault, Duration(given.waitLeft())
	attempt.Ended, attempt.HungUp = time.Now(), end == hungUp
	l.ended++
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// deliveries counts attempts in two generations, and forgets the older when the newer is full.
type deliveries struct {
	newer, older map[uint64]deliveryState
	seen         int
}

type deliveryState struct{ rank, attempts int }

func (d *deliveries) count(identity uint64) deliveryState {
	state, known := d.newer[identity]
	if !known {
		if state, known = d.older[identity]; !known {
			state.rank = d.seen
			d.seen++
		}
		if d.newer == nil || len(d.newer) >= MaxKeptDeliveries {
			d.newer, d.older = map[uint64]deliveryState{}, d.newer
		}
	}
	state.attempts++
	d.newer[identity] = state
	return state
}

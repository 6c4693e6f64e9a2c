package store

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// An ID is a time in microseconds, then the number of the replica that made it.
// New rows thus land at the end of their table, and old ones are a range.
const replicaBits = 11

// EventID and EndpointID are shown as a prefix and 16 hex digits.
type (
	EventID    int64
	EndpointID int64
)

// Key names a delivery.
type Key struct {
	Event    EventID
	Endpoint EndpointID
}

func (id EventID) String() string    { return formatID("evt_", int64(id)) }
func (id EndpointID) String() string { return formatID("ep_", int64(id)) }

// Created is when the event was accepted.
func (id EventID) Created() time.Time { return time.UnixMicro(int64(id) >> replicaBits) }

// Created is when the endpoint was registered.
func (id EndpointID) Created() time.Time { return EventID(id).Created() }

// ParseEventID reads what String wrote. Anything else is an ErrNotFound.
func ParseEventID(text string) (EventID, error) { return parseID[EventID]("evt_", text) }

// ParseEndpointID reads what String wrote. Anything else is an ErrNotFound.
func ParseEndpointID(text string) (EndpointID, error) { return parseID[EndpointID]("ep_", text) }

func formatID(prefix string, id int64) string {
	var raw [8]byte
	var shown [20]byte
	binary.BigEndian.PutUint64(raw[:], uint64(id))
	return string(hex.AppendEncode(append(shown[:0], prefix...), raw[:]))
}

func parseID[ID EventID | EndpointID](prefix, text string) (ID, error) {
	digits, prefixed := strings.CutPrefix(text, prefix)
	id, err := strconv.ParseUint(digits, 16, 63)
	if err != nil || !prefixed || len(digits) != 16 || id == 0 {
		return 0, fmt.Errorf("%w: an ID is %s and 16 hex digits", ErrNotFound, prefix)
	}
	return ID(id), nil
}

type ids struct {
	replica int64
	last    atomic.Int64
}

func (g *ids) next(now time.Time) int64 {
	for {
		last := g.last.Load()
		if tick := max(now.UnixMicro(), last+1); g.last.CompareAndSwap(last, tick) {
			return tick<<replicaBits | g.replica%(1<<replicaBits)
		}
	}
}

package store

import (
	"bytes"

	"github.com/hookforge/hookforge/service/policy"
)

const (
	maxRecent      = 16_384
	maxRecentBytes = 8 << 20
)

// recent spares SQLite's writer from reading back the queued deliveries that it
// has just written. It holds only while nothing else has written, which SQLite
// can tell, so it never changes a result. With PostgreSQL it is nil, and empty.
type recent struct {
	version int64
	valid   bool
	rows    map[Key]locked
	bytes   int
}

// check reports whether the database is as this writer's last group left it.
func (r *recent) check(tx *session) (unchanged bool, err error) {
	if r == nil {
		return false, nil
	}
	var version int64
	if err := tx.queryOften(`PRAGMA data_version`).scanOne(&version); err != nil {
		return false, err
	}
	if version == r.version && r.valid {
		return true, nil
	}
	*r = recent{version: version, valid: true, rows: map[Key]locked{}}
	return false, nil
}

// forget makes the next check fail.
func (r *recent) forget() {
	if r != nil {
		r.valid = false
	}
}

// take removes a delivery, and returns it if it has all that is wanted.
func (r *recent) take(key Key, wantContent bool) (l locked, ok bool) {
	if r == nil {
		return l, false
	}
	l, ok = r.rows[key]
	delete(r.rows, key)
	r.bytes -= len(l.content.Payload)
	return l, ok && (l.content.Payload != nil || !wantContent)
}

// keep remembers a delivery that a worker will soon ask for.
func (r *recent) keep(l locked) {
	if r == nil || l.Place != policy.Queue {
		return
	}
	if len(r.rows) >= maxRecent || r.bytes > maxRecentBytes {
		clear(r.rows) // mostly of jobs that wait, by now
		r.bytes = 0
	}
	l.before = l.Delivery.Delivery
	r.rows[l.Key] = l
	r.bytes += len(l.content.Payload)
}

// inline is what a Change would read of a payload, in memory of its own.
func (r *recent) inline(payload []byte) []byte {
	if r == nil || len(payload) > InlinePayload {
		return nil
	}
	return bytes.Clone(payload)
}

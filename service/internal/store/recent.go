package store

import (
	"bytes"
	"database/sql"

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
	rows    map[Key]locked // nil once forgotten
	bytes   int
}

// check reports whether the database is as this writer's last group left it.
func (r *recent) check(tx *session) (unchanged bool, err error) {
	if r == nil {
		return false, nil
	}
	var version int64
	if err := tx.again(`PRAGMA data_version`, nil, func(row *sql.Rows) error { return row.Scan(&version) }); err != nil {
		return false, err
	}
	if version == r.version && r.rows != nil {
		return true, nil
	}
	*r = recent{version: version, rows: map[Key]locked{}}
	return false, nil
}

func (r *recent) forget() {
	if r != nil {
		*r = recent{}
	}
}

// take removes a delivery, and returns it if it has all that is wanted.
func (r *recent) take(key Key, wantPayload bool) (l locked, ok bool) {
	if r == nil {
		return l, false
	}
	l, ok = r.rows[key]
	delete(r.rows, key)
	r.bytes -= len(l.payload)
	return l, ok && (l.size.Valid || !wantPayload)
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
	r.bytes += len(l.payload)
}

// inline is what a Change would read of a payload, in memory of its own.
func (r *recent) inline(payload []byte) []byte {
	if r == nil || len(payload) > InlinePayload {
		return nil
	}
	return bytes.Clone(payload)
}

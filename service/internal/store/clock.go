package store

import (
	"sync/atomic"
	"time"
)

// clock is the time by which deliveries fall due and leases end. It follows the
// machine's clock forward but never back, or a step back of an hour would leave
// all that is stored an hour early. Replicas share it through the database.
type clock struct {
	wall    func() time.Time
	started time.Time    // for its monotonic reading
	origin  atomic.Int64 // this clock's time at started, in Unix microseconds
	// marked is how many groups had been written when this clock was last stored. Only the writer uses it.
	marked int64
}

// reach moves the clock on to a time, if it is behind, and returns the time that it then shows.
func (c *clock) reach(t time.Time) time.Time {
	elapsed := time.Since(c.started).Microseconds()
	for {
		origin := c.origin.Load()
		if wanted := t.UnixMicro() - elapsed; wanted <= origin || c.origin.CompareAndSwap(origin, wanted) {
			return time.UnixMicro(max(origin, wanted) + elapsed)
		}
	}
}

// Now is the time to hold against a delivery's own.
func (s *Store) Now() time.Time { return s.clock.reach(s.clock.wall()) }

// Wall gives a time of Now's clock as the machine's clock would show it.
func (s *Store) Wall(t time.Time) time.Time {
	wall := s.clock.wall()
	return t.Add(-s.clock.reach(wall).Sub(wall).Truncate(time.Millisecond))
}

// CatchUp brings this replica's clock and endpoints level with the database's.
func (s *Store) CatchUp() error { return s.transact(promptly, s.shareClock) }

// shareClock writes only after other writes, so that an idle database stays idle,
// unless the machine's clock is behind and a restart could not tell the time from that.
func (s *Store) shareClock(tx *session) error {
	var shared int64
	if err := tx.query(`SELECT value FROM counters WHERE name = 'clock'`).scanOne(&shared); err != nil {
		return err
	}
	now, groups := s.clock.reach(fromMicros(shared)), s.groups.Load()
	if groups == s.clock.marked && s.Wall(now).Equal(now) {
		return nil
	}
	s.clock.marked = groups
	return tx.exec(`UPDATE counters SET value = $1 WHERE name = 'clock' AND value < $1`, micros(s.Now()))
}

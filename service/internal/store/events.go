package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/hookforge/hookforge/service/policy"
)

// ErrEndpointClosed says that nothing was replayed because the endpoint is disabled or deleted.
var ErrEndpointClosed = errors.New("the endpoint is disabled or deleted")

// Event is all that is known of an event but its payload.
type Event struct {
	ID         EventID
	Type       string
	Deliveries []Delivery
	Attempts   map[EndpointID][]Attempt
}

// Event reads an event, its deliveries and their attempts.
func (s *Store) Event(ctx context.Context, id EventID) (Event, error) {
	event := Event{ID: id, Attempts: map[EndpointID][]Attempt{}}
	// In this order no delivery shows a result without its attempt, and pruning shows as ErrNotFound.
	err := s.lookUp(ctx, func(db *session) (err error) {
		event.Deliveries, err = collect(db.queryOften(`SELECT `+deliveryColumns+` FROM deliveries d WHERE event_id = $1 ORDER BY endpoint_id`, int64(id)),
			func(row *sql.Rows) (Delivery, error) { return scanDelivery(row) })
		if err != nil {
			return err
		}
		err = db.queryOften(`SELECT endpoint_id, started, duration, status, error, response FROM attempts
			WHERE event_id = $1 ORDER BY endpoint_id, started`, int64(id)).each(func(row *sql.Rows) error {
			var a Attempt
			var endpoint EndpointID
			var started, duration int64
			err := row.Scan(&endpoint, &started, &duration, &a.Status, &a.Error, &a.Response)
			a.Started, a.Duration = fromMicros(started), time.Duration(duration)*time.Microsecond
			event.Attempts[endpoint] = append(event.Attempts[endpoint], a)
			return err
		})
		if err != nil {
			return err
		}
		return db.queryOften(`SELECT type FROM events WHERE id = $1`, int64(id)).scanOne(&event.Type)
	})
	return event, err
}

func readDeliveries(db *session, from string, args ...any) ([]Delivery, error) {
	return collect(db.query(`SELECT `+deliveryColumns+` FROM `+from, args...),
		func(row *sql.Rows) (Delivery, error) { return scanDelivery(row) })
}

// ReplayEvent starts an event's dead deliveries again, and says how many.
func (s *Store) ReplayEvent(ctx context.Context, id EventID) (int, error) {
	event, err := s.Event(ctx, id)
	if err != nil {
		return 0, err
	}
	return s.replay(event.Deliveries)
}

// ReplayEndpoint starts an endpoint's dead deliveries again, oldest first, and says how many.
func (s *Store) ReplayEndpoint(ctx context.Context, id EndpointID) (total int, err error) {
	e, err := s.Endpoint(ctx, id)
	if err != nil {
		return 0, err
	}
	if e.Closed != policy.NoReason {
		return 0, ErrEndpointClosed
	}
	// The bounds keep a delivery that dies meanwhile from being replayed for ever.
	var end int64
	err = s.lookUp(ctx, func(db *session) error { return db.query(`SELECT coalesce(max(id), 0) FROM events`).scanOne(&end) })
	if err != nil {
		return 0, err
	}
	for after := int64(0); ; {
		dead, err := s.deadAfter(ctx, id, after, end)
		if err != nil || len(dead) == 0 {
			return total, err
		}
		n, err := s.replay(dead)
		if err != nil {
			return total, err
		}
		total, after = total+n, int64(dead[len(dead)-1].Event)
	}
}

func (s *Store) deadAfter(ctx context.Context, id EndpointID, after, end int64) (dead []Delivery, err error) {
	err = s.lookUp(ctx, func(db *session) error {
		dead, err = readDeliveries(db, `deliveries d WHERE `+isDead+`
			AND endpoint_id = $1 AND event_id > $2 AND event_id <= $3 ORDER BY event_id LIMIT 500`, int64(id), after, end)
		return err
	})
	return dead, err
}

func (s *Store) replay(deliveries []Delivery) (replayed int, err error) {
	keys := make([]Key, len(deliveries))
	for i, d := range deliveries {
		keys[i] = d.Key
	}
	now, closed := s.Now(), false
	err = s.UpdateAll(keys, func(d *policy.Delivery, e *Endpoint) {
		if e.Closed != policy.NoReason {
			closed = closed || d.Status == policy.Dead
		} else if d.Replay(now) {
			replayed++
		}
	})
	if err == nil && replayed == 0 && closed {
		err = ErrEndpointClosed
	}
	return replayed, err
}

// Prune looks at a stretch of the events after the given one, and deletes those
// that were finished before cutoff. It returns where to go on, or zero at the end.
func (s *Store) Prune(after EventID, cutoff time.Time) (next EventID, err error) {
	err = s.transact(promptly, func(tx *session) error {
		from, to := int64(after), micros(s.Wall(cutoff))<<replicaBits
		// A stretch is short in events and in deliveries, since publishing may be waiting for this writer.
		for _, ids := range []string{`SELECT id FROM events`, `SELECT event_id AS id FROM deliveries`} {
			err := tx.query(`SELECT id FROM (`+ids+`) ids WHERE id > $1 AND id <= $2 ORDER BY id LIMIT 1 OFFSET 1000`, from, to).scanOne(&to)
			if err == nil {
				next = EventID(to)
			} else if !errors.Is(err, ErrNotFound) {
				return err
			}
		}
		err := tx.exec(`DELETE FROM deliveries WHERE event_id > $1 AND event_id <= $2 AND place = 0 AND event_id NOT IN (
			SELECT event_id FROM deliveries WHERE event_id > $1 AND event_id <= $2 AND (place <> 0 OR due >= $3))`, from, to, micros(cutoff))
		if err != nil {
			return err
		}
		const kept = `(SELECT event_id FROM deliveries WHERE event_id > $1 AND event_id <= $2)`
		if err := tx.exec(`DELETE FROM attempts WHERE event_id > $1 AND event_id <= $2 AND event_id NOT IN `+kept, from, to); err != nil {
			return err
		}
		return tx.exec(`DELETE FROM events WHERE id > $1 AND id <= $2 AND id NOT IN `+kept, from, to)
	})
	return next, err
}

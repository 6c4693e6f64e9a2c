package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/hookforge/hookforge/service/policy"
)

// Relay is told of deliveries as they are committed, so that nothing polls for new work.
// Its methods run in the store's writer, and must not wait.
type Relay interface {
	// Admit reserves room in the queue for a new delivery, if there is any.
	Admit(e *Endpoint, now time.Time) bool
	Moved([]Move)
}

// Move is a committed change of a delivery's state.
type Move struct {
	Key      Key
	New      bool // and so has no From
	From, To policy.Delivery
}

// Attach sets the relay. Until there is one, new deliveries stay in the outbox.
func (s *Store) Attach(relay Relay) { s.relay.Store(&relay) }

// The conditions of the partial indexes, which a query must spell out to use them.
const (
	inOutbox = `place = 1`
	inQueue  = `place = 2`
	isDead   = `status = 3`
)

// Backlog is what one endpoint is owed.
type Backlog struct {
	Queued    int
	OutboxDue time.Time // the earliest; zero for an empty outbox
}

// Survey returns every endpoint's backlog, in a time that does not grow with the outbox.
func (s *Store) Survey(ctx context.Context) (map[EndpointID]Backlog, error) {
	backlogs := map[EndpointID]Backlog{}
	return backlogs, s.read(ctx, func(db *session) error {
		// The recursion hops from one endpoint to the next in the index.
		err := db.query(`WITH RECURSIVE waiting (id) AS (
				SELECT min(endpoint_id) FROM deliveries WHERE ` + inOutbox + `
				UNION ALL
				SELECT (SELECT min(endpoint_id) FROM deliveries WHERE ` + inOutbox + ` AND endpoint_id > id) FROM waiting WHERE id IS NOT NULL)
			SELECT id, 0, (SELECT min(due) FROM deliveries WHERE ` + inOutbox + ` AND endpoint_id = id) FROM waiting WHERE id IS NOT NULL
			UNION ALL
			SELECT endpoint_id, count(*), 0 FROM deliveries WHERE ` + inQueue + ` GROUP BY endpoint_id`,
		).each(func(row *sql.Rows) error {
			var id EndpointID
			var queued int
			var due int64
			err := row.Scan(&id, &queued, &due)
			b := backlogs[id]
			backlogs[id] = Backlog{b.Queued + queued, fromMicros(micros(b.OutboxDue) + due)}
			return err
		})
		if err != nil {
			return err
		}
		return s.endpoints.refresh(db)
	})
}

// Due counts an endpoint's jobs in the queue, and returns as many due deliveries
// from its outbox as room then allows. The backlog's OutboxDue is for those left.
func (s *Store) Due(ctx context.Context, id EndpointID, now time.Time, room func(queued int) int) (keys []Key, left Backlog, err error) {
	err = s.read(ctx, func(db *session) error {
		err := db.query(`SELECT count(*) FROM deliveries WHERE `+inQueue+` AND endpoint_id = $1`, int64(id)).scanOne(&left.Queued)
		if err != nil {
			return err
		}
		limit := room(left.Queued)
		return db.query(`SELECT event_id, due FROM deliveries WHERE `+inOutbox+` AND endpoint_id = $1 ORDER BY due LIMIT $2`,
			int64(id), limit+1).each(func(row *sql.Rows) error {
			var event, due int64
			err := row.Scan(&event, &due)
			if len(keys) < limit && due <= micros(now) {
				keys = append(keys, Key{EventID(event), id})
			} else if left.OutboxDue.IsZero() {
				left.OutboxDue = fromMicros(due)
			}
			return err
		})
	})
	return keys, left, err
}

// Overdue returns deliveries in the queue that were due and unclaimed before
// the given time, leaving out those that skip names.
func (s *Store) Overdue(ctx context.Context, before time.Time, limit int, skip func(Delivery) bool) (late []Delivery, err error) {
	err = s.read(ctx, func(db *session) error {
		return db.query(`SELECT `+deliveryColumns+` FROM deliveries d WHERE `+inQueue+` AND due < $1 AND lease_end < $1 ORDER BY endpoint_id, due`,
			micros(before)).each(func(row *sql.Rows) error {
			d, err := scanDelivery(row)
			if len(late) < limit && !skip(d) {
				late = append(late, d)
			}
			return err
		})
	})
	return late, err
}

// Owed returns some of an endpoint's deliveries that wait in the given place.
func (s *Store) Owed(ctx context.Context, id EndpointID, place policy.Place, limit int) ([]Key, error) {
	condition := inOutbox
	if place == policy.Queue {
		condition = inQueue
	}
	return s.keys(ctx, `WHERE `+condition+` AND endpoint_id = $1 ORDER BY due LIMIT $2`, int64(id), limit)
}

// RecallAll moves every delivery from the queue back to the outbox, for a queue known to be empty.
func (s *Store) RecallAll() error {
	return s.transact(func(tx *session) error {
		return tx.exec(`UPDATE deliveries SET ` + inOutbox + ` WHERE ` + inQueue)
	})
}

func (s *Store) keys(ctx context.Context, where string, args ...any) (keys []Key, err error) {
	err = s.read(ctx, func(db *session) error {
		keys, err = collect(db.query(`SELECT event_id, endpoint_id FROM deliveries `+where, args...), scanKey)
		return err
	})
	return keys, err
}

func scanKey(row *sql.Rows) (k Key, err error) {
	err = row.Scan(&k.Event, &k.Endpoint)
	return k, err
}

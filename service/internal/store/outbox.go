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
	Wide     bool // it is new, and of an event with more than policy.WideFanOut
	From, To policy.Delivery
}

// Attach sets the relay. Until there is one, new deliveries stay in the outbox.
func (s *Store) Attach(relay Relay) { s.relay.Store(&relay) }

// The conditions of the partial indexes, which a query must repeat to use them.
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
	return backlogs, s.read(ctx, patiently, func(db *session) error {
		// The recursion hops from one endpoint to the next in the index.
		return db.query(`WITH RECURSIVE waiting (id) AS (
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
	})
}

var (
	countQueued = &bulk{
		oneRow:   `SELECT ?1, count(*) FROM deliveries WHERE ` + inQueue + ` AND endpoint_id = ?1`,
		manyRows: `SELECT id, (SELECT count(*) FROM deliveries WHERE ` + inQueue + ` AND endpoint_id = id) FROM unnest($1::bigint[]) given(id)`,
		width:    1,
	}
	selectFirst = map[policy.Place]*bulk{policy.Outbox: firstDue(inOutbox), policy.Queue: firstDue(inQueue)}
)

// firstDue takes an endpoint and a limit.
func firstDue(place string) *bulk {
	first := `SELECT event_id, endpoint_id, due FROM deliveries WHERE ` + place
	return &bulk{
		oneRow:   first + ` AND endpoint_id = ? ORDER BY due LIMIT ?`,
		manyRows: `SELECT d.* FROM unnest($1::bigint[], $2::bigint[]) given(id, n), LATERAL (` + first + ` AND endpoint_id = id ORDER BY due LIMIT n) d`,
		width:    2,
	}
}

// Queued counts each endpoint's jobs in the queue.
func (s *Store) Queued(ctx context.Context, endpoints []EndpointID) (map[EndpointID]int, error) {
	counts, values := make(map[EndpointID]int, len(endpoints)), make([]any, len(endpoints))
	for i, id := range endpoints {
		values[i] = int64(id)
	}
	return counts, s.lookUp(ctx, func(db *session) error {
		return db.run(countQueued, values, func(row *sql.Rows) error {
			var id EndpointID
			var n int
			err := row.Scan(&id, &n)
			counts[id] = n
			return err
		})
	})
}

// Owed is a delivery that waits.
type Owed struct {
	Key
	Due time.Time
}

// First returns the deliveries that wait in a place: for each endpoint as many as its limit, the earliest due first.
func (s *Store) First(ctx context.Context, place policy.Place, limits map[EndpointID]int) (first []Owed, err error) {
	values := make([]any, 0, 2*len(limits))
	for id, limit := range limits {
		values = append(values, int64(id), int64(limit))
	}
	err = s.lookUp(ctx, func(db *session) error {
		return db.run(selectFirst[place], values, func(row *sql.Rows) error {
			var key Key
			var due int64
			err := row.Scan(&key.Event, &key.Endpoint, &due)
			first = append(first, Owed{key, fromMicros(due)})
			return err
		})
	})
	return first, err
}

// Overdue returns deliveries in the queue that were due and unclaimed before
// the given time, leaving out those that skip names.
func (s *Store) Overdue(ctx context.Context, before time.Time, limit int, skip func(Delivery) bool) (late []Delivery, err error) {
	err = s.read(ctx, patiently, func(db *session) error {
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

// RecallAll moves every delivery from the queue back to the outbox, for a queue known to be empty.
func (s *Store) RecallAll() error {
	return s.transact(patiently, func(tx *session) error {
		return tx.exec(`UPDATE deliveries SET ` + inOutbox + ` WHERE ` + inQueue)
	})
}

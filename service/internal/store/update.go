package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/hookforge/hookforge/service/policy"
)

// InlinePayload is the size up to which a Change brings the payload along.
const InlinePayload = 8 << 10

// Change is an edit of one delivery. Every change of state is one of these, and
// so is conditional: Apply sees the delivery as it is, under a lock.
type Change struct {
	Key Key
	// Apply runs inside the transaction, and not at all if the delivery does not exist.
	Apply   func(*policy.Delivery, *Endpoint)
	Attempt *Attempt // to log as well, or nil

	WantPayload bool
	Payload     []byte // nil if it is larger than InlinePayload
	PayloadSize int
}

// Attempt is the record of one request.
type Attempt struct {
	Started  time.Time
	Duration time.Duration
	Status   int    // zero without an answer
	Error    string // why there was none
	Response []byte // the start of its body
}

// Update applies changes in one synced commit.
func (s *Store) Update(changes ...*Change) error {
	if len(changes) == 0 {
		return nil
	}
	return s.updates.submit(len(changes), func(g *group) { g.changes = append(g.changes, changes...) })
}

// UpdateAll applies one edit to many deliveries, in several commits if need be.
func (s *Store) UpdateAll(keys []Key, apply func(*policy.Delivery, *Endpoint)) error {
	for some := range slices.Chunk(keys, maxGroup/4) {
		changes := make([]*Change, len(some))
		for i, key := range some {
			changes[i] = &Change{Key: key, Apply: apply}
		}
		if err := s.Update(changes...); err != nil {
			return err
		}
	}
	return nil
}

// Payload reads an event's payload.
func (s *Store) Payload(ctx context.Context, id EventID) (payload []byte, err error) {
	err = s.read(ctx, func(db *session) error {
		return db.query(`SELECT payload FROM events WHERE id = $1`, int64(id)).scanOne(&payload)
	})
	return payload, err
}

const (
	deliveryColumns = `d.event_id, d.endpoint_id, d.status, d.reason, d.place, d.attempts, d.returns, d.generation, d.due, d.claim, d.lease_end`
	byKey           = ` WHERE d.event_id = $1 AND d.endpoint_id = $2`
)

var (
	// $3 is the largest payload to bring along, and zero for none.
	lockDelivery = newBulk(`SELECT `+deliveryColumns+`, octet_length(e.payload), CASE WHEN octet_length(e.payload) <= $3 THEN e.payload END
		FROM deliveries d LEFT JOIN events e ON $3 > 0 AND e.id = d.event_id`+byKey, integers(3)...)
	updateClaim    = newBulk(`UPDATE deliveries AS d SET claim = $3, lease_end = $4`+byKey, integers(4)...)
	updateDelivery = newBulk(`UPDATE deliveries AS d SET claim = $3, lease_end = $4,
		status = $5, reason = $6, place = $7, attempts = $8, returns = $9, generation = $10, due = $11`+byKey, integers(11)...)
	insertAttempt = newBulk(`INSERT INTO attempts VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
		append(integers(5), text, blob)...)
)

// Delivery is a delivery's key and state.
type Delivery struct {
	Key
	policy.Delivery
}

func scanDelivery(row *sql.Rows, more ...any) (Delivery, error) {
	var n [11]int64
	into := make([]any, len(n), len(n)+2)
	for i := range n {
		into[i] = &n[i]
	}
	err := row.Scan(append(into, more...)...)
	return Delivery{Key{EventID(n[0]), EndpointID(n[1])}, policy.Delivery{
		Status: policy.Status(n[2]), Reason: policy.Reason(n[3]), Place: policy.Place(n[4]),
		Attempts: int(n[5]), Returns: int(n[6]), Generation: n[7], Due: fromMicros(n[8]),
		Claim: n[9], LeaseEnd: fromMicros(n[10]),
	}}, err
}

func (k Key) compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Event, other.Event), cmp.Compare(k.Endpoint, other.Endpoint))
}

// locked is a delivery inside a transaction.
type locked struct {
	Delivery
	before  policy.Delivery
	size    sql.NullInt64
	payload []byte
}

// lock reads the deliveries in key order, so that replicas cannot deadlock.
func lock(tx *session, changes []*Change) ([]locked, error) {
	slices.SortStableFunc(changes, func(a, b *Change) int { return a.Key.compare(b.Key) })
	keys := make([]any, 0, 3*len(changes))
	for i, c := range changes {
		if i == 0 || c.Key != changes[i-1].Key {
			keys = append(keys, int64(c.Key.Event), int64(c.Key.Endpoint), int64(0))
		}
		if c.WantPayload {
			keys[len(keys)-1] = int64(InlinePayload)
		}
	}
	rows := make([]locked, 0, len(changes))
	err := tx.run(lockDelivery, keys, func(row *sql.Rows) (err error) {
		rows = append(rows, locked{})
		l := &rows[len(rows)-1]
		l.Delivery, err = scanDelivery(row, &l.size, &l.payload)
		l.before = l.Delivery.Delivery
		return err
	})
	slices.SortFunc(rows, func(a, b locked) int { return a.compare(b.Key) })
	return rows, err
}

func (s *Store) applyChanges(tx *session, changes []*Change) (moves []Move, err error) {
	rows, err := lock(tx, changes)
	if err != nil {
		return nil, err
	}
	var claims, states, attempts []any
	for i := range rows {
		l := &rows[i]
		d, event, endpoint := &l.Delivery.Delivery, any(int64(l.Event)), any(int64(l.Endpoint))
		for ; len(changes) > 0 && changes[0].Key.compare(l.Key) <= 0; changes = changes[1:] {
			c := changes[0]
			if c.Key != l.Key {
				continue
			}
			c.Payload, c.PayloadSize = l.payload, int(l.size.Int64)
			c.Apply(d, s.Known(l.Endpoint))
			if a := c.Attempt; a != nil {
				attempts = append(attempts, event, endpoint, micros(a.Started), a.Duration.Microseconds(), int64(a.Status), a.Error, a.Response)
			}
		}

		claimed := l.before
		claimed.Claim, claimed.LeaseEnd = d.Claim, d.LeaseEnd
		switch *d {
		case l.before:
		case claimed: // spares the indexes
			claims = append(claims, event, endpoint, d.Claim, micros(d.LeaseEnd))
		default:
			states = append(states, event, endpoint, d.Claim, micros(d.LeaseEnd), int64(d.Status), int64(d.Reason),
				int64(d.Place), int64(d.Attempts), int64(d.Returns), d.Generation, micros(d.Due))
			moves = append(moves, Move{Key: l.Key, From: l.before, To: *d})
		}
	}
	if err := tx.run(updateClaim, claims, nil); err != nil {
		return nil, err
	}
	if err := tx.run(updateDelivery, states, nil); err != nil {
		return nil, err
	}
	return moves, tx.run(insertAttempt, attempts, nil)
}

package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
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

	WantContent bool
	Content     Content // is set before Apply runs
}

// Content is what an attempt needs of its event.
type Content struct {
	Type    string
	Payload []byte // nil if it is larger than InlinePayload
}

// Attempt is the record of one request.
type Attempt struct {
	Started  time.Time
	Duration time.Duration
	Status   int    // zero without an answer
	Error    string // why there was none
	Response []byte // the start of its body
}

// Update applies changes and syncs them. Many take several commits, so that other writes get their turn.
func (s *Store) Update(changes ...*Change) error {
	for some := range slices.Chunk(changes, maxGroup/4) {
		if err := s.updates.join(len(some), func(g *group) { g.changes = append(g.changes, some...) }); err != nil {
			return err
		}
	}
	return nil
}

// UpdateAll applies one edit to many deliveries.
func (s *Store) UpdateAll(keys []Key, apply func(*policy.Delivery, *Endpoint)) error {
	changes := make([]*Change, len(keys))
	for i, key := range keys {
		changes[i] = &Change{Key: key, Apply: apply}
	}
	return s.Update(changes...)
}

// Payload reads an event's payload.
func (s *Store) Payload(ctx context.Context, id EventID) (payload []byte, err error) {
	err = s.lookUp(ctx, func(db *session) error {
		return db.queryOften(`SELECT payload FROM events WHERE id = $1`, int64(id)).scanOne(&payload)
	})
	return payload, err
}

const (
	deliveryColumns = `d.event_id, d.endpoint_id, d.status, d.reason, d.place, d.attempts, d.returns, d.generation, d.due, d.claim, d.lease_end`
	byKey           = ` WHERE d.event_id = ? AND d.endpoint_id = ?`
	byGivenKey      = ` WHERE d.event_id = given.event AND d.endpoint_id = given.endpoint`
)

var (
	selectWithContent = fmt.Sprintf(`SELECT %s, coalesce(e.type, ''), CASE WHEN octet_length(e.payload) <= %d THEN e.payload END`,
		deliveryColumns, InlinePayload)
	// The first parameter says whether to look at the event.
	lockDelivery = &bulk{
		oneRow: selectWithContent + ` FROM deliveries d LEFT JOIN events e ON ? = 1 AND e.id = d.event_id` + byKey,
		manyRows: selectWithContent + ` FROM unnest($1::bigint[], $2::bigint[], $3::bigint[]) given(wanted, event, endpoint)
			CROSS JOIN deliveries d LEFT JOIN events e ON wanted = 1 AND e.id = d.event_id` + byGivenKey + ` FOR UPDATE OF d`,
		width: 3,
	}
	updateClaim = &bulk{
		oneRow: `UPDATE OR FAIL deliveries AS d SET claim = ?, lease_end = ?` + byKey,
		manyRows: `UPDATE deliveries AS d SET claim = given.claim, lease_end = given.lease_end
			FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[]) given(claim, lease_end, event, endpoint)` + byGivenKey,
		width: 4,
	}
	updateDelivery = &bulk{
		oneRow: `UPDATE OR FAIL deliveries AS d SET claim = ?, lease_end = ?,
			status = ?, reason = ?, place = ?, attempts = ?, returns = ?, generation = ?, due = ?` + byKey,
		manyRows: `UPDATE deliveries AS d SET claim = given.claim, lease_end = given.lease_end, status = given.status, reason = given.reason,
				place = given.place, attempts = given.attempts, returns = given.returns, generation = given.generation, due = given.due
			FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[],
				$7::bigint[], $8::bigint[], $9::bigint[], $10::bigint[], $11::bigint[])
			given(claim, lease_end, status, reason, place, attempts, returns, generation, due, event, endpoint)` + byGivenKey,
		width: 11,
	}
	insertAttempt = &bulk{
		oneRow: `INSERT OR FAIL INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		manyRows: `INSERT INTO attempts
			SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::text[], $7::bytea[]) ON CONFLICT DO NOTHING`,
		width: 7,
	}
)

// Delivery is a delivery's key and state.
type Delivery struct {
	Key
	policy.Delivery
}

func scanDelivery(row *sql.Rows, more ...any) (Delivery, error) {
	var n [11]int64
	into := make([]any, len(n), len(n)+len(more))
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
	content Content
}

// lock reads the deliveries in key order, so that replicas cannot deadlock.
func lock(tx *session, changes []*Change) ([]locked, error) {
	slices.SortStableFunc(changes, func(a, b *Change) int { return a.Key.compare(b.Key) })
	var keys []any
	rows := make([]locked, 0, len(changes))
	for i := 0; i < len(changes); {
		key, wantContent := changes[i].Key, int64(0)
		for ; i < len(changes) && changes[i].Key == key; i++ {
			if changes[i].WantContent {
				wantContent = 1
			}
		}
		if l, ok := tx.recent.take(key, wantContent == 1); ok {
			rows = append(rows, l)
		} else {
			keys = append(keys, wantContent, int64(key.Event), int64(key.Endpoint))
		}
	}
	err := tx.run(lockDelivery, keys, func(row *sql.Rows) (err error) {
		rows = append(rows, locked{})
		l := &rows[len(rows)-1]
		l.Delivery, err = scanDelivery(row, &l.content.Type, &l.content.Payload)
		l.before = l.Delivery.Delivery
		return err
	})
	slices.SortFunc(rows, func(a, b locked) int { return a.compare(b.Key) })
	return rows, err
}

func applyChanges(tx *session, changes []*Change) (moves []Move, err error) {
	rows, err := lock(tx, changes)
	if err != nil {
		return nil, err
	}
	n := len(rows)
	claims, states, attempts := make([]any, 0, 2*n), make([]any, 0, 6*n), make([]any, 0, 4*n)
	for i := range rows {
		l := &rows[i]
		d, event, endpoint := &l.Delivery.Delivery, any(int64(l.Event)), any(int64(l.Endpoint))
		for ; len(changes) > 0 && changes[0].Key.compare(l.Key) <= 0; changes = changes[1:] {
			c := changes[0]
			if c.Key != l.Key {
				continue
			}
			c.Content = l.content
			c.Apply(d, tx.endpoints.get(l.Endpoint))
			if a := c.Attempt; a != nil {
				attempts = append(attempts, event, endpoint, micros(a.Started), a.Duration.Microseconds(), int64(a.Status), a.Error, a.Response)
			}
		}

		tx.recent.keep(locked{Delivery: l.Delivery})
		claimed := l.before
		claimed.Claim, claimed.LeaseEnd = d.Claim, d.LeaseEnd
		switch *d {
		case l.before:
		case claimed: // spares the indexes
			claims = append(claims, d.Claim, micros(d.LeaseEnd), event, endpoint)
		default:
			states = append(states, d.Claim, micros(d.LeaseEnd), int64(d.Status), int64(d.Reason),
				int64(d.Place), int64(d.Attempts), int64(d.Returns), d.Generation, micros(d.Due), event, endpoint)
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

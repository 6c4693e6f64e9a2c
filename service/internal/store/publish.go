package store

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hookforge/hookforge/service/policy"
)

// ErrKeyReused says that an idempotency key came with a different event before.
var ErrKeyReused = errors.New("this idempotency key was used for a different event")

// Publication is an event to store, for one endpoint or else for all that take its type.
type Publication struct {
	Endpoint       EndpointID
	Type           string
	Payload        []byte
	IdempotencyKey string

	// What Publish made of it.
	ID       EventID
	Repeated bool // ID is that of an earlier event with the same key, and nothing was stored
	Routes   []*Endpoint

	keyHash, fingerprint []byte
	refusal              error
}

// Publish stores an event and its deliveries in one synced commit.
func (s *Store) Publish(p *Publication) error {
	if p.IdempotencyKey != "" {
		keyHash, content := sha256.Sum256([]byte(p.IdempotencyKey)), sha256.New()
		fmt.Fprintf(content, "%d %q ", p.Endpoint, p.Type)
		content.Write(p.Payload)
		p.keyHash, p.fingerprint = keyHash[:], content.Sum(nil)
	}
	size := s.intake.endpoints.fanOut(p) + len(p.Payload)/4096
	if err := s.intake.join(size, func(g *group) { g.events = append(g.events, p) }); err != nil {
		s.publishFailed.Store(micros(s.Now()))
		return err
	}
	s.publishFailed.Store(0)
	return p.refusal
}

const unlessKeyIsTaken = ` ON CONFLICT (key_hash) WHERE key_hash IS NOT NULL DO NOTHING`

var (
	insertEvent = &bulk{
		oneRow:   `INSERT OR FAIL INTO events (id, type, payload) VALUES (?, ?, ?)`,
		manyRows: `INSERT INTO events (id, type, payload) SELECT * FROM unnest($1::bigint[], $2::text[], $3::bytea[])`,
		width:    3,
	}
	insertKeyedEvent = &bulk{
		oneRow: `INSERT OR FAIL INTO events (id, type, payload, key_hash, fingerprint) VALUES (?, ?, ?, ?, ?)` + unlessKeyIsTaken,
		manyRows: `INSERT INTO events (id, type, payload, key_hash, fingerprint)
			SELECT * FROM unnest($1::bigint[], $2::text[], $3::bytea[], $4::bytea[], $5::bytea[])` + unlessKeyIsTaken,
		width: 5,
	}
	selectByKey = &bulk{
		oneRow:   `SELECT key_hash, id, fingerprint FROM events WHERE key_hash = ?`,
		manyRows: `SELECT key_hash, id, fingerprint FROM unnest($1::bytea[]) given(hash) JOIN events e ON key_hash = hash FOR UPDATE OF e`,
		width:    1,
	}
	insertDelivery = &bulk{
		oneRow: `INSERT OR FAIL INTO deliveries VALUES (?, ?, ?, ?, ?, 0, 0, ?, ?, 0, 0)`,
		manyRows: `INSERT INTO deliveries SELECT event, endpoint, status, reason, place, 0, 0, generation, due, 0, 0
			FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[])
			given(event, endpoint, status, reason, place, generation, due)`,
		width: 7,
	}
)

func (s *Store) insertEvents(tx *session, events []*Publication, moves []Move) ([]Move, error) {
	wall, now := s.clock.wall(), s.Now()
	var keyed []*Publication
	plain := make([]any, 0, 3*len(events))
	for _, p := range events {
		if p.Routes, p.refusal = tx.endpoints.route(p); p.refusal != nil {
			continue
		}
		p.ID = EventID(s.ids.next(wall))
		if p.keyHash != nil {
			keyed = append(keyed, p)
		} else {
			plain = append(plain, int64(p.ID), p.Type, p.Payload)
		}
	}
	if err := tx.run(insertEvent, plain, nil); err != nil {
		return nil, err
	}
	if err := insertOnce(tx, keyed); err != nil {
		return nil, err
	}

	rows := make([]any, 0, 7*len(events))
	for _, p := range events {
		content, wide := Content{p.Type, tx.recent.inline(p.Payload)}, len(p.Routes) > policy.WideFanOut
		for _, e := range p.Routes {
			key, d := Key{p.ID, e.ID}, s.newDelivery(e, wide, now)
			rows = append(rows, int64(key.Event), int64(key.Endpoint),
				int64(d.Status), int64(d.Reason), int64(d.Place), d.Generation, micros(d.Due))
			moves = append(moves, Move{Key: key, New: true, Wide: wide, To: d})
			tx.recent.keep(locked{Delivery: Delivery{key, d}, content: content})
		}
	}
	return moves, tx.run(insertDelivery, rows, nil)
}

// newDelivery passes straight through the outbox when the relay has room, which saves a commit.
func (s *Store) newDelivery(e *Endpoint, wide bool, now time.Time) policy.Delivery {
	d := policy.Delivery{Place: policy.Outbox, Due: now}
	if e.Closed != policy.NoReason {
		d.Abandon(e.Closed, now)
	} else if relay := s.relay.Load(); relay != nil && !wide && (*relay).Admit(e, now) {
		d.Enqueue(now)
	}
	return d
}

// insertOnce lets the unique index choose among events with one key, then reads who won.
func insertOnce(tx *session, events []*Publication) error {
	// Replicas that take keys in the same order cannot deadlock.
	slices.SortStableFunc(events, func(a, b *Publication) int { return bytes.Compare(a.keyHash, b.keyHash) })
	var rows, keys []any
	for _, p := range events {
		rows = append(rows, int64(p.ID), p.Type, p.Payload, p.keyHash, p.fingerprint)
		keys = append(keys, p.keyHash)
	}
	if err := tx.run(insertKeyedEvent, rows, nil); err != nil {
		return err
	}
	winners := map[string]Publication{}
	err := tx.run(selectByKey, keys, func(row *sql.Rows) error {
		var winner Publication
		err := row.Scan(&winner.keyHash, &winner.ID, &winner.fingerprint)
		winners[string(winner.keyHash)] = winner
		return err
	})
	if err != nil {
		return err
	}
	for _, p := range events {
		switch winner, found := winners[string(p.keyHash)]; {
		case !found:
			p.Routes, p.refusal = nil, errors.New("the earlier event with this key is being pruned")
		case !bytes.Equal(winner.fingerprint, p.fingerprint):
			p.Routes, p.refusal = nil, ErrKeyReused
		case winner.ID != p.ID:
			p.Routes, p.ID, p.Repeated = nil, winner.ID, true
		}
	}
	return nil
}

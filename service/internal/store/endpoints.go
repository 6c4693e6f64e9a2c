package store

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"database/sql"
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/service/policy"
)

// Scheme is how an endpoint's requests are signed.
type Scheme string

const (
	HookForge        Scheme = "hookforge"
	StandardWebhooks Scheme = "standard-webhooks"
)

// SecretPrefix comes before the base64 of a secret's bytes.
const SecretPrefix = "whsec_"

// Endpoint is a destination for events. One that the store hands to a Change
// or a Relay is shared, and must not be modified.
type Endpoint struct {
	ID           EndpointID
	URL          string
	EventTypes   []string // without line breaks
	AllTypes     bool     // and then EventTypes is empty
	RateLimit    float64  // attempts a second; zero for none
	Signature    Scheme
	Secret       string
	OldSecret    string // also signs, until OldSecretEnd
	OldSecretEnd time.Time
	Closed       policy.Reason // Disabled, Deleted or NoReason
	revision     int64
}

// Rotate makes a new secret, and keeps the last one signing until overlapEnd.
func (e *Endpoint) Rotate(overlapEnd time.Time) {
	var random [32]byte
	cryptorand.Read(random[:])
	e.OldSecret, e.OldSecretEnd = e.Secret, overlapEnd
	e.Secret = SecretPrefix + base64.StdEncoding.EncodeToString(random[:])
}

// Refuses is why the endpoint does not take an event, or NoReason. One that was addressed to it has no type.
func (e *Endpoint) Refuses(eventType string) policy.Reason {
	if e.Closed == policy.NoReason && eventType != "" && !e.AllTypes && !slices.Contains(e.EventTypes, eventType) {
		return policy.Unsubscribed
	}
	return e.Closed
}

const endpointColumns = `id, revision, url, event_types, all_types, rate_limit, signature, secret, old_secret, old_secret_end, closed`

func scanEndpoint(row *sql.Rows, more ...any) (*Endpoint, error) {
	var e Endpoint
	var types string
	var oldSecretEnd int64
	err := row.Scan(append([]any{
		&e.ID, &e.revision, &e.URL, &types, &e.AllTypes, &e.RateLimit, &e.Signature, &e.Secret, &e.OldSecret, &oldSecretEnd, &e.Closed,
	}, more...)...)
	e.EventTypes = strings.FieldsFunc(types, func(r rune) bool { return r == '\n' })
	e.AllTypes = e.AllTypes && types == "" // a replica that predates the column leaves it set
	e.OldSecretEnd = fromMicros(oldSecretEnd)
	return &e, err
}

func readEndpoints(db *session, where string, args ...any) ([]*Endpoint, error) {
	return collect(db.queryOften(`SELECT `+endpointColumns+` FROM endpoints `+where, args...),
		func(row *sql.Rows) (*Endpoint, error) { return scanEndpoint(row) })
}

// CreateEndpoint gives the endpoint its ID and secret, and stores it.
func (s *Store) CreateEndpoint(e Endpoint) (*Endpoint, error) {
	e.ID = EndpointID(s.ids.next(s.clock.wall()))
	e.Rotate(time.Time{})
	return &e, s.saveEndpoint(func(*session) (*Endpoint, error) { return &e, nil })
}

// UpdateEndpoint stores what edit makes of an endpoint.
func (s *Store) UpdateEndpoint(id EndpointID, edit func(*Endpoint)) (e *Endpoint, err error) {
	err = s.saveEndpoint(func(tx *session) (*Endpoint, error) {
		if e, err = readEndpoint(tx, id); err == nil {
			edit(e)
		}
		return e, err
	})
	return e, err
}

// DeleteEndpoint leaves only a marker, which tells other replicas and ends its deliveries.
func (s *Store) DeleteEndpoint(id EndpointID) error {
	_, err := s.UpdateEndpoint(id, func(e *Endpoint) { *e = Endpoint{ID: id, Closed: policy.Deleted, revision: e.revision} })
	return err
}

// save is one write of an endpoint.
type save struct {
	build   func(*session) (*Endpoint, error) // leaves it the revision that it had, if any
	missing error
}

func (s *Store) saveEndpoint(build func(*session) (*Endpoint, error)) error {
	one := &save{build: build}
	if err := s.updates.join(1, func(g *group) { g.saves = append(g.saves, one) }); err != nil {
		return err
	}
	return one.missing
}

// saveEndpoints keeps the revisions and the checksum as directory needs them.
func saveEndpoints(tx *session, saves []*save) error {
	if len(saves) == 0 {
		return nil
	}
	tx.recent.forget() // so that the next transaction catches up
	n := int64(len(saves))
	last, err := tx.count("revision", n+rand.Int64N(1<<30)) // first, since it is also the lock on endpoints
	if err != nil {
		return err
	}
	var changed int64
	for i, one := range saves {
		e, err := one.build(tx)
		if errors.Is(err, ErrNotFound) {
			one.missing = err
			continue
		} else if err != nil {
			return err
		}
		before := e.revision
		e.revision = last - n + 1 + int64(i)
		changed ^= before ^ e.share()
		if err := writeEndpoint(tx, e); err != nil {
			return err
		}
	}
	return tx.exec(`UPDATE counters SET value = (value | $1) - (value & $1) WHERE name = 'checksum'`, changed) // SQLite has no XOR
}

func writeEndpoint(tx *session, e *Endpoint) error {
	var allTypes int64
	if e.AllTypes {
		allTypes = 1
	}
	return tx.exec(`INSERT INTO endpoints (`+endpointColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (id) DO UPDATE SET revision = $2, url = $3, event_types = $4, all_types = $5, rate_limit = $6,
			signature = $7, secret = $8, old_secret = $9, old_secret_end = $10, closed = $11`,
		int64(e.ID), e.revision, e.URL, strings.Join(e.EventTypes, "\n"), allTypes, e.RateLimit,
		string(e.Signature), e.Secret, e.OldSecret, micros(e.OldSecretEnd), int64(e.Closed))
}

// Endpoint reads one that is not deleted.
func (s *Store) Endpoint(ctx context.Context, id EndpointID) (e *Endpoint, err error) {
	err = s.lookUp(ctx, func(db *session) error {
		e, err = readEndpoint(db, id)
		return err
	})
	return e, err
}

func readEndpoint(db *session, id EndpointID) (*Endpoint, error) {
	found, err := readEndpoints(db, `WHERE id = $1 AND closed <> $2`, int64(id), int64(policy.Deleted))
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, ErrNotFound)
	}
	return found[0], nil
}

// Endpoints lists those made after the given one, oldest first.
func (s *Store) Endpoints(ctx context.Context, after EndpointID, limit int) (page []*Endpoint, err error) {
	err = s.read(ctx, patiently, func(db *session) error {
		page, err = readEndpoints(db, `WHERE id > $1 AND closed <> $2 ORDER BY id LIMIT $3`, int64(after), int64(policy.Deleted), limit)
		return err
	})
	return page, err
}

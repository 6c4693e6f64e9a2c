package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/base64"
	"errors"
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
	EventTypes   []string // without line breaks; none means all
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
	rand.Read(random[:])
	e.OldSecret, e.OldSecretEnd = e.Secret, overlapEnd
	e.Secret = SecretPrefix + base64.StdEncoding.EncodeToString(random[:])
}

const selectEndpoints = `SELECT id, revision, url, event_types, rate_limit, signature, secret, old_secret, old_secret_end, closed
	FROM endpoints `

func scanEndpoint(row *sql.Rows) (*Endpoint, error) {
	var e Endpoint
	var types string
	var oldSecretEnd int64
	err := row.Scan(&e.ID, &e.revision, &e.URL, &types, &e.RateLimit, &e.Signature, &e.Secret, &e.OldSecret, &oldSecretEnd, &e.Closed)
	e.EventTypes = strings.FieldsFunc(types, func(r rune) bool { return r == '\n' })
	e.OldSecretEnd = fromMicros(oldSecretEnd)
	return &e, err
}

// CreateEndpoint gives the endpoint its ID and secret, and stores it.
func (s *Store) CreateEndpoint(e Endpoint) (*Endpoint, error) {
	e.ID = EndpointID(s.ids.next(time.Now()))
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
	_, err := s.UpdateEndpoint(id, func(e *Endpoint) { *e = Endpoint{ID: id, Closed: policy.Deleted} })
	return err
}

// save is one write of an endpoint.
type save struct {
	build   func(*session) (*Endpoint, error)
	missing error
}

func (s *Store) saveEndpoint(build func(*session) (*Endpoint, error)) error {
	one := &save{build: build}
	if err := s.updates.submit(1, func(g *group) { g.saves = append(g.saves, one) }); err != nil {
		return err
	}
	return one.missing
}

func saveEndpoints(tx *session, saves []*save) error {
	if len(saves) == 0 {
		return nil
	}
	tx.recent.forget()                            // so that the next group refreshes the directory
	last, err := tx.count("revision", len(saves)) // first, since it is also the lock on endpoints
	if err != nil {
		return err
	}
	for i, one := range saves {
		e, err := one.build(tx)
		if errors.Is(err, ErrNotFound) {
			one.missing = err
			continue
		} else if err != nil {
			return err
		}
		err = tx.execOften(`INSERT INTO endpoints VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (id) DO UPDATE
			SET revision = $2, url = $3, event_types = $4, rate_limit = $5, signature = $6,
				secret = $7, old_secret = $8, old_secret_end = $9, closed = $10`,
			int64(e.ID), last-int64(len(saves)-1-i), e.URL, strings.Join(e.EventTypes, "\n"), e.RateLimit, string(e.Signature),
			e.Secret, e.OldSecret, micros(e.OldSecretEnd), int64(e.Closed))
		if err != nil {
			return err
		}
	}
	return nil
}

// Endpoint reads one that is not deleted.
func (s *Store) Endpoint(ctx context.Context, id EndpointID) (e *Endpoint, err error) {
	err = s.read(ctx, func(db *session) error {
		e, err = readEndpoint(db, id)
		return err
	})
	return e, err
}

func readEndpoint(db *session, id EndpointID) (*Endpoint, error) {
	found, err := collect(db.query(selectEndpoints+`WHERE id = $1 AND closed <> $2`, int64(id), int64(policy.Deleted)), scanEndpoint)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, ErrNotFound
	}
	return found[0], nil
}

// Endpoints lists those made after the given one, oldest first.
func (s *Store) Endpoints(ctx context.Context, after EndpointID, limit int) (page []*Endpoint, err error) {
	err = s.read(ctx, func(db *session) error {
		page, err = collect(db.query(selectEndpoints+`WHERE id > $1 AND closed <> $2 ORDER BY id LIMIT $3`,
			int64(after), int64(policy.Deleted), limit), scanEndpoint)
		return err
	})
	return page, err
}

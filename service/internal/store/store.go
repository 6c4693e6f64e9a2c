// Package store keeps endpoints, events, deliveries and attempts, in SQLite or
// PostgreSQL. The SQL is written once; a dialect says how to connect, and how
// to run one statement for many rows.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"
)

// Memory is the location of a store that lasts only as long as its process.
const Memory = "memory"

var (
	// ErrNotFound says that no such endpoint or event exists.
	ErrNotFound = errors.New("not found")
	// ErrUnreachable marks a failure to open the store that may pass.
	ErrUnreachable = errors.New("the database is not reachable")

	errClosed = errors.New("the store is closed")
)

// meantForPostgres is a mistyped URL, or libpq's other form. As a SQLite path it would work, and hold a password.
var meantForPostgres = regexp.MustCompile(`(?i)^postgres(ql)?:|(^|\s)(host|dbname|user|password)=`)

// IsMemory also knows SQLite's own name for Memory.
func IsMemory(location string) bool { return strings.EqualFold(strings.Trim(location, ":"), Memory) }

//go:embed migrations
var migrations embed.FS

// dialect is all that differs between the two databases.
type dialect struct {
	db      *sql.DB
	goose   goose.Dialect
	folder  string // of the migrations
	begin   string
	remote  bool // calls cross a network, and transactions can run side by side
	private bool // only the writer's connection sees the data
	// exclude keeps other replicas from migrating at the same time.
	exclude func(context.Context) (release func(), err error)
}

// Store is safe for concurrent use, and several replicas may share its database.
type Store struct {
	dialect
	ids       ids
	endpoints directory
	prepared  sync.Map // the pool's statements
	relay     atomic.Pointer[Relay]
	// A locked delivery must not hold up publishing, so where the database
	// allows it these are two writers.
	intake, updates *writer
	publishFailed   atomic.Int64 // when, unless a publish has succeeded since
}

// Open connects to Memory, a SQLite path or a postgres:// URL, and migrates it.
// A replica that stalls inside a transaction loses its locks after lease.
func Open(ctx context.Context, location string, lease time.Duration) (*Store, error) {
	var d dialect
	var err error
	switch scheme, _, isURL := strings.Cut(location, "://"); {
	case !isURL && meantForPostgres.MatchString(location):
		err = errPostgresURL
	case !isURL:
		d, err = openSQLite(location)
	case scheme == "postgres" || scheme == "postgresql":
		d, err = openPostgres(location, lease)
	default:
		err = fmt.Errorf("%s:// is not supported: give memory, a SQLite path or a postgres:// URL", scheme)
	}
	if err != nil {
		return nil, err
	}
	if err := d.migrate(ctx); err != nil {
		d.db.Close()
		return nil, markUnreachable(err)
	}
	s := &Store{dialect: d}
	s.intake = startWriter(s)
	s.updates = s.intake
	if d.remote {
		s.updates = startWriter(s)
	}
	err = s.transact(func(tx *session) (err error) {
		s.ids.replica, err = tx.count("starts", 1)
		return err
	})
	if err != nil {
		s.Close()
		return nil, markUnreachable(err)
	}
	return s, nil
}

func (d dialect) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations/"+d.folder)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(d.goose, d.db, files, goose.WithTableName("hookforge_migrations"))
	if err != nil {
		return err
	}
	release, err := d.exclude(ctx)
	if err != nil {
		return err
	}
	defer release()
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	found, known, err := provider.GetVersions(ctx)
	if err == nil && found > known {
		err = fmt.Errorf("the database has schema version %d, and this program knows only %d: upgrade it", found, known)
	}
	return err
}

func markUnreachable(err error) error {
	if sqliteBusy(err) || postgresDown(err) {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return err
}

// Close finishes the writes under way and disconnects.
func (s *Store) Close() error {
	s.intake.stop()
	s.updates.stop()
	return s.db.Close()
}

// Probe reports whether the store takes writes.
func (s *Store) Probe() error {
	// A nearly full disk takes a small write and refuses an event.
	if time.Since(fromMicros(s.publishFailed.Load())) < 2*time.Second {
		return errors.New("the latest event could not be stored")
	}
	return s.transact(func(tx *session) error {
		_, err := tx.count("probes", 1)
		return err
	})
}

// AdoptKey stores an API key's hash unless there is one, and returns the one in force.
func (s *Store) AdoptKey(hash []byte) (inForce []byte, err error) {
	err = s.transact(func(tx *session) error {
		if err := tx.exec(`INSERT INTO api_key VALUES (1, $1) ON CONFLICT DO NOTHING`, hash); err != nil {
			return err
		}
		return tx.query(`SELECT hash FROM api_key`).scanOne(&inForce)
	})
	return inForce, err
}

// RevokeKey forgets the key that AdoptKey stored.
func (s *Store) RevokeKey() error {
	return s.transact(func(tx *session) error { return tx.exec(`DELETE FROM api_key`) })
}

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

func fromMicros(n int64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.UnixMicro(n)
}

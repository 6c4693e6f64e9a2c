// Package store keeps endpoints, events, deliveries and attempts, in SQLite or
// PostgreSQL. The SQL is the same for both, but for the statements that run for many rows at once.
package store

import (
	"cmp"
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

	"github.com/hookforge/hookforge/service/pgurl"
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
	clock    clock
	ids      ids
	prepared sync.Map // the pool's statements
	relay    atomic.Pointer[Relay]
	// A locked delivery must not hold up publishing, so where the database
	// allows it these are two writers.
	intake, updates *writer
	groups          atomic.Int64 // written so far
	publishFailed   atomic.Int64 // when, unless a publish has succeeded since

	life   context.Context
	cutOff context.CancelFunc
	chores sync.WaitGroup
}

// Options say what to open.
type Options struct {
	Location string           // Memory, a SQLite path or a postgres:// URL
	Lease    time.Duration    // a replica that stalls inside a transaction loses its locks within it
	Wall     func() time.Time // the machine's clock
}

// Open connects to the database, and migrates it.
func Open(ctx context.Context, o Options) (*Store, error) {
	d, err := connect(o)
	if err != nil {
		return nil, err
	}
	if err := d.migrate(ctx); err != nil {
		d.db.Close()
		return nil, markUnreachable(err)
	}
	s := &Store{dialect: d, clock: clock{wall: o.Wall, started: time.Now(), marked: -1}}
	s.life, s.cutOff = context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, s.cutOff)()
	s.intake = startWriter(s)
	s.updates = s.intake
	if d.remote {
		s.updates = startWriter(s)
	} else if !d.private {
		s.chores.Go(s.checkpointWhenIdle)
	}
	err = s.transact(promptly, func(tx *session) (err error) {
		if s.ids.replica, err = tx.count("starts", 1); err != nil {
			return err
		}
		return s.shareClock(tx)
	})
	if err != nil {
		s.Close()
		return nil, cmp.Or(ctx.Err(), markUnreachable(err))
	}
	return s, nil
}

func connect(o Options) (dialect, error) {
	switch scheme, _, isURL := strings.Cut(o.Location, "://"); {
	case !isURL && meantForPostgres.MatchString(o.Location):
		return dialect{}, pgurl.ErrInvalid
	case !isURL:
		return openSQLite(o.Location)
	case scheme == "postgres" || scheme == "postgresql":
		return openPostgres(o.Location, o.Lease)
	default:
		return dialect{}, fmt.Errorf("%s:// is not supported: give memory, a SQLite path or a postgres:// URL", scheme)
	}
}

func (d dialect) migrations() (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations/"+d.folder)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(d.goose, d.db, files, goose.WithTableName("hookforge_migrations"))
}

func (d dialect) migrate(ctx context.Context) error {
	provider, err := d.migrations()
	if err != nil {
		return err
	}
	release, err := d.exclude(ctx)
	if err != nil {
		return err
	}
	defer release()
	if _, err := provider.Up(ctx); err != nil {
		return explainMissingTable(err)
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

// CutOff makes writes fail from now on, those that wait for PostgreSQL included.
func (s *Store) CutOff() { s.cutOff() }

// Close finishes the writes under way and disconnects.
func (s *Store) Close() error {
	s.intake.stop()
	s.updates.stop()
	s.cutOff()
	s.chores.Wait()
	return s.db.Close()
}

// Probe reports whether the store takes writes.
func (s *Store) Probe() error {
	// A nearly full disk takes a small write and refuses an event.
	if s.Now().Sub(fromMicros(s.publishFailed.Load())) < 2*time.Second {
		return errors.New("the latest event could not be stored")
	}
	return s.transact(promptly, func(tx *session) error {
		_, err := tx.count("probes", 1)
		return err
	})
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

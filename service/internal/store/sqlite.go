package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

func openSQLite(path string) (dialect, error) {
	d := dialect{goose: goose.DialectSQLite3, folder: "sqlite", begin: "BEGIN IMMEDIATE"}
	var err error
	if IsMemory(path) {
		d.private = true
		d.exclude = func(context.Context) (func(), error) { return func() {}, nil }
		if d.db, err = sql.Open("sqlite", ":memory:?_pragma=temp_store(memory)"); err == nil {
			d.db.SetMaxOpenConns(1)
		}
		return d, err
	}

	if path, err = filepath.Abs(path); err != nil {
		return d, err
	}
	// The file will hold secrets, and SQLite would let everyone read it.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return d, err
	}
	_, _ = sqlite.Fdatasync(true) // as durable as fsync, which stays where this is not offered
	options := url.Values{"_pragma": {
		"busy_timeout(10000)", "synchronous(full)", "fullfsync(on)", "temp_store(memory)",
		"cache_size(-8192)", "wal_autocheckpoint(2000)", "journal_size_limit(67108864)",
	}}
	address := url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}
	if d.db, err = sql.Open("sqlite", address.String()); err != nil {
		return d, err
	}
	d.db.SetMaxOpenConns(5)
	d.db.SetMaxIdleConns(5)
	d.exclude = func(ctx context.Context) (func(), error) { return excludeSQLite(ctx, d.db, path) }
	return d, nil
}

// excludeSQLite locks the folder: closing a descriptor of the file itself would drop SQLite's locks on it.
func excludeSQLite(ctx context.Context, db *sql.DB, path string) (func(), error) {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err == nil {
		_, err = db.ExecContext(ctx, "PRAGMA page_size = 8192; PRAGMA journal_mode = wal")
	}
	if err != nil {
		folder.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return func() { folder.Close() }, nil
}

// checkpointWhenIdle moves what was written from the WAL into the database's own
// file, so that a copy of that file is whole. SQLite would wait for the WAL to fill.
func (s *Store) checkpointWhenIdle() {
	tick := time.NewTicker(500 * time.Millisecond)
	defer tick.Stop()
	for {
		before := s.groups.Load()
		select {
		case <-s.life.Done():
			return
		case <-tick.C:
		}
		if s.groups.Load() == before {
			_, _ = s.db.Exec(`PRAGMA wal_checkpoint(PASSIVE)`) // what it leaves, the next one takes
		}
	}
}

func sqliteBusy(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&0xff == sqlite3.SQLITE_BUSY
}

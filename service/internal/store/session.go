package store

import (
	"context"
	"database/sql"
	"slices"
	"sync"
	"time"
)

// A connection can go silent for good, after a fail-over or when a firewall forgets it,
// and only a time limit tells. So each call to PostgreSQL has the shortest that its work allows.
const (
	atOnce    = 2 * time.Second  // no work at all
	promptly  = 5 * time.Second  // work of a bounded size: all that publishing and delivering wait for
	patiently = 30 * time.Second // work that grows with the tables
)

// session runs statements: on a writer's connection inside a transaction, or on the pool.
type session struct {
	ctx    context.Context
	remote bool
	on     interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
		PrepareContext(context.Context, string) (*sql.Stmt, error)
	}
	prepared *sync.Map // of *sql.Stmt, by text
	// These are a writer's.
	endpoints *directory
	recent    *recent
}

// read runs queries outside any transaction.
func (s *Store) read(ctx context.Context, limit time.Duration, queries func(*session) error) error {
	if s.private {
		return s.transact(limit, queries)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := queries(&session{ctx: ctx, remote: s.remote, on: s.db, prepared: &s.prepared})
	if s.remote && ctx.Err() == context.DeadlineExceeded {
		s.dropIdle()
	}
	return err
}

// lookUp is read for a bounded number of rows, by an index. SQLite needs no
// deadline for that, and watching one would cost two goroutines a query.
func (s *Store) lookUp(ctx context.Context, queries func(*session) error) error {
	if s.remote || s.private {
		return s.read(ctx, promptly, queries)
	}
	return queries(&session{ctx: context.Background(), on: s.db, prepared: &s.prepared})
}

// result is the rows of a query, or its error. One of its methods must be called.
type result struct {
	rows *sql.Rows
	err  error
}

func (s *session) query(statement string, args ...any) result {
	rows, err := s.on.QueryContext(s.ctx, statement, args...) //nolint:rowserrcheck // result.each does
	return result{rows, err}
}

func (r result) each(read func(*sql.Rows) error) error {
	if r.err != nil {
		return r.err
	}
	defer r.rows.Close()
	for r.rows.Next() {
		if err := read(r.rows); err != nil {
			return err
		}
	}
	return r.rows.Err()
}

func (r result) scanOne(into ...any) error {
	outcome := ErrNotFound
	err := r.each(func(row *sql.Rows) error {
		outcome = nil
		return row.Scan(into...)
	})
	if err != nil {
		return err
	}
	return outcome
}

func collect[T any](r result, scan func(*sql.Rows) (T, error)) (all []T, err error) {
	err = r.each(func(row *sql.Rows) error {
		item, err := scan(row)
		all = append(all, item)
		return err
	})
	return all, err
}

// count raises a counter. Its row stays locked, so counts are committed in order.
func (s *session) count(name string, by int64) (n int64, err error) {
	err = s.queryOften(`UPDATE counters SET value = value + $2 WHERE name = $1 RETURNING value`, name, by).scanOne(&n)
	return n, err
}

// bulk is a statement to run for many rows: in SQLite again and again, and in PostgreSQL once, over arrays, to save round trips.
// A failure rolls back the whole transaction anyway, and saying OR FAIL spares SQLite a journal for each statement.
type bulk struct {
	oneRow, manyRows string
	width            int // parameters
}

// run takes the parameters of all rows, laid end to end. Only a SELECT has a read.
func (s *session) run(b *bulk, values []any, read func(*sql.Rows) error) error {
	statement := b.oneRow
	if s.remote && len(values) > 0 {
		statement, values = b.manyRows, columns(values, b.width)
	}
	for args := range slices.Chunk(values, b.width) {
		var err error
		if read == nil {
			err = s.exec(statement, args...)
		} else {
			err = s.queryOften(statement, args...).each(read)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// exec keeps its statement prepared. PostgreSQL's driver does that by itself.
func (s *session) exec(text string, args ...any) error {
	if s.remote {
		_, err := s.on.ExecContext(s.ctx, text, args...)
		return err
	}
	statement, err := s.prepare(text)
	if err == nil {
		_, err = statement.ExecContext(s.ctx, args...)
	}
	return err
}

// queryOften is query for a statement that is kept prepared.
func (s *session) queryOften(text string, args ...any) result {
	if s.remote {
		return s.query(text, args...)
	}
	statement, err := s.prepare(text)
	if err != nil {
		return result{err: err}
	}
	rows, err := statement.QueryContext(s.ctx, args...) //nolint:rowserrcheck // result.each does
	return result{rows, err}
}

func (s *session) prepare(text string) (*sql.Stmt, error) {
	if kept, ok := s.prepared.Load(text); ok {
		return kept.(*sql.Stmt), nil
	}
	statement, err := s.on.PrepareContext(s.ctx, text)
	if err != nil {
		return nil, err
	}
	kept, raced := s.prepared.LoadOrStore(text, statement)
	if raced {
		statement.Close()
	}
	return kept.(*sql.Stmt), nil
}

package store

import (
	"context"
	"database/sql"
	"slices"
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
	prepared map[*bulk]*sql.Stmt
}

// read runs queries outside any transaction.
func (s *Store) read(ctx context.Context, queries func(*session) error) error {
	if s.private {
		return s.transact(queries)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return queries(&session{ctx: ctx, remote: s.remote, on: s.db})
}

func (s *session) exec(statement string, args ...any) error {
	_, err := s.on.ExecContext(s.ctx, statement, args...)
	return err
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
func (s *session) count(name string) (n int64, err error) {
	err = s.query(`UPDATE counters SET value = value + 1 WHERE name = $1 RETURNING value`, name).scanOne(&n)
	return n, err
}

// The types of a bulk statement's parameters: int64, string and []byte.
const integer, text, blob = "bigint", "text", "bytea"

// bulk is a statement that is written for one row and run for many: in SQLite
// again and again, and in PostgreSQL once, over arrays, to save round trips.
type bulk struct {
	oneRow, manyRows string
	types            []string
}

func newBulk(statement string, types ...string) *bulk {
	return &bulk{statement, overArrays(statement, types), types}
}

func integers(n int) []string { return slices.Repeat([]string{integer}, n) }

// run takes the parameters of all rows, laid end to end. Only a SELECT has a read.
func (s *session) run(b *bulk, values []any, read func(*sql.Rows) error) (err error) {
	switch {
	case len(values) == 0:
		return nil
	case s.remote && read == nil:
		return s.exec(b.manyRows, columns(values, b.types)...)
	case s.remote:
		return s.query(b.manyRows, columns(values, b.types)...).each(read)
	}
	statement := s.prepared[b]
	if statement == nil {
		if statement, err = s.on.PrepareContext(s.ctx, b.oneRow); err != nil {
			return err
		}
		s.prepared[b] = statement
	}
	for row := range slices.Chunk(values, len(b.types)) {
		if read == nil {
			_, err = statement.ExecContext(s.ctx, row...)
		} else {
			var r result
			r.rows, r.err = statement.QueryContext(s.ctx, row...) //nolint:rowserrcheck // result.each does
			err = r.each(read)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

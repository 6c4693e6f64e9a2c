package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// callTimeout bounds a transaction or a read, since a lost network gives no error.
const callTimeout = 30 * time.Second

// Every statement is written for an index. A plan is cached while the tables
// are still empty, when a scan would look best, so scans are ruled out.
// The timeouts free the locks of a replica that has stalled, and commits are always synced.
const sessionSettings = `
	SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
	SET enable_material = off; SET enable_memoize = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
	SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = %d; SET tcp_user_timeout = %[1]d;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// errPostgresURL does not quote the URL, since the password cannot always be found in a broken one.
var errPostgresURL = errors.New("not a valid URL of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE")

func openPostgres(address string, lease time.Duration) (dialect, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return dialect{}, errPostgresURL
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, fmt.Sprintf(sessionSettings, lease.Milliseconds()))
		return err
	}))
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)
	return dialect{
		db: db, goose: goose.DialectPostgres, folder: "postgres", begin: "BEGIN", remote: true,
		exclude: func(ctx context.Context) (func(), error) { return excludePostgres(ctx, db) },
	}, nil
}

func excludePostgres(ctx context.Context, db *sql.DB) (func(), error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	release := func() { _ = tx.Rollback() }
	_, err = tx.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = 0;
		SELECT pg_advisory_xact_lock(hashtext('hookforge ' || coalesce(current_schema(), '')))`)
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// postgresDown tells a server that is away, starting or full from one that refuses us.
func postgresDown(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		class := refusal.Code[:2]
		return class == "08" || class == "53" || class == "57"
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

var valuesList = regexp.MustCompile(`VALUES \((.*?)\)`)

// overArrays rewrites a statement for one row into a statement for many, whose
// parameters are arrays of the given types. A SELECT also locks what it reads from d.
func overArrays(statement string, types []string) string {
	arrays, names := make([]string, len(types)), make([]string, len(types))
	for i, name := range types {
		arrays[i], names[i] = fmt.Sprintf("$%d::%s[]", i+1, name), fmt.Sprintf("p%d", i+1)
		statement = strings.Replace(statement, "?", "given."+names[i], 1)
	}
	source := fmt.Sprintf("unnest(%s) given(%s)", strings.Join(arrays, ", "), strings.Join(names, ", "))
	switch verb := strings.Fields(statement)[0]; verb {
	case "INSERT":
		statement = valuesList.ReplaceAllString(statement, "SELECT $1 FROM @")
	case "UPDATE":
		statement = strings.Replace(statement, "WHERE", "FROM @ WHERE", 1)
	default:
		statement = strings.Replace(statement, "FROM", "FROM @ CROSS JOIN", 1) + " FOR UPDATE OF d"
	}
	return strings.Replace(statement, "@", source, 1)
}

// columns turns rows, laid end to end, into one typed array a column.
func columns(values []any, types []string) []any {
	arrays := make([]any, len(types))
	for i, name := range types {
		switch name {
		case integer:
			arrays[i] = column[int64](values[i:], len(types))
		case text:
			arrays[i] = column[string](values[i:], len(types))
		case blob:
			arrays[i] = column[[]byte](values[i:], len(types))
		}
	}
	return arrays
}

func column[T any](values []any, stride int) []T {
	array := make([]T, 0, len(values)/stride+1)
	for i := 0; i < len(values); i += stride {
		array = append(array, values[i].(T))
	}
	return array
}

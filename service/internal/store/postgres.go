package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/hookforge/hookforge/service/pgurl"
)

const (
	leastPostgres       = 14
	postgresConnections = 8
)

// Every statement is written for an index. A plan is cached while the tables
// are still empty, when a scan would look best, so scans are ruled out.
// The timeouts free the locks of a replica that has stalled, and commits are always synced.
const sessionSettings = `
	SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
	SET enable_material = off; SET enable_memoize = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
	SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = %d; SET tcp_user_timeout = %[1]d;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// parseURL drops the driver's own error, which quotes the URL.
func parseURL(address string) (*pgx.ConnConfig, error) {
	escaped, err := pgurl.Escape(address)
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(escaped)
	if err != nil {
		return nil, pgurl.ErrInvalid
	}
	return config, nil
}

func openPostgres(address string, lease time.Duration) (dialect, error) {
	config, err := parseURL(address)
	if err != nil {
		return dialect{}, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, promptly)
	config.ValidateConnect = validate // in place of target_session_attrs: only a primary will do
	// PgBouncer refuses a search path among a connection's parameters, and takes it as a setting.
	path := config.RuntimeParams["search_path"]
	delete(config.RuntimeParams, "search_path")
	db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		err := setUpSession(ctx, conn, path, min(lease, promptly))
		if err != nil {
			conn.Close(ctx)
		}
		return err
	}))
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	return dialect{
		db: db, goose: goose.DialectPostgres, folder: "postgres", begin: "BEGIN", remote: true,
		exclude: func(ctx context.Context) (func(), error) { return excludePostgres(ctx, db) },
	}, nil
}

// validate also passes over a standby, for the next host in the URL.
func validate(ctx context.Context, conn *pgconn.PgConn) error {
	var major int
	version := conn.ParameterStatus("server_version")
	if _, err := fmt.Sscanf(version, "%d", &major); err == nil && major < leastPostgres {
		return fmt.Errorf("the server is PostgreSQL %s, and %d or later is needed", version, leastPostgres)
	}
	return pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, conn)
}

func setUpSession(ctx context.Context, conn *pgx.Conn, path string, stall time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, promptly)
	defer cancel()
	_, err := conn.Exec(ctx, fmt.Sprintf(sessionSettings, stall.Milliseconds()))
	if err == nil && path != "" {
		_, err = conn.Exec(ctx, `SELECT set_config('search_path', $1, false)`, path)
	}
	return err
}

// dropIdle is for when a connection has failed. The others are likely to share its fate, and each would take seconds to show it.
func (s *Store) dropIdle() {
	s.db.SetMaxIdleConns(0)
	s.db.SetMaxIdleConns(postgresConnections)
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

// explainMissingTable is for a migration, which reports the table that it could not make as one that it cannot find.
func explainMissingTable(err error) error {
	const undefinedTable = "42P01"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == undefinedTable {
		return fmt.Errorf("the tables could not be made: search_path must name a schema that exists, and on which the role has CREATE (%w)", err)
	}
	return err
}

// PgBouncer gives every refusal the code of a protocol violation. These are the ones that may pass.
var bouncerBusy = regexp.MustCompile(`no more connections|server login has been failing|cannot connect|^\w+_timeout$|` +
	`server conn crashed|shutting down|is disabled|does not allow connections`)

// postgresDown tells a server that is away, starting, full or not yet promoted from one that refuses us.
func postgresDown(err error) bool {
	const protocolViolation, readOnly = "08P01", "25006"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if refusal.Code == protocolViolation {
			return bouncerBusy.MatchString(refusal.Message)
		}
		class := refusal.Code[:2]
		return class == "08" || class == "53" || class == "57" || refusal.Code == readOnly
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, pgconn.ErrReadOnlyConnection)
}

// columns turns rows, laid end to end, into one typed array a column.
func columns(values []any, width int) []any {
	arrays := make([]any, width)
	for i := range arrays {
		switch values[i].(type) {
		case int64:
			arrays[i] = column[int64](values[i:], width)
		case string:
			arrays[i] = column[string](values[i:], width)
		case []byte:
			arrays[i] = column[[]byte](values[i:], width)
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

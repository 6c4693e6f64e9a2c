package target

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const databaseTimeout = 10 * time.Second

// storeVariable reads a store that is written as $NAME.
func storeVariable(store string) (name string, ok bool) {
	t, err := parseText(store, verbatim)
	if err != nil || len(t) != 1 || t[0].variable == "" {
		return "", false
	}
	return t[0].variable, fromEnvironment(t[0].variable)
}

// parsePostgres drops the parser's own error, which quotes the URL.
func parsePostgres(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" {
		return nil, errors.New("the store is not a postgres:// URL")
	}
	if strings.Contains(u.EscapedPath()+u.Fragment, "@") {
		return nil, errors.New("the store's URL has an @ after its host: in a password, write / as %2F and # as %23")
	}
	return u, nil
}

// openStore returns the reference service's store for this run. On PostgreSQL
// that is a new schema, which Close drops.
func (s *Sender) openStore(ctx context.Context) (string, error) {
	store := s.plan.settings.Store
	if name, isVariable := storeVariable(store); isVariable {
		store = os.Getenv(name)
	}
	switch store {
	case Memory:
		return Memory, nil
	case SQLite:
		return filepath.Join(s.env.Dir, "hookforge.db"), nil
	}
	u, err := parsePostgres(store)
	if err != nil {
		return "", err
	}
	store = u.String() // with any @ in the password escaped: the driver would take the rest for the host
	schema := "hookforge_" + strings.ToLower(identifier(s.env.Run))
	if err := execute(ctx, store, "CREATE SCHEMA "+schema); err != nil {
		return "", fmt.Errorf("make the run's schema on PostgreSQL: %w", err)
	}
	s.dropStore = func() error {
		if err := execute(context.Background(), store, "DROP SCHEMA "+schema+" CASCADE"); err != nil {
			return fmt.Errorf("drop the schema %s on PostgreSQL: %w", schema, err)
		}
		return nil
	}
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return u.String(), nil
}

func execute(ctx context.Context, address, statement string) error {
	// An interrupt must not hide a schema that was made after all.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), databaseTimeout)
	defer cancel()
	config, err := pgxpool.ParseConfig(address) // which also takes the pool_ parameters
	if err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

// identifier keeps the characters that any sender and database take in a name.
func identifier(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
}

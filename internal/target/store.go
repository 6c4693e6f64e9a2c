package target

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/link"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/hookforge/hookforge/service/pgurl"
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

func (s Settings) store() string {
	if name, isVariable := storeVariable(s.Store); isVariable {
		return os.Getenv(name)
	}
	return s.Store
}

func (s Settings) onPostgres() bool { return s.store() != SQLite && s.store() != Memory }

// parsePostgres drops the parser's own error, which quotes the URL.
func parsePostgres(address string) (*url.URL, error) {
	escaped, err := pgurl.Escape(address)
	u, malformed := url.Parse(escaped)
	if err != nil || malformed != nil {
		return nil, fmt.Errorf("the store is %w", pgurl.ErrInvalid)
	}
	return u, nil
}

// openStore returns the reference service's store for this run. On PostgreSQL
// that is a new schema, which Close drops.
func (s *Sender) openStore(ctx context.Context) (string, error) {
	store := s.plan.settings.store()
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
	store = u.String()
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
	if s.env.BreaksLinks {
		config, _ := pgx.ParseConfig(store) // it has just been connected to
		network, address := pgconn.NetworkAddress(config.Host, config.Port)
		if u.Host, err = s.openLink(StoreLink, "", link.Address{Network: network, Address: address}); err != nil {
			return "", err
		}
		query.Del("host")
		query.Del("port")
	}
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return u.String(), nil
}

func execute(ctx context.Context, address, statement string) error {
	// An interrupt must not hide a schema that was made after all.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), databaseTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9]`)

// identifier keeps the characters that any sender and database take in a name.
func identifier(name string) string { return unfitForName.ReplaceAllString(name, "_") }

package store

import (
	"context"
	"errors"
)

const selectKey = `SELECT hash FROM api_key`

// AdoptKey stores an API key's hash unless there is one, and returns the one in force.
func (s *Store) AdoptKey(hash []byte) (inForce []byte, err error) {
	err = s.transact(promptly, func(tx *session) error {
		if err := tx.exec(`INSERT INTO api_key VALUES (1, $1) ON CONFLICT DO NOTHING`, hash); err != nil {
			return err
		}
		return tx.query(selectKey).scanOne(&inForce)
	})
	return inForce, err
}

// RevokeKey forgets the key that AdoptKey stored.
func (s *Store) RevokeKey() error {
	return s.transact(promptly, func(tx *session) error { return tx.exec(`DELETE FROM api_key`) })
}

// Key is the hash that AdoptKey stored, or nil once it is revoked.
func (s *Store) Key(ctx context.Context) (hash []byte, err error) {
	err = s.lookUp(ctx, func(db *session) error { return db.queryOften(selectKey).scanOne(&hash) })
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return hash, err
}

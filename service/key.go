package service

import (
	"bytes"
	"context"
	"crypto/rand"
	"time"

	"github.com/hookforge/hookforge/service/internal/api"
)

const minKeyLength = 16

// adoptKey takes the given API key, or else the one made on the first start.
// Giving a key revokes that one for good, so that a start without the flag cannot bring it back.
func (s *service) adoptKey() (err error) {
	if s.APIKey != "" {
		s.keyHash = api.HashKey([]byte(s.APIKey))
		return s.store.RevokeKey()
	}
	key := "hf_" + rand.Text()
	made := api.HashKey([]byte(key))
	if s.keyHash, err = s.store.AdoptKey(made); err != nil {
		return err
	}
	if bytes.Equal(s.keyHash, made) {
		s.NewKey(key)
	} else {
		s.log.Info().Msg("the API key is the one printed at the first start; --api-key sets another")
	}
	return nil
}

// watchKey notices when another replica revokes the made key that this one uses.
func (s *service) watchKey(ctx context.Context) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for s.APIKey == "" {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		// While the store is away the key can do nothing but read metrics.
		if inForce, err := s.store.Key(ctx); err == nil && !bytes.Equal(inForce, s.keyHash) {
			s.keyRevoked.Store(true)
			s.log.Error().Msg("the API key has been revoked: this replica goes on delivering, but takes no calls until it is restarted with --api-key")
			return
		}
	}
}

// key is the hash of the key in force, or nil.
func (s *service) key() []byte {
	if s.keyRevoked.Load() {
		return nil
	}
	return s.keyHash
}

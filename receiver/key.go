package receiver

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"errors"
	"fmt"
	"hash"
	"strings"
	"sync"
)

// key is one endpoint's secret: an ed25519 public key, or else HMACs that are already keyed with it.
type key struct {
	signature *locator // finds the signatures of its kind
	public    ed25519.PublicKey
	signers   sync.Pool
}

type signer struct {
	mac              hash.Hash
	sum              []byte // for ed25519, the whole signed text
	offered, encoded []byte
}

// newKey's errors do not quote the secret.
func (c *scheme) newKey(secret string) (*key, error) {
	if c.newHash == nil || c.library.ed25519Prefix != "" && isEd25519Key(secret) {
		public, err := c.publicKey(secret)
		if err != nil {
			return nil, err
		}
		return &key{signature: &c.ed25519Signature, public: public, signers: sync.Pool{New: func() any { return &signer{} }}}, nil
	}
	raw, err := c.decodeKey(nil, []byte(secret))
	if err != nil {
		return nil, fmt.Errorf("the secret is not %s, as this signature scheme needs", c.keyFormat)
	}
	if len(raw) == 0 {
		return nil, errors.New("the secret is empty")
	}
	return &key{signature: &c.signature, signers: sync.Pool{New: func() any { return &signer{mac: hmac.New(c.newHash, raw)} }}}, nil
}

func isEd25519Key(secret string) bool {
	return strings.HasPrefix(secret, "whpk_") || strings.HasPrefix(secret, "whsk_")
}

func (c *scheme) publicKey(secret string) (ed25519.PublicKey, error) {
	kind, decode := "", c.decodeKey
	if isEd25519Key(secret) {
		kind, secret, _ = strings.Cut(secret, "_")
		decode = keyFormats["base64"]
	}
	switch raw, err := decode(nil, []byte(secret)); {
	case err != nil || strings.HasPrefix(secret, "whsec_"):
	case kind != "whsk" && len(raw) == ed25519.PublicKeySize:
		return raw, nil
	case kind == "whsk" && len(raw) >= ed25519.SeedSize:
		// A private key is written as its seed, with or without the public key after it.
		if private := ed25519.NewKeyFromSeed(raw[:ed25519.SeedSize]); len(raw) == ed25519.SeedSize || bytes.Equal(raw, private) {
			return private.Public().(ed25519.PublicKey), nil
		}
	}
	return nil, fmt.Errorf("the secret is not an ed25519 key: that is a public key of 32 bytes, in %s or in base64 after whpk_, or a private key of 32 or 64 bytes, in base64 after whsk_", c.keyFormat)
}

// read takes in a request's signed text.
func (s *signer) read(parts []part, m message) {
	s.sum = s.sum[:0]
	if s.mac == nil {
		for _, part := range parts {
			s.sum = append(s.sum, part(m)...)
		}
		return
	}
	s.mac.Reset()
	for _, part := range parts {
		s.mac.Write(part(m))
	}
	s.sum = s.mac.Sum(s.sum)
}

// fits reports whether a signature is this key's, over the text that s has read.
func (k *key) fits(s *signer, signature []byte) bool {
	if k.public != nil {
		return ed25519.Verify(k.public, s.sum, signature)
	}
	return hmac.Equal(signature, s.sum)
}

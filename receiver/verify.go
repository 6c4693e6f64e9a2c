package receiver

import (
	"crypto/hmac"
	"errors"
	"fmt"
	"hash"
	"sync"
)

// headers gives a request's header by name. The lines of a repeated one are joined by commas.
type headers interface{ get(name string) []byte }

// key is one endpoint's secret, with HMACs that are already keyed with it.
type key struct{ signers sync.Pool }

type signer struct {
	mac          hash.Hash
	sum, offered []byte
}

// newKey's errors do not quote the secret.
func (c *scheme) newKey(secret string) (*key, error) {
	raw, err := c.decodeKey(nil, []byte(secret))
	if err != nil {
		return nil, fmt.Errorf("the secret is not %s, as this signature scheme needs", c.keyFormat)
	}
	if len(raw) == 0 {
		return nil, errors.New("the secret is empty")
	}
	return &key{signers: sync.Pool{New: func() any { return &signer{mac: hmac.New(c.newHash, raw)} }}}, nil
}

// verdict is what verifying one request found.
type verdict struct {
	flaw   Flaw
	reason string
	signed int64 // Unix seconds, or 0
}

// A timestamp past this, in about the year 5000, is in the wrong unit.
const lastPlausibleSecond = 1e11

func (c *scheme) verify(k *key, h headers, id string, body []byte) verdict {
	text := h.get(c.signature.header)
	if len(text) == 0 {
		return verdict{flaw: Missing, reason: "no " + c.signature.header + " header"}
	}
	var v verdict
	var timestamp []byte
	if c.timestamp != nil {
		if timestamp = c.timestamp.first(h.get(c.timestamp.header)); len(timestamp) == 0 {
			return verdict{flaw: Missing, reason: "no timestamp in the " + c.timestamp.header + " header"}
		}
		at, err := c.parseTime(string(timestamp))
		if err != nil || at.Unix() <= 0 || at.Unix() > lastPlausibleSecond {
			return verdict{flaw: Wrong, reason: "the timestamp is not in the scheme's format"}
		}
		v.signed = at.Unix()
	}
	switch offered := c.signature.find(make([][]byte, 0, 4), text); {
	case len(offered) == 0:
		v.flaw, v.reason = Wrong, "the "+c.signature.header+" header holds no signature in the scheme's form"
	case k == nil:
		v.flaw, v.reason = Wrong, "the endpoint has no secret"
	default:
		s := k.signers.Get().(*signer)
		defer k.signers.Put(s)
		c.sign(s, message{headers: h, id: id, timestamp: timestamp, body: body})
		if !c.matches(s, offered) {
			v.flaw, v.reason = Wrong, "no signature matches the secret and the signed text"
		}
	}
	return v
}

func (c *scheme) sign(s *signer, m message) {
	if c.headerList != nil {
		m.headerNames = c.headerList.first(m.get(c.headerList.header))
	}
	s.mac.Reset()
	for _, part := range c.signed {
		s.mac.Write(part(m))
	}
	s.sum = s.mac.Sum(s.sum[:0])
}

func (c *scheme) matches(s *signer, signatures [][]byte) bool {
	for _, encoded := range signatures {
		var err error
		if s.offered, err = c.decode(s.offered[:0], encoded); err == nil && hmac.Equal(s.offered, s.sum) {
			return true
		}
	}
	return false
}

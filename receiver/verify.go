package receiver

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
)

// headers gives a request's header by name. The lines of a repeated one are joined by commas.
type headers interface{ get(name string) []byte }

// verdict is what verifying one request found.
type verdict struct {
	flaw   Flaw
	reason string
	signed int64 // Unix seconds, or 0
}

// Verify returns nil if a request is signed with the secret, and otherwise says why not.
// The event's ID is needed only by a scheme that signs $id. A preset may refuse a request for its age.
func (s Signature) Verify(secret string, header http.Header, id string, body []byte) error {
	c, err := s.compile()
	if err != nil {
		return err
	}
	k, err := c.newKey(secret)
	if err != nil {
		return err
	}
	if v := c.verify(k, &httpCaller{request: &http.Request{Header: header, Host: header.Get("Host")}}, id, body); v.flaw != "" {
		return errors.New(v.reason)
	}
	return nil
}

func (c *scheme) verify(k *key, h headers, id string, body []byte) (v verdict) {
	m := message{headers: h, looksIn: c.library.looksIn, id: id, body: body}
	text := m.get(c.signature.header)
	if len(text) == 0 {
		return verdict{flaw: Missing, reason: "no " + c.signature.header + " header"}
	}
	if c.library.needs != "" && len(m.get(c.library.needs)) == 0 {
		return verdict{flaw: Missing, reason: "no " + c.library.needs + " header"}
	}
	if c.timestamp != nil {
		if m.timestamp, v = c.verifyTimestamp(m); v.flaw != "" {
			return v
		}
	}
	if v.reason = c.objection(k, m, text); v.reason != "" {
		v.flaw = Wrong
	}
	return v
}

// A timestamp past this, in about the year 5000, is in the wrong unit. Some libraries take it, and could then be sent it again for ever.
const lastPlausibleSecond = 1e11

// verifyTimestamp also returns the timestamp as it goes into the signed text.
func (c *scheme) verifyTimestamp(m message) ([]byte, verdict) {
	found := c.timestamp.find(make([][]byte, 0, 2), m.get(c.timestamp.header))
	if c.isPreset() && len(found) > 1 {
		found = found[len(found)-1:] // a library keeps the last that it reads
	}
	if len(found) == 0 || len(found[0]) == 0 {
		return nil, verdict{flaw: Missing, reason: "no timestamp in the " + c.timestamp.header + " header"}
	}
	text, seconds, err := c.readTime(found[0])
	if err != nil || seconds <= 0 || seconds > lastPlausibleSecond {
		return nil, verdict{flaw: Wrong, reason: "the timestamp is not in the scheme's format"}
	}
	v := verdict{signed: seconds, reason: c.library.objectionToTime(seconds)}
	if v.reason != "" {
		v.flaw = Wrong
	}
	return text, v
}

// objection is "" if the header's text holds a signature of the message.
func (c *scheme) objection(k *key, m message, text []byte) string {
	if k == nil {
		return "the endpoint has no secret"
	}
	if c.headerList != nil {
		m.headerNames = c.headerList.first(m.get(c.headerList.header))
	}
	s := k.signers.Get().(*signer)
	defer k.signers.Put(s)
	s.read(c.signed, m)
	offered := k.signature.find(make([][]byte, 0, 4), text)
	for _, encoded := range offered {
		if c.decode(s, encoded) && k.fits(s, s.offered) {
			return ""
		}
	}
	reason := "no signature matches the secret and the signed text"
	if len(offered) == 0 {
		reason = "the " + c.signature.header + " header holds no signature in the scheme's form"
	}
	if c.isPreset() {
		return cmp.Or(c.objectionToForm(k, s, text), reason)
	}
	return reason
}

// decode fills s.offered. The libraries compare signatures as text, so a preset takes one spelling only.
func (c *scheme) decode(s *signer, encoded []byte) bool {
	var err error
	if s.offered, err = c.encoding.decode(s.offered[:0], encoded); err != nil || !c.isPreset() {
		return err == nil
	}
	s.encoded = c.encoding.encode(s.encoded[:0], s.offered)
	return bytes.Equal(s.encoded, encoded)
}

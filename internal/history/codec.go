package history

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// Publishes and attempts are nearly all of a history, and reflection would make
// them a large part of what an event costs. So each lists its fields once, in
// the order of its struct, and a cursor either writes or reads them. The text
// is what encoding/json makes, and that reads whatever a cursor cannot.

func (p *Publish) fields(c *cursor) {
	number(c, `{"publish":{"event":`, &p.Event)
	number(c, `,"scheduled":`, &p.Scheduled)
	number(c, `,"sent":`, &p.Sent)
	number(c, `,"answered":`, &p.Answered)
	text(c, `,"outcome":`, &p.Outcome)
	optionalNumber(c, `,"status":`, &p.Status)
	optionalText(c, `,"id":`, &p.ID)
	c.flag(`,"queued":true`, &p.Queued)
	optionalText(c, `,"error":`, &p.Error)
	c.literal(`}}`)
}

func (a *Attempt) fields(c *cursor) {
	number(c, `{"attempt":{"event":`, &a.Event)
	number(c, `,"endpoint":`, &a.Endpoint)
	number(c, `,"arrived":`, &a.Arrived)
	number(c, `,"ended":`, &a.Ended)
	optionalNumber(c, `,"status":`, &a.Status)
	optionalText(c, `,"fault":`, &a.Fault)
	optionalNumber(c, `,"retry_after":`, &a.RetryAfter)
	c.flag(`,"hung_up":true`, &a.HungUp)
	c.flag(`,"followed":true`, &a.Followed)
	optionalText(c, `,"id":`, &a.ID)
	optionalNumber(c, `,"signed":`, &a.Signed)
	optionalText(c, `,"signature":`, &a.Signature)
	optionalText(c, `,"payload":`, &a.Payload)
	c.literal(`}}`)
}

func appendRecord(line []byte, r *Record) ([]byte, error) {
	c := cursor{line: line}
	switch {
	case r.Publish != nil:
		r.Publish.fields(&c)
	case r.Attempt != nil:
		r.Attempt.fields(&c)
	default:
		encoded, err := json.Marshal(*r)
		return append(line, encoded...), err
	}
	return c.line, nil
}

func parseRecord(line []byte) (Record, error) {
	var quick Record
	c := cursor{line: line, reading: true}
	switch {
	case c.sees(`{"publish":`):
		quick.Publish = new(Publish)
		quick.Publish.fields(&c)
	case c.sees(`{"attempt":`):
		quick.Attempt = new(Attempt)
		quick.Attempt.fields(&c)
	}
	if !c.lost && len(c.line) == 0 && len(line) > 0 {
		return quick, nil
	}
	var r Record
	err := json.Unmarshal(line, &r)
	return r, err
}

type cursor struct {
	line    []byte // what has been written, or what is left to read
	reading bool
	lost    bool // it met something other than what it would have written
}

func (c *cursor) sees(s string) bool { return len(c.line) >= len(s) && string(c.line[:len(s)]) == s }

func (c *cursor) literal(s string) {
	switch {
	case !c.reading:
		c.line = append(c.line, s...)
	case c.sees(s):
		c.line = c.line[len(s):]
	default:
		c.lost = true
	}
}

// has reports whether an optional field is there to be written or read.
func (c *cursor) has(key string, set bool) bool { return set || c.reading && c.sees(key) }

func (c *cursor) flag(field string, value *bool) {
	if c.has(field, *value) {
		c.literal(field)
		if c.reading {
			*value = true
		}
	}
}

func optionalNumber[N ~int | ~int64](c *cursor, key string, value *N) {
	if c.has(key, *value != 0) {
		number(c, key, value)
	}
}

func optionalText[T ~string](c *cursor, key string, value *T) {
	if c.has(key, *value != "") {
		text(c, key, value)
	}
}

func number[N ~int | ~int64](c *cursor, key string, value *N) {
	if c.literal(key); !c.reading {
		c.line = strconv.AppendInt(c.line, int64(*value), 10)
		return
	}
	const safeDigits = 18
	n, digits := N(0), 0
	for ; digits < min(len(c.line), safeDigits) && c.line[digits]-'0' <= 9; digits++ {
		n = 10*n + N(c.line[digits]-'0')
	}
	c.lost = c.lost || digits == 0 || digits > 1 && c.line[0] == '0'
	*value, c.line = n, c.line[digits:]
}

func text[T ~string](c *cursor, key string, value *T) {
	c.literal(key)
	switch {
	case c.reading:
		c.literal(`"`)
		end := max(bytes.IndexByte(c.line, '"'), 0)
		c.lost = c.lost || !isPlain(c.line[:end])
		*value, c.line = T(c.line[:end]), c.line[end:]
		c.literal(`"`)
	case isPlain(string(*value)):
		c.line = append(append(append(c.line, '"'), *value...), '"')
	default:
		quoted, _ := json.Marshal(string(*value)) // a string always encodes
		c.line = append(c.line, quoted...)
	}
}

// plain marks the bytes that stand for themselves in a JSON string.
var plain = func() (table [256]bool) {
	for b := range byte(128) {
		quoted, _ := json.Marshal(string(rune(b)))
		table[b] = len(quoted) == len(`"b"`)
	}
	return table
}()

func isPlain[Text string | []byte](text Text) bool {
	for i := range len(text) {
		if !plain[text[i]] {
			return false
		}
	}
	return true
}

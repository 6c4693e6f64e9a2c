package receiver

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"hash"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/units"
	"github.com/hookforge/hookforge/internal/yamlfile"
)

// scheme is a Signature made ready to verify requests.
type scheme struct {
	library          library
	signature        locator
	ed25519Signature locator
	timestamp        *locator
	headerList       *locator
	signed           []part
	signs            map[string]bool // the variables in signed

	newHash   func() hash.Hash // nil for ed25519
	encoding  encoding
	decodeKey decoder
	keyFormat string
	readTime  timeReader
}

func (c *scheme) isPreset() bool { return c.library.name != "" }

// timeReader gives a timestamp as it is signed, and in Unix seconds.
type timeReader func(text []byte) (signed []byte, seconds int64, err error)

type encoding struct {
	name   string // of the spelling that encode gives
	encode func(dst, src []byte) []byte
	decode decoder
}

type decoder func(dst, src []byte) ([]byte, error)

var (
	algorithms = map[string]func() hash.Hash{"sha256": sha256.New, "sha1": sha1.New, "sha512": sha512.New, "ed25519": nil}
	encodings  = map[string]encoding{
		"hex":       {"lower-case hex", hex.AppendEncode, hex.AppendDecode},
		"base64":    {"standard base64 with padding", base64.StdEncoding.AppendEncode, base64.StdEncoding.AppendDecode},
		"base64url": {"base64url", base64.RawURLEncoding.AppendEncode, unpadded(base64.RawURLEncoding)},
	}
	keyFormats = map[string]decoder{
		"text":   func(dst, src []byte) ([]byte, error) { return append(dst, src...), nil },
		"base64": afterWhsec(unpadded(base64.RawStdEncoding)),
		"hex":    afterWhsec(hex.AppendDecode),
	}
	timeFormats = map[string]timeReader{
		"seconds":      sinceEpoch(func(n int64) time.Time { return time.Unix(n, 0) }),
		"milliseconds": sinceEpoch(time.UnixMilli),
		"rfc3339": func(text []byte) ([]byte, int64, error) {
			at, err := time.Parse(time.RFC3339, view(text))
			return text, at.Unix(), err
		},
	}
)

func unpadded(encoding *base64.Encoding) decoder {
	return func(dst, src []byte) ([]byte, error) { return encoding.AppendDecode(dst, bytes.TrimRight(src, "=")) }
}

func afterWhsec(decode decoder) decoder {
	return func(dst, src []byte) ([]byte, error) { return decode(dst, bytes.TrimPrefix(src, []byte("whsec_"))) }
}

func sinceEpoch(toTime func(int64) time.Time) timeReader {
	return func(text []byte) ([]byte, int64, error) {
		n, err := strconv.ParseInt(view(text), 10, 64)
		return text, toTime(n).Unix(), err
	}
}

func (s Signature) compile() (*scheme, error) {
	follows := presets[s.Preset].library
	s, err := s.spelledOut()
	if err != nil {
		return nil, err
	}
	c := &scheme{keyFormat: cmp.Or(s.Key, "text"), signs: map[string]bool{}}
	if s.Algorithm == "ed25519" {
		c.keyFormat = cmp.Or(s.Key, "base64")
	}
	var errs [5]error
	c.signature, errs[0] = newLocator(s.Header, s.Prefix, s.Value)
	c.newHash, errs[1] = choose("algorithm", cmp.Or(s.Algorithm, "sha256"), algorithms)
	c.encoding, errs[2] = choose("encoding", cmp.Or(s.Encoding, "hex"), encodings)
	c.decodeKey, errs[3] = choose("key", c.keyFormat, keyFormats)
	errs[4] = c.parseSigned(cmp.Or(s.Signed, "$body"))
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	if s.Timestamp != nil {
		if err := c.compileTimestamp(*s.Timestamp); err != nil {
			return nil, yamlfile.At("timestamp", err)
		}
	}
	if s.HeaderList != "" {
		c.headerList = &locator{header: s.Header}
		if c.headerList.pattern, err = oneGroup("header_list", s.HeaderList); err != nil {
			return nil, err
		}
	}
	c.ed25519Signature = c.signature
	if follows.name != "" {
		c.follow(follows)
	}
	switch {
	case c.newHash == nil && c.keyFormat == "text":
		return nil, problem("key", "an ed25519 key is in base64 or hex")
	case !c.signs["$body"]:
		return nil, problem("signed", "the signed text must hold $body")
	case c.signs["$timestamp"] && c.timestamp == nil:
		return nil, problem("signed", "$timestamp needs a timestamp: that says where it is")
	case (c.signs["$header_names"] || c.signs["$header_values"]) && c.headerList == nil:
		return nil, problem("signed", "$header_names and $header_values need a header_list: that says where the names are")
	}
	return c, nil
}

func (c *scheme) follow(l library) {
	c.library, c.readTime = l, l.readTime
	for _, where := range []*locator{&c.signature, &c.ed25519Signature, c.timestamp} {
		if where != nil {
			where.separators, where.stop = l.separators, []byte(l.stop)
		}
	}
	if c.timestamp != nil && c.timestamp.header != c.signature.header {
		c.timestamp = &locator{header: c.timestamp.header} // read whole
	}
	c.ed25519Signature.prefix = []byte(l.ed25519Prefix)
}

func (c *scheme) compileTimestamp(t Timestamp) error {
	if t.Header == "" && t.Prefix == "" && t.Value == "" {
		return errors.New("a timestamp needs a header of its own, or a prefix or value that finds it in the signature's")
	}
	where, err := newLocator(cmp.Or(t.Header, c.signature.header), t.Prefix, t.Value)
	if err != nil {
		return err
	}
	c.timestamp = &where
	c.readTime, err = choose("format", cmp.Or(t.Format, "seconds"), timeFormats)
	return err
}

func choose[T any](key, name string, table map[string]T) (T, error) {
	chosen, known := table[name]
	if !known {
		return chosen, yamlfile.At(key, units.Unknown(key, name, slices.Sorted(maps.Keys(table))))
	}
	return chosen, nil
}

// message is what a request offers for its signed text.
type message struct {
	headers                      headers
	looksIn                      map[string][]string
	id                           string
	timestamp, body, headerNames []byte
}

func (m message) get(name string) []byte {
	for _, other := range m.looksIn[name] {
		if text := m.headers.get(other); len(text) > 0 {
			return text
		}
	}
	return m.headers.get(name)
}

// part gives one piece of the signed text.
type part func(message) []byte

var variables = map[string]part{
	"$body":          func(m message) []byte { return m.body },
	"$timestamp":     func(m message) []byte { return m.timestamp },
	"$id":            func(m message) []byte { return unview(m.id) },
	"$header_names":  func(m message) []byte { return m.headerNames },
	"$header_values": message.headerValues,
}

func (m message) headerValues() []byte {
	var values [][]byte
	for name := range bytes.FieldsSeq(m.headerNames) {
		values = append(values, m.get(string(name)))
	}
	return bytes.Join(values, []byte("."))
}

func literal(text string) part { return func(message) []byte { return unview(text) } }

var variable = regexp.MustCompile(`\$(\$|\w+|\{[^}]*\}|)`)

func (c *scheme) parseSigned(template string) error {
	done := 0
	for _, at := range variable.FindAllStringIndex(template, -1) {
		c.signed = append(c.signed, literal(template[done:at[0]]))
		done = at[1]
		name := "$" + strings.Trim(template[at[0]+1:at[1]], "{}")
		switch header, isHeader := strings.CutPrefix(name, "$header:"); {
		case name == "$$":
			c.signed = append(c.signed, literal("$"))
		case isHeader && header != "":
			if err := validateHeader("signed", header); err != nil {
				return err
			}
			c.signed = append(c.signed, func(m message) []byte { return m.get(header) })
		case variables[name] != nil:
			c.signed, c.signs[name] = append(c.signed, variables[name]), true
		default:
			return yamlfile.At("signed", units.Unknown("variable", name, append(slices.Sorted(maps.Keys(variables)), "${header:NAME}")))
		}
	}
	c.signed = append(c.signed, literal(template[done:]))
	return nil
}

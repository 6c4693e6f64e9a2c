package receiver

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// library is how a vendor's own code reads a request, which its preset follows.
// A scheme that is spelled out has the zero value.
type library struct {
	name       string
	separators string // between the header's values; with none, the header is one value
	stop       string // the rest of a value is ignored from here on
	readTime   timeReader
	// How many seconds a timestamp may be behind and ahead of the clock; 0 for any.
	maxAge, maxAhead int64
	needs            string              // a header that must be there, besides the signature and the timestamp
	looksIn          map[string][]string // for a header with several names, those in order
	ed25519Prefix    string              // takes the prefix's place if the secret is an ed25519 key
}

const fiveMinutes = 300

// leadingDigits is JavaScript's parseInt, whose result is what gets signed: 17 for "017.5".
func leadingDigits(text []byte) ([]byte, int64, error) {
	text = bytes.TrimLeft(bytes.TrimPrefix(bytes.TrimSpace(text), []byte("+")), "0")
	text = text[:len(text)-len(bytes.TrimLeft(text, "0123456789"))]
	seconds, err := strconv.ParseInt(view(text), 10, 64)
	return text, seconds, err
}

// decimalNumber is JavaScript's Number, whose result is what gets signed: 17.5 for "017.50".
func decimalNumber(text []byte) ([]byte, int64, error) {
	seconds, err := strconv.ParseFloat(view(text), 64)
	return strconv.AppendFloat(nil, seconds, 'f', -1, 64), int64(seconds), err
}

// objectionToTime is "" for a time of signing that the library takes.
func (l *library) objectionToTime(signed int64) string {
	switch age := time.Now().Unix() - signed; {
	case l.maxAge > 0 && age > l.maxAge:
		return fmt.Sprintf("the timestamp is %d s old, and %s allows %d", age, l.name, l.maxAge)
	case l.maxAhead > 0 && -age > l.maxAhead:
		return fmt.Sprintf("the timestamp is %d s ahead of the clock, and %s allows %d", -age, l.name, l.maxAhead)
	}
	return ""
}

// 43 characters are the fewest that hold a SHA-256 sum.
var likeASignature = regexp.MustCompile(`[\w+/-]{43,}`)

// objectionToForm explains a right signature that the library cannot read. It is "" if the header has none.
func (c *scheme) objectionToForm(k *key, s *signer, header []byte) string {
	for _, word := range likeASignature.FindAll(header, -1) {
		for _, decode := range []decoder{encodings["hex"].decode, encodings["base64url"].decode, keyFormats["base64"]} {
			signature, err := decode(nil, word)
			if err != nil || !k.fits(s, signature) {
				continue
			}
			wants := fmt.Sprintf("splits the header only at %q", c.library.separators)
			switch {
			case !bytes.Contains(header, c.encoding.encode(nil, signature)):
				wants = "wants it in " + c.encoding.name
			case !bytes.Contains(header, c.encoding.encode(bytes.Clone(k.signature.prefix), signature)):
				wants = fmt.Sprintf("wants %q just before it", k.signature.prefix)
			case c.library.separators == "":
				wants = "wants one signature in the header, and nothing else"
			}
			return "the signature is right, but " + c.library.name + " " + wants
		}
	}
	return ""
}

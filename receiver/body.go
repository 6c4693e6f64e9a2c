package receiver

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
)

// body is a request's, at each step of reading it. A step that has nothing to do shares the bytes of the one before.
type body struct {
	wire  []byte
	plain []byte // decompressed
	json  []byte // with a form made into an object

	compressed bool
	unreadable error // why it could not be decompressed
}

func readBody(h headers, wire []byte) body {
	b := body{wire: wire, plain: wire}
	if encoding := strings.ToLower(view(h.get("Content-Encoding"))); encoding != "" && encoding != "identity" && len(wire) > 0 {
		if plain, err := decompress(encoding, wire); err != nil {
			b.unreadable = fmt.Errorf("its body cannot be read by its Content-Encoding, %.40q: %w", encoding, err)
		} else {
			b.plain, b.compressed = plain, true
		}
	}
	if b.json = b.plain; isForm(h, b.plain) {
		b.json = formAsJSON(view(b.plain))
	}
	return b
}

// verify accepts a signature over the bytes on the wire, or over what they decompress to.
func (b *body) verify(s *scheme, k *key, h headers, id string) verdict {
	v := s.verify(k, h, id, b.wire)
	if v.flaw == Wrong && b.compressed {
		return s.verify(k, h, id, b.plain)
	}
	return v
}

// decompress only measures what is past the first megabyte, and then starts again. So a body that is too large takes no more memory than that.
func decompress(encoding string, wire []byte) ([]byte, error) {
	plain, size, err := expand(encoding, wire, 1<<20)
	switch {
	case size > MaxBodySize:
		return nil, &http.MaxBytesError{Limit: MaxBodySize}
	case err == nil && size > int64(len(plain)):
		plain, _, err = expand(encoding, wire, size)
	}
	return plain, err
}

// maxZstdWindow is the most that HTTP allows a sender to use.
const maxZstdWindow = 8 << 20

var zstdReaders = sync.Pool{New: func() any {
	reader, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)) // only options can fail
	return reader
}}

func expand(encoding string, wire []byte, keep int64) (kept []byte, size int64, err error) {
	var reader io.Reader
	switch encoding {
	case "gzip", "x-gzip":
		reader, err = gzip.NewReader(bytes.NewReader(wire))
	case "deflate": // means zlib, but many leave its header out
		if reader, err = zlib.NewReader(bytes.NewReader(wire)); err != nil {
			reader, err = flate.NewReader(bytes.NewReader(wire)), nil
		}
	case "zstd":
		decoder := zstdReaders.Get().(*zstd.Decoder)
		defer zstdReaders.Put(decoder)
		reader, err = decoder, decoder.Reset(bytes.NewReader(wire))
	default:
		err = errors.New("the receiver knows gzip, deflate and zstd")
	}
	if err != nil {
		return nil, 0, err
	}
	if kept, err = io.ReadAll(io.LimitReader(reader, keep)); err != nil {
		return nil, 0, err
	}
	size, err = io.Copy(io.Discard, io.LimitReader(reader, MaxBodySize+1-keep))
	return kept, size + int64(len(kept)), err
}

// isForm goes by the body too, since curl and urllib call JSON a form unless they are told otherwise.
func isForm(h headers, body []byte) bool {
	if body = bytes.TrimSpace(body); len(body) == 0 || body[0] == '{' || body[0] == '[' || body[0] == '"' {
		return false
	}
	const form = "application/x-www-form-urlencoded"
	return strings.HasPrefix(strings.ToLower(cmp.Or(view(h.get("Content-Type")), form)), form)
}

// maxFields allows each event of the largest batch a few. A form with more is not read, since each grows as JSON.
const maxFields = 10 * MaxEvents

// formAsJSON keeps the fields' order and their repeats. A field that is badly escaped stays as it is.
func formAsJSON(form string) []byte {
	appendText := func(object []byte, text string) []byte {
		unescaped, _ := url.QueryUnescape(text)
		return gjson.AppendJSONString(object, cmp.Or(unescaped, text))
	}
	var object []byte
	fields := 0
	for field := range strings.SplitSeq(form, "&") {
		if fields++; fields > maxFields {
			return nil
		}
		name, value, _ := strings.Cut(field, "=")
		object = appendText(append(appendText(append(object, ','), name), ':'), value)
	}
	object[0] = '{'
	return append(object, '}')
}

package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/valyala/fasthttp"
)

const (
	maxPayload = 256 << 10
	maxBody    = maxPayload + 4<<10 // with the fields around it

	// Bodies over smallBody share bytesInFlight, and wait up to maxWait for their part.
	smallBody     = 8 << 10
	bytesInFlight = 64 << 20
	maxWait       = 10 * time.Second
)

var (
	bodies      = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	errTooLarge = problem(http.StatusRequestEntityTooLarge, "a payload may be 256 KiB at most")
)

// withBody reads the request's body, which lasts until handle returns.
func (s *server) withBody(c *fasthttp.RequestCtx, handle func(*fasthttp.RequestCtx, []byte) error) error {
	const chunked = -1
	size := int64(c.Request.Header.ContentLength())
	if size > maxBody {
		return errTooLarge
	}
	if size == chunked {
		size = maxBody
	}
	if size > smallBody {
		waiting, cancel := context.WithTimeout(context.Background(), maxWait)
		defer cancel()
		if s.bytes.Acquire(waiting, size) != nil {
			return tooBusy("too many payload bytes are waiting to be stored", time.Second)
		}
		defer s.bytes.Release(size)
	}

	buffer := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(buffer)
	buffer.Reset()
	if stream := c.RequestBodyStream(); stream != nil {
		promised := max(c.Request.Header.ContentLength(), 0)
		buffer.Grow(promised + bytes.MinRead)
		if _, err := buffer.ReadFrom(io.LimitReader(stream, maxBody+1)); err != nil || buffer.Len() < promised {
			c.SetConnectionClose()
			return readProblem(err)
		}
	}
	body := bytes.TrimPrefix(buffer.Bytes(), []byte("\ufeff")) // which some editors put before JSON
	switch {
	case buffer.Len() > maxBody:
		return errTooLarge
	case !utf8.Valid(body):
		return problem(http.StatusBadRequest, "the body is not valid UTF-8")
	default:
		return handle(c, body)
	}
}

// discardBody lets a client finish sending, within reason, or it might never read the refusal.
func discardBody(c *fasthttp.RequestCtx) {
	if stream := c.RequestBodyStream(); stream != nil && !c.Response.ConnectionClose() {
		if _, err := io.CopyN(io.Discard, stream, 16<<20); !errors.Is(err, io.EOF) {
			c.SetConnectionClose()
		}
	}
}

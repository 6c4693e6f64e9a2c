package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	maxPayload = 256 << 10
	maxBody    = maxPayload + 4<<10 // with the fields around it

	// Bodies over smallBody share bytesInFlight, and wait up to maxWait for their part.
	smallBody     = 8 << 10
	bytesInFlight = 64 << 20
	maxWait       = 10 * time.Second
)

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// withBody reads the request's body, which lasts until handle returns.
func (s *server) withBody(w http.ResponseWriter, r *http.Request, handle func(http.ResponseWriter, *http.Request, []byte) error) error {
	const chunked = -1
	size := r.ContentLength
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
	buffer.Grow(int(r.ContentLength) + bytes.MinRead)
	_, err := buffer.ReadFrom(io.LimitReader(r.Body, maxBody+1))
	body := bytes.TrimPrefix(buffer.Bytes(), []byte("\ufeff")) // which some editors put before JSON
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errLate
	case err != nil:
		return errUnreadable
	case buffer.Len() > maxBody:
		return errTooLarge
	case !utf8.Valid(body):
		return problem(http.StatusBadRequest, "the body is not valid UTF-8")
	default:
		return handle(w, r, body)
	}
}

// discardBody lets a client finish sending, within reason, or it might never read the refusal.
func discardBody(r *http.Request) { _, _ = io.CopyN(io.Discard, r.Body, 16<<20) }

package receiver

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/hookforge/hookforge/internal/history"
)

// The limits of one request. A larger one is refused, and is no attempt.
const (
	MaxHeaderSize = 16 << 10
	MaxBodySize   = 64 << 20
	MaxEvents     = 10_000 // in a run
)

// session serves a run's requests on one connection. It uses fasthttp's parser
// but not its server, which holds answers back and cannot watch for a hang-up.
type session struct {
	*link
	request  fasthttp.Request
	location string // for a redirect
	last     bool   // no request may follow
	head     []byte
	carried  map[int]bool // the groups whose attempts came this way
	latest   *history.Attempt
}

func (s *Server) serve(l *link) {
	if secure, ok := l.conn.(*tls.Conn); ok && secure.Handshake() != nil {
		s.failedHandshakes.Add(1)
		return
	}
	l.reader = bufio.NewReaderSize(l.conn, MaxHeaderSize)
	c := &session{link: l, carried: map[int]bool{}}
	for !c.last {
		err := c.read()
		if err == nil {
			s.handle(c)
			continue
		}
		c.last = true
		switch status, cutBy := refusal(err), ending(c.cutBy.Load()); {
		case cutBy == closed:
			s.noteIdle(c.latest)
		case cutBy == elapsed && status != 0:
			s.stray(c, status)
		}
	}
}

func (c *session) read() error {
	c.request.Reset()
	if _, err := c.reader.Peek(1); err != nil {
		return io.EOF
	}
	header := &c.request.Header
	if err := header.Read(c.reader); err != nil {
		return err
	}
	c.last = header.ConnectionClose() || !header.IsHTTP11()
	if c.request.MayContinue() {
		if _, err := io.WriteString(c.conn, "HTTP/1.1 100 Continue\r\n\r\n"); err != nil {
			return err
		}
	}
	const parseForms = false
	return c.request.ContinueReadBody(c.reader, MaxBodySize, parseForms)
}

// refusal is the status for a request that could not be read, or 0 if the connection broke.
func refusal(err error) int {
	if _, broke := errors.AsType[net.Error](err); broke || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return 0
	}
	if _, tooLong := errors.AsType[*fasthttp.ErrSmallBuffer](err); tooLong {
		return http.StatusRequestHeaderFieldsTooLarge
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || errors.Is(err, fasthttp.ErrBodyTooLarge) {
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusBadRequest
}

func (c *session) get(name string) []byte {
	lines := c.request.Header.PeekAll(name)
	if len(lines) == 1 {
		return lines[0]
	}
	return bytes.Join(lines, []byte(","))
}

func (c *session) hold(wait time.Duration) ending {
	c.request.Reset() // a held request keeps no body
	return c.watch(wait)
}

func (c *session) reply(answer Answer) {
	head := appendHead(c.head[:0], answer)
	if answer.Fault == Redirect {
		head = append(head, "Location: "+c.location+"\r\n"...)
	}
	if c.last {
		head = append(head, "Connection: close\r\n"...)
	}
	if answer.Status != http.StatusNoContent {
		head = append(head, "Content-Length: 0\r\n"...)
	}
	head = append(head, "\r\n"...)
	c.head = head
	if _, err := c.conn.Write(head); err != nil {
		c.last = true
	}
}

func (c *session) seize() *link {
	c.request.Reset()
	c.last = true
	return c.link
}

package receiver

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"
)

// The limits of one request. A larger one is refused, and is no attempt.
const (
	MaxHeaderSize = 16 << 10
	MaxBodySize   = 64 << 20
	MaxEvents     = 10_000 // in a run
)

// session serves a run's requests on one HTTP/1 connection. It uses fasthttp's parser
// but not its server, which holds answers back and cannot watch for a hang-up.
type session struct {
	*link
	request  fasthttp.Request
	last     bool // no request may follow
	headOnly bool // the request's method is HEAD
	out      []byte
}

func (s *Server) serve(l *link) {
	if secure, ok := l.conn.(*tls.Conn); ok {
		if secure.Handshake() != nil {
			s.failedHandshakes.Add(1)
			return
		}
		if secure.ConnectionState().NegotiatedProtocol == "h2" {
			s.serveHTTP2(l)
			return
		}
	}
	l.reader = bufio.NewReaderSize(l.conn, MaxHeaderSize)
	c, r, via := &session{link: l}, &request{}, &connection{}
	for !c.last {
		err := c.read()
		if err == nil {
			header := &c.request.Header
			*r = request{caller: c, via: via, method: view(header.Method()), target: view(header.RequestURI())}
			s.handle(r, c.request.Body())
			continue
		}
		c.last = true
		switch status, cutBy := refusal(err), ending(c.cutBy.Load()); {
		case cutBy == closed:
			s.noteIdle(via.latest)
		case cutBy == elapsed && status != 0:
			s.stray(c, status)
		}
	}
}

func (c *session) read() error {
	c.request.Reset()
	c.headOnly = false
	if _, err := c.reader.Peek(1); err != nil {
		return io.EOF
	}
	header := &c.request.Header
	if err := header.Read(c.reader); err != nil {
		return err
	}
	c.http10, c.headOnly = !header.IsHTTP11(), header.IsHead()
	c.last = header.ConnectionClose() || c.http10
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
	if tooLarge(err) {
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusBadRequest
}

func tooLarge(err error) bool {
	_, past := errors.AsType[*http.MaxBytesError](err)
	return past || errors.Is(err, fasthttp.ErrBodyTooLarge)
}

func (c *session) get(name string) []byte {
	lines := c.request.Header.PeekAll(name)
	if len(lines) == 1 {
		return lines[0]
	}
	return bytes.Join(lines, []byte(","))
}

func (c *session) header() http.Header {
	header := http.Header{}
	for name, value := range c.request.Header.All() {
		header.Add(string(name), string(value))
	}
	return header
}

func (c *session) hold(wait time.Duration) ending {
	c.request.Reset() // a held request keeps no body
	return c.watch(wait)
}

func (c *session) reply(answer Answer) {
	out, body := c.appendHead(c.out[:0], answer), answer.body()
	if c.last {
		out = append(out, "Connection: close\r\n"...)
	}
	if answer.Status != http.StatusNoContent && answer.Status != http.StatusNotModified {
		out = append(strconv.AppendInt(append(out, "Content-Length: "...), int64(len(body)), 10), "\r\n"...)
	}
	if out = append(out, "\r\n"...); !c.headOnly {
		out = append(out, body...)
	}
	c.out = out
	if _, err := c.conn.Write(out); err != nil {
		c.last = true
	}
}

func (c *session) seize() channel {
	c.request.Reset()
	c.last = true
	return c.link
}

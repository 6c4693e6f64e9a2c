package receiver

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"time"
)

// httpCaller is a caller on net/http.
type httpCaller struct {
	writer  http.ResponseWriter
	request *http.Request
	alive   context.Context
	ended   func() ending // why alive has
	finish  func()
}

func (c *httpCaller) get(name string) []byte {
	if strings.EqualFold(name, "Host") {
		return []byte(c.request.Host)
	}
	return []byte(strings.Join(c.request.Header.Values(name), ","))
}

func (c *httpCaller) header() http.Header {
	header := c.request.Header.Clone()
	header.Set("Host", c.request.Host)
	return header
}

func (c *httpCaller) hold(wait time.Duration) ending {
	select {
	case <-time.After(wait):
		return elapsed
	case <-c.request.Context().Done():
		return hungUp
	case <-c.alive.Done():
		return c.ended()
	}
}

func (c *httpCaller) writeHead(answer Answer) {
	if interim := answer.words().interim; interim != 0 && c.request.ProtoAtLeast(1, 1) {
		c.writer.WriteHeader(interim)
	}
	answer.eachHeader(c.writer.Header().Add)
	c.writer.WriteHeader(answer.Status)
}

func (c *httpCaller) reply(answer Answer) {
	c.writeHead(answer)
	_, _ = io.WriteString(c.writer, answer.body()) // net/http leaves it out for HEAD
	c.finish = func() {}
}

func (c *httpCaller) seize() channel {
	conn, _, err := http.NewResponseController(c.writer).Hijack()
	if err != nil {
		// HTTP/2 then resets the stream with INTERNAL_ERROR. Clients would repeat a REFUSED_STREAM by themselves.
		c.finish = func() { panic(http.ErrAbortHandler) }
		return c
	}
	l := &link{conn: conn, http10: !c.request.ProtoAtLeast(1, 1)}
	unwatch := context.AfterFunc(c.alive, func() { l.cut(closed) })
	c.finish = func() { unwatch() }
	return l
}

func (c *httpCaller) stream(answer Answer, kind *faultKind) (ending, func()) {
	if c.request.ProtoMajor < 2 { // a recorder, which nobody can hang up
		return elapsed, func() {}
	}
	control := http.NewResponseController(c.writer)
	c.writeHead(answer)
	_ = control.Flush() // if it fails, so does the next
	stop := pour(kind, func(chunk []byte) error {
		_, err := c.writer.Write(chunk)
		return cmp.Or(err, control.Flush())
	})
	return c.hold(Forever), stop
}

// drop also frees a write that waits for the sender to read.
func (c *httpCaller) drop(Answer, *faultKind) {
	_ = http.NewResponseController(c.writer).SetWriteDeadline(time.Unix(1, 0))
}

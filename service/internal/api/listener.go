package api

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// listener outlasts a failed accept, on which the server might end.
type listener struct {
	net.Listener
	*server
}

func (l listener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err == nil {
			l.open.Add(1)
			return &conn{Conn: accepted, server: l.server}, nil
		} else if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		l.Log.Error().Err(err).Str("dependency", "machine").Msg("could not accept a connection")
		time.Sleep(100 * time.Millisecond)
	}
}

// conn gives a problem document for a request that reaches no handler. net/http has no hook
// for those: it refuses one that it cannot parse in plain text, and hangs up on one that is late.
type conn struct {
	net.Conn
	*server
	unanswered atomic.Bool // some of a request has been read
	late       atomic.Bool // and then a read timed out
	putOff     atomic.Bool // the latest read was given nothing
	closed     atomic.Bool
}

// ownRefusal follows the status line of net/http's own answers. A handler's have a date too.
var ownRefusal = []byte("Content-Type: text/plain; charset=utf-8\r\nConnection: close\r\n\r\n")

func (c *conn) Read(p []byte) (int, error) {
	// net/http reads one byte beside each handler, only to notice a hang-up, which no handler here heeds.
	// An empty read ends that at no cost. Any other reader asks again.
	if len(p) == 1 && !c.putOff.Swap(true) {
		return 0, nil
	}
	c.putOff.Store(false)
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.unanswered.Store(true)
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		c.late.Store(c.unanswered.Load())
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	c.unanswered.Store(false)
	late := c.late.Swap(false)
	_ = c.SetWriteDeadline(time.Now().Add(writeTimeout)) // the server's own would count the handler's time too
	statusLine, rest, _ := bytes.Cut(p, []byte("\r\n"))
	switch {
	case !bytes.HasPrefix(rest, ownRefusal):
		return c.Conn.Write(p)
	case late:
		return len(p), c.refuseUnread(errLate)
	case bytes.HasPrefix(statusLine, []byte("HTTP/1.1 431")):
		return len(p), c.refuseUnread(errLongHeaders)
	default:
		return len(p), c.refuseUnread(errUnreadable)
	}
}

func (c *conn) Close() error {
	if !c.closed.Swap(true) {
		c.open.Add(-1)
	}
	if c.late.Swap(false) {
		_ = c.SetWriteDeadline(time.Now().Add(time.Second))
		_ = c.refuseUnread(errLate)
	}
	return c.Conn.Close()
}

func (c *conn) refuseUnread(r *refusal) error {
	c.count(r.Status)
	body := r.document()
	_, err := fmt.Fprintf(c.Conn, "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s", r.Status, r.Title, problemType, len(body), body)
	return err
}

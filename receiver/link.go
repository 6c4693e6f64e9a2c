package receiver

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"
)

// link is one connection from a sender. All but cut belongs to the goroutine that serves it.
type link struct {
	conn   net.Conn
	reader *bufio.Reader
	cutBy  atomic.Int32 // an ending
	http10 bool         // its latest request was HTTP/1.0, which knows no interim answers

	endHTTP2 atomic.Pointer[context.CancelFunc] // set if it speaks that
}

// cut makes the serving goroutine give up at its next read. Closing the
// connection instead could destroy an answer that is already on record.
func (l *link) cut(why ending) {
	l.cutBy.Store(int32(why))
	_ = l.conn.SetWriteDeadline(time.Now().Add(lastWrites))
	if end := l.endHTTP2.Load(); end != nil {
		(*end)()
	} else {
		_ = l.conn.SetReadDeadline(time.Unix(1, 0))
	}
}

// lastWrites is how long a connection that was cut waits for a sender that has stopped reading.
const lastWrites = 2 * time.Second

// readUntil sets the read deadline, without undoing a cut.
func (l *link) readUntil(deadline time.Time) {
	_ = l.conn.SetReadDeadline(deadline)
	if why := ending(l.cutBy.Load()); why != elapsed {
		l.cut(why)
	}
}

// watch waits by reading, so a hang-up shows at once and costs no second goroutine.
func (l *link) watch(wait time.Duration) ending {
	var err error
	if wait == Forever {
		// No request can follow, so the large buffer can go.
		l.reader = bufio.NewReaderSize(l.conn, 64)
		for err == nil {
			_, err = l.reader.Discard(l.reader.Size())
		}
	} else {
		err = l.peekUntil(time.Now().Add(wait))
	}
	switch why := ending(l.cutBy.Load()); {
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, net.ErrClosed):
		return why
	default:
		return hungUp
	}
}

// peekUntil keeps what it reads, which is the start of a pipelined request.
func (l *link) peekUntil(deadline time.Time) (err error) {
	l.readUntil(deadline)
	defer l.readUntil(time.Time{})
	for err == nil {
		if l.reader.Buffered() == l.reader.Size() {
			if l.reader.Size() >= MaxBodySize {
				return bufio.ErrBufferFull
			}
			l.reader = bufio.NewReaderSize(l.reader, 4*l.reader.Size())
		}
		_, err = l.reader.Peek(l.reader.Buffered() + 1)
	}
	return err
}

// drop ends the connection in the way of a fault.
func (l *link) drop(answer Answer, kind *faultKind) {
	if kind.last != nil {
		kind.last(l.conn, answer)
	}
	socket := l.conn
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	if tcp, ok := socket.(*net.TCPConn); ok && kind.resets {
		_ = tcp.SetLinger(0)
	}
	_ = socket.Close()
}

// appendHead appends any interim answer, the status line, and the headers that do not frame the body.
func (l *link) appendHead(head []byte, answer Answer) []byte {
	if interim := answer.words().interim; interim != 0 && !l.http10 {
		head = append(appendStatus(head, interim), "\r\n"...)
	}
	head = appendStatus(head, answer.Status)
	answer.eachHeader(func(name, value string) {
		head = append(append(append(append(head, name...), ": "...), value...), "\r\n"...)
	})
	return head
}

func appendStatus(head []byte, status int) []byte {
	head = strconv.AppendInt(append(head, "HTTP/1.1 "...), int64(status), 10)
	return append(append(append(head, ' '), http.StatusText(status)...), "\r\n"...)
}

func (l *link) stream(answer Answer, kind *faultKind) (ending, func()) {
	write := func(chunk []byte) error {
		_, err := l.conn.Write(chunk)
		return err
	}
	_ = write(append(l.appendHead(nil, answer), "Connection: close\r\n\r\n"...)) // if it fails, so does the next
	stop := pour(kind, write)
	return l.watch(Forever), stop
}

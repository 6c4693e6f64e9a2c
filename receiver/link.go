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
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// link is one connection from a sender. All but cut belongs to the goroutine that serves it.
type link struct {
	conn   net.Conn
	reader *bufio.Reader
	cutBy  atomic.Int32 // an ending
}

// cut makes the serving goroutine give up at its next read. Closing the
// connection instead could destroy an answer that is already on record.
func (l *link) cut(why ending) {
	l.cutBy.Store(int32(why))
	_ = l.conn.SetReadDeadline(time.Unix(1, 0))
	_ = l.conn.SetWriteDeadline(time.Now().Add(2 * time.Second)) // for a sender that has stopped reading
}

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

// appendHead appends an answer's status line and its Retry-After.
func appendHead(head []byte, answer Answer) []byte {
	head = strconv.AppendInt(append(head, "HTTP/1.1 "...), int64(answer.Status), 10)
	head = append(append(append(head, ' '), http.StatusText(answer.Status)...), "\r\n"...)
	if answer.RetryAfter > 0 {
		head = append(append(append(head, "Retry-After: "...), answer.retryAfterHeader()...), "\r\n"...)
	}
	return head
}

func (a Answer) retryAfterHeader() string {
	return strconv.FormatInt(int64(a.RetryAfter/time.Second), 10)
}

// stream writes an answer without end. Call stop after the connection is dropped.
func (l *link) stream(answer Answer, kind *faultKind) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	_, err := l.conn.Write(append(appendHead(nil, answer), "Content-Type: application/octet-stream\r\nConnection: close\r\n\r\n"...))
	var writer sync.WaitGroup
	writer.Go(func() {
		pace := rate.NewLimiter(rate.Every(kind.every), 1)
		for sent := 0; err == nil && pace.Wait(ctx) == nil; sent++ {
			_, err = l.conn.Write(kind.chunk(ctx, sent))
		}
	})
	return func() {
		cancel()
		writer.Wait()
	}
}

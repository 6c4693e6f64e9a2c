package receiver

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
)

// maxStreams is out of reach, so that requests that hang at one endpoint never keep out those for another on the same port.
const maxStreams = 1 << 20

// serveHTTP2 gives the connection a server of its own, since only a whole server can be shut down
// gracefully. That sends the answers that are on record before it closes, and GOAWAY for the requests that it never read.
func (s *Server) serveHTTP2(l *link) {
	alive, end := context.WithCancel(context.Background())
	defer end()
	ended := func() ending {
		if why := ending(l.cutBy.Load()); why != elapsed {
			return why
		}
		return hungUp
	}
	if l.endHTTP2.Store(&end); ended() != hungUp {
		return
	}
	var handling sync.RWMutex
	defer handling.Lock() // waits for the requests under way, and keeps out any that start late
	via := &connection{}
	server := &http.Server{
		MaxHeaderBytes: MaxHeaderSize,
		HTTP2:          &http.HTTP2Config{MaxConcurrentStreams: maxStreams},
		ErrorLog:       log.New(io.Discard, "", 0),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				end()
			}
		},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !handling.TryRLock() {
				panic(http.ErrAbortHandler)
			}
			defer handling.RUnlock()
			s.serveStream(&httpCaller{writer: w, request: r, alive: alive, ended: ended}, via)
		}),
	}
	_ = server.Serve(&oneConnection{conn: l.conn, addr: l.conn.LocalAddr()}) // returns once it has begun to serve that
	<-alive.Done()
	patience, cancel := context.WithTimeout(context.Background(), lastWrites)
	defer cancel()
	_ = server.Shutdown(patience)
	_ = server.Close()
}

func (s *Server) serveStream(c *httpCaller, via *connection) {
	wire, err := io.ReadAll(http.MaxBytesReader(c.writer, c.request.Body, MaxBodySize))
	switch {
	case err == nil:
		s.handle(&request{caller: c, via: via, method: c.request.Method, target: c.request.RequestURI}, wire)
	case tooLarge(err):
		s.stray(c, http.StatusRequestEntityTooLarge)
	default:
		panic(http.ErrAbortHandler)
	}
	c.finish()
}

// oneConnection is a listener that has only that to give.
type oneConnection struct {
	conn net.Conn
	addr net.Addr
}

func (o *oneConnection) Accept() (conn net.Conn, err error) {
	if conn, o.conn = o.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (o *oneConnection) Addr() net.Addr { return o.addr }
func (o *oneConnection) Close() error   { return nil }

package receiver

import (
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// port is one address of a Server, and the connections that came to it.
type port struct {
	server   *Server
	address  string // as bound
	base     string // of the URLs that lead here
	anchors  []net.Conn
	tls      *tls.Config // nil for plain HTTP
	accepted atomic.Int64

	mu       sync.Mutex
	listener net.Listener // nil while shut
	links    map[*link]struct{}
}

// reserve keeps the port ours while it is shut, by holding a connection to it.
// The system then gives its number to no other socket, yet refuses callers.
func (p *port) reserve(listener net.Listener) error {
	near, err := net.DialTimeout("tcp", p.address, 5*time.Second)
	if err != nil {
		return err
	}
	p.anchors = append(p.anchors, near)
	for {
		far, err := listener.Accept()
		if err != nil {
			return err
		}
		if far.RemoteAddr().String() == near.LocalAddr().String() {
			p.anchors = append(p.anchors, far)
			return nil
		}
		far.Close()
	}
}

func (p *port) open(listener net.Listener) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listener = listener
	p.server.running.Go(func() { p.accept(listener) })
}

// shut refuses new connections and ends the open ones.
func (p *port) shut(why ending) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		p.listener.Close()
		p.listener = nil
	}
	for l := range p.links {
		l.cut(why)
	}
}

// retryEvery paces accepting and listening again after the system has failed to.
const retryEvery = 10 * time.Millisecond

func (p *port) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			p.adopt(listener, conn)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			p.server.noteShortage(err)
			time.Sleep(retryEvery)
		}
	}
}

func (p *port) adopt(from net.Listener, conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != from {
		conn.Close()
		return
	}
	p.accepted.Add(1)
	if p.tls != nil {
		conn = tls.Server(conn, p.tls)
	}
	l := &link{conn: conn}
	p.links[l] = struct{}{}
	p.server.running.Go(func() {
		p.server.serve(l)
		conn.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.links, l)
	})
}

func (s *Server) noteShortage(err error) {
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		s.outOfDescriptors.Store(true)
	}
}

// Package link stands between a sender and something that it depends on, as a TCP proxy that can misbehave.
package link

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

// Address is where a dependency listens.
type Address struct{ Network, Address string }

// Dial connects to it.
func (a Address) Dial(ctx context.Context) (net.Conn, error) {
	return (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, a.Network, a.Address)
}

// Link passes each connection that it accepts on to one dependency.
type Link struct {
	To Address

	listener net.Listener
	life     context.Context
	end      context.CancelFunc
	work     sync.WaitGroup

	mu     sync.Mutex
	open   map[*connection]bool
	active []*injection // replaced, never edited
}

// Open begins to listen.
func Open(listen string, to Address) (*Link, error) {
	// A probe from the link would show a sender that a silent connection is alive.
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", listen)
	if err != nil {
		return nil, err
	}
	l := &Link{To: to, listener: listener, open: map[*connection]bool{}}
	l.life, l.end = context.WithCancel(context.Background())
	l.work.Go(l.accept)
	return l, nil
}

// Addr is what the sender is to connect to.
func (l *Link) Addr() *net.TCPAddr { return l.listener.Addr().(*net.TCPAddr) }

// Close resets every connection, silent ones too.
func (l *Link) Close() {
	_ = l.listener.Close()
	l.end()
	l.work.Wait()
}

func (l *Link) accept() {
	for {
		conn, err := l.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, which the harness reports
			time.Sleep(10 * time.Millisecond)
		default:
			l.work.Go(func() { l.serve(conn.(*net.TCPConn)) })
		}
	}
}

func (l *Link) serve(sender *net.TCPConn) {
	c := &connection{link: l, sender: sender}
	c.life, c.end = context.WithCancelCause(l.life)
	l.mu.Lock()
	l.open[c] = true
	for _, in := range l.active {
		in.meet(c)
	}
	l.mu.Unlock()

	c.carry()

	l.mu.Lock()
	delete(l.open, c)
	l.mu.Unlock()
	c.finish()
}

func (l *Link) inForce() []*injection {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.active
}

// Inject begins a fault. Faults may overlap. End says how many connections, requests or replies it touched.
func (l *Link) Inject(fault Fault, params Params) (end func() (affected int)) {
	in := newInjection(fault.Kind(), params)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.active = append(slices.Clip(l.active), in)
	for c := range l.open {
		in.meet(c)
	}
	return func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.active = slices.DeleteFunc(slices.Clone(l.active), func(other *injection) bool { return other == in })
		close(in.over)
		return int(in.affected.Load())
	}
}

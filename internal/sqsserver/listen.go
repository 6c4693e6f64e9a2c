package sqsserver

import (
	"context"
	"net"
	"net/http"
	"time"
)

// Listener serves a handler on a port of its own.
type Listener struct {
	URL string

	server *http.Server
	cancel context.CancelFunc
	served chan error
}

// Listen starts to serve handler at address.
func Listen(address string, handler http.Handler) (*Listener, error) {
	socket, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	l := &Listener{URL: "http://" + socket.Addr().String(), cancel: cancel, served: make(chan error, 1)}
	l.server = &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: time.Minute,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	go func() {
		l.served <- l.server.Serve(socket)
		close(l.served)
	}()
	return l, nil
}

// Failed gives the error that made the listener stop by itself.
func (l *Listener) Failed() <-chan error { return l.served }

// Close ends the long polls under way, and closes every connection.
func (l *Listener) Close() error {
	l.cancel()
	err := l.server.Close()
	<-l.served
	return err
}

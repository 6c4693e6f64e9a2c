package sqsserver

import (
	"net"
	"net/http"
	"time"
)

// Listener serves a handler on a port of its own.
type Listener struct {
	URL string

	server *http.Server
	served chan error
}

// Listen starts to serve handler at address.
func Listen(address string, handler http.Handler) (*Listener, error) {
	socket, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	l := &Listener{URL: "http://" + socket.Addr().String(), server: server, served: make(chan error, 1)}
	go func() {
		l.served <- l.server.Serve(socket)
		close(l.served)
	}()
	return l, nil
}

// Failed gives the error that made the listener stop by itself.
func (l *Listener) Failed() <-chan error { return l.served }

// Close closes every connection, which ends the long polls under way.
func (l *Listener) Close() error {
	err := l.server.Close()
	<-l.served
	return err
}

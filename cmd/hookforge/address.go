package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// address is where to listen. Without a host it is on loopback, not on every interface as in package net.
type address string

func (a *address) UnmarshalText(text []byte) error {
	written := string(text)
	if !strings.Contains(written, ":") {
		written = ":" + written
	}
	host, port, err := net.SplitHostPort(written)
	if _, notANumber := strconv.ParseUint(port, 10, 16); err != nil || notANumber != nil {
		return fmt.Errorf("%q is not an address: write a port, or a host and a port, such as 127.0.0.1:8090", text)
	}
	*a = address(net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	return nil
}

// serveHTTP returns a running server, whose Addr is the one that was bound.
func serveHTTP(at string, handler http.Handler, failed chan<- error) (*http.Server, error) {
	listener, err := net.Listen("tcp", at)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Addr: listener.Addr().String(), Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { failed <- server.Serve(listener) }()
	return server, nil
}

// untilEnded waits for an interrupt, or for a server to fail.
func untilEnded(ctx context.Context, failed <-chan error) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

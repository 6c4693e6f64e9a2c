package main

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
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

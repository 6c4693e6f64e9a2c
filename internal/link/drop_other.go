//go:build !linux

package link

import "net"

// Other systems have no filter for one socket, so their kernel goes on acknowledging.
func dropPackets(*net.TCPConn) {}

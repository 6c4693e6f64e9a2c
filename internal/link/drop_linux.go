package link

import (
	"net"

	"golang.org/x/sys/unix"
)

// dropPackets stops the kernel from acknowledging what the sender sends, keep-alive probes included.
// A sender that leaves it to TCP to notice a dead peer would otherwise wait for ever, through no fault of its own.
func dropPackets(conn *net.TCPConn) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // it fails only on a connection that is closed already
			keepNothing := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}
			_ = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: 1, Filter: &keepNothing})
		})
	}
}

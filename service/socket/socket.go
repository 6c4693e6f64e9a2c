// Package socket asks a kept connection whether it can be used again.
package socket

import (
	"errors"
	"syscall"
)

// Quiet reports whether the peer has neither closed nor sent anything. Asking before a
// byte is written is what keeps a connection gone stale from costing an attempt or an event.
func Quiet(socket syscall.RawConn) bool {
	var err error
	_ = socket.Control(func(fd uintptr) {
		var next [1]byte
		_, _, err = syscall.Recvfrom(int(fd), next[:], syscall.MSG_PEEK)
	})
	return errors.Is(err, syscall.EAGAIN)
}

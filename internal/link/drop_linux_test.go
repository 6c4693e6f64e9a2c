package link

import (
	"errors"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTCPItselfNoticesASilentConnection(t *testing.T) {
	l, _ := open(t)
	conn := working(t, l)
	raw, err := conn.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, 300) })
	}
	if err != nil {
		t.Fatal(err)
	}
	l.Inject("hang", Params{})()
	if err := ask(conn, "anyone?"); !errors.Is(err, syscall.ETIMEDOUT) {
		t.Errorf("it met %v", err)
	}
}

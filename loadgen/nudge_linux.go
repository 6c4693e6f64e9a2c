package loadgen

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// nudge makes a timer fire on time. An idle Go program waits in epoll, whose
// timeout is in whole milliseconds, so its timers are up to one late. A timerfd
// that the runtime polls ends that wait at the right moment, and ties up no
// thread. Nothing needs to read it, and without it events are only that late.
type nudge struct {
	fd   int
	file *os.File // has the runtime poll fd
}

func newNudge() nudge {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nudge{fd: -1}
	}
	return nudge{fd, os.NewFile(uintptr(fd), "timerfd")}
}

func (n nudge) after(d time.Duration) {
	_ = unix.TimerfdSettime(n.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
}

func (n nudge) close() { _ = n.file.Close() }

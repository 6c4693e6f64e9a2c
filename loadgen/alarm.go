package loadgen

import "time"

// alarm sleeps accurately, for one goroutine.
type alarm struct {
	timer *time.Timer
	nudge nudge
}

func newAlarm() *alarm { return &alarm{timer: time.NewTimer(MaxDuration), nudge: newNudge()} }

func (a *alarm) sleep(d time.Duration, stop <-chan struct{}) {
	a.timer.Reset(d)
	a.nudge.after(d)
	select {
	case <-a.timer.C:
	case <-stop:
	}
}

func (a *alarm) close() {
	a.timer.Stop()
	a.nudge.close()
}

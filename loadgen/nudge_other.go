//go:build !linux

package loadgen

import "time"

// nudge has nothing to do where the runtime waits in kqueue, whose timeout is in nanoseconds.
type nudge struct{}

func newNudge() nudge             { return nudge{} }
func (nudge) after(time.Duration) {}
func (nudge) close()              {}

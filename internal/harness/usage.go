package harness

import (
	"runtime"
	"syscall"
	"time"

	"github.com/hookforge/hookforge/internal/history"
)

// meter measures what the harness and the sender use over the load and the drain.
type meter struct {
	run    *run
	before history.Usage
}

func (r *run) startMeter() meter {
	r.sender.ResetUsage()
	if r.queues != nil {
		r.queues.ResetCounts()
	}
	return meter{r, OwnUsage()}
}

func (m meter) read(end *history.End) {
	end.Sender = m.run.sender.Usage()
	if !m.run.Shared {
		usage := OwnUsage()
		usage.CPU -= m.before.CPU
		end.Harness = &usage
	}
}

// OwnUsage is what this process has used since it began.
func OwnUsage() history.Usage {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	return UsageOf(&used)
}

// UsageOf converts the system's account, whose unit of memory differs between systems.
func UsageOf(used *syscall.Rusage) history.Usage {
	usage := history.Usage{CPU: time.Duration(used.Utime.Nano() + used.Stime.Nano()), PeakMemory: used.Maxrss}
	if runtime.GOOS != "darwin" {
		usage.PeakMemory *= 1024
	}
	return usage
}

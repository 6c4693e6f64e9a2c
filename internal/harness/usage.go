package harness

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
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

// garbageAllowance is how much may pile up between two collections.
const garbageAllowance = 48 << 20

// paceCollector gives the heap a fixed allowance in place of Go's doubling.
// The ledger is most of a long run's heap and holds no pointers, so collecting
// costs no more as it grows, while doubling it would.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}, {Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	live, scanned, current := max(sample[0].Value.Uint64(), 4<<20), sample[1].Value.Uint64(), sample[2].Value.Uint64()
	percent := max(100*max(garbageAllowance, scanned)/live, 2)
	if percent*4 < current*3 || percent*3 > current*4 {
		debug.SetGCPercent(int(percent))
	}
}

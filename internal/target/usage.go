package target

import (
	"slices"
	"sync"
	"syscall"
	"time"

	psutil "github.com/shirou/gopsutil/v4/process"

	"github.com/hookforge/hookforge/internal/history"
)

const samplePeriod = 500 * time.Millisecond

// meter adds up what every process in the replicas' groups has used, dead ones included.
type meter struct {
	mu     sync.Mutex
	groups []int
	cpu    map[int32]time.Duration // as last seen, by process
	used   time.Duration           // since the last reset
	peak   int64
	timer  *time.Timer
}

func (m *meter) add(group int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.groups = append(m.groups, group)
	if m.cpu == nil {
		m.cpu, m.timer = map[int32]time.Duration{}, time.AfterFunc(samplePeriod, m.sample)
	}
}

func (m *meter) stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.timer != nil {
		m.timer.Stop()
		m.timer = nil
	}
}

func (m *meter) sample() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.timer == nil {
		return
	}
	m.timer.Reset(samplePeriod)
	var memory int64
	pids, _ := psutil.Pids() // without them, nothing is measured
	for _, pid := range pids {
		if group, err := syscall.Getpgid(int(pid)); err != nil || !slices.Contains(m.groups, group) {
			continue
		}
		p := psutil.Process{Pid: pid}
		if times, err := p.Times(); err == nil {
			cpu := time.Duration((times.User + times.System) * float64(time.Second))
			m.used += cpu - m.cpu[pid]
			m.cpu[pid] = cpu
		}
		if info, err := p.MemoryInfo(); err == nil {
			memory += int64(info.RSS)
		}
	}
	m.peak = max(m.peak, memory)
}

// ResetUsage starts the count of Usage again.
func (s *Sender) ResetUsage() {
	m := &s.meter
	m.sample()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used, m.peak = 0, 0
}

// Usage is what all replicas have used, over all their restarts. It is nil for an external sender.
func (s *Sender) Usage() *history.Usage {
	if s.plan.External {
		return nil
	}
	m := &s.meter
	m.sample()
	m.mu.Lock()
	defer m.mu.Unlock()
	return &history.Usage{CPU: m.used, PeakMemory: m.peak}
}

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/summary"
)

type bench struct {
	*measureCommand
	dir   string
	runs  int
	rows  [][]format.Cell
	floor cost
	// The reference service's figures on SQLite, for those that are compared with them.
	sqliteRate    float64
	sqliteLatency *summary.Summary
}

// measured is one whole `hookforge run`, with what the system says it used, start-up and report included.
type measured struct {
	summary.Summary
	cpu    time.Duration // of the harness and of the processes that it started
	memory int64         // of the largest of them
	wall   time.Duration
}

func (m measured) cpuPerDelivery() time.Duration { return m.cpu / time.Duration(m.Metrics.Deliveries) }

// run plays a scenario, by default on ten endpoints. No figure is taken from a run that lost events or failed a check.
func (b *bench) run(scenario string, args ...string) (measured, error) {
	if !strings.Contains(scenario, "endpoints:") {
		scenario += "\nendpoints: [{name: healthy, count: 10}]"
	}
	b.runs++
	name := fmt.Sprint("run", b.runs)
	file := filepath.Join(b.dir, name+".yaml")
	if err := os.WriteFile(file, []byte(scenario+"\ndrain: 10m\n"), 0o644); err != nil {
		return measured{}, err
	}
	command := exec.Command(b.Hookforge, append([]string{"run", file, "--out", b.dir}, args...)...)
	began := time.Now()
	output, runErr := command.CombinedOutput()
	s, err := summary.Read(filepath.Join(b.dir, name))
	if m := s.Metrics; err != nil || s.Verdict == check.Fail || m.Delivered == 0 || m.Accepted != m.Planned || m.Pending > 0 {
		return measured{}, fmt.Errorf("%w\n%s", runErr, output)
	}
	used := harness.UsageOf(command.ProcessState.SysUsage().(*syscall.Rusage))
	return measured{s, used.CPU, used.PeakMemory, time.Since(began)}, nil
}

// runOutside plays a scenario on the trivial sender, which the harness does not start and so is not charged for.
func (b *bench) runOutside(scenario string, senderFlags ...string) (measured, error) {
	self, err := os.Executable()
	if err != nil {
		return measured{}, err
	}
	sender := exec.Command(self, append([]string{"sender"}, senderFlags...)...)
	output, err := sender.StdoutPipe()
	if err != nil {
		return measured{}, err
	}
	if err := sender.Start(); err != nil {
		return measured{}, err
	}
	defer func() { _, _ = sender.Process.Kill(), sender.Wait() }()
	address, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return measured{}, err
	}
	profile := filepath.Join(b.dir, "trivial.yaml")
	if err := os.WriteFile(profile, []byte(senderProfile(strings.TrimSpace(address))), 0o644); err != nil {
		return measured{}, err
	}
	return b.run(scenario, "--target", profile)
}

func (b *bench) row(what, figure, ratio string) {
	fmt.Fprintf(os.Stderr, "%s: %s  %s\n", what, figure, ratio)
	b.rows = append(b.rows, format.Normal.Cells(what, figure, ratio))
}

func (b *bench) floors(cpu time.Duration) string {
	return fmt.Sprintf("%.2f floors of CPU", float64(cpu)/float64(b.floor.cpu))
}

func micros(d time.Duration) string { return fmt.Sprintf("%.1f µs", float64(d)/1e3) }

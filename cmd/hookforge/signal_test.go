package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
)

func (r *trial) write(name, text string) {
	r.t.Helper()
	if err := os.WriteFile(filepath.Join(r.Dir, name), []byte(text), 0o644); err != nil {
		r.t.Fatal(err)
	}
}

func (r *trial) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.Dir, name))
	return string(text)
}

func paused(p *process.Process) bool {
	status, _ := p.Status()
	return slices.Contains(status, process.Stop)
}

// awaitProcesses waits for a command to write a line of process IDs to a file.
func (r *trial) awaitProcesses(name string) (processes []*process.Process) {
	r.t.Helper()
	r.await(name+" is written", func() bool { return strings.HasSuffix(r.read(name), "\n") })
	for _, word := range strings.Fields(r.read(name)) {
		pid, _ := strconv.Atoi(word)
		processes = append(processes, &process.Process{Pid: int32(pid)})
	}
	return processes
}

func TestE2EAFaultIsEndedAndUndoneOnceWhateverEndsTheHarness(t *testing.T) {
	const (
		// The undo waits for the test, so that a signal can be sent while it runs.
		commands = `run: [sh, run.sh], undo: [sh, undo.sh, "it's undone"]`
		undo     = `echo $$ > undoing; while [ -e wait ]; do sleep 0.02; done; echo "$1" >> undone`
		hangs    = "sleep 100 & echo $$ $! > running; wait"
		ends     = "echo $$ > running"
	)
	for name, c := range map[string]struct {
		signal          syscall.Signal
		run, step, file string // the signal is sent once the file is written
	}{
		"TERM in the command":    {syscall.SIGTERM, hangs, commands + ", for: 2m", "running"},
		"Ctrl-C in the command":  {syscall.SIGINT, hangs, commands + ", for: 2m", "running"},
		"KILL in the command":    {syscall.SIGKILL, hangs, commands + ", for: 2m", "running"},
		"TERM after the command": {syscall.SIGTERM, ends, commands + ", for: 2m", "running"},
		"KILL after the command": {syscall.SIGKILL, ends, commands + ", for: 2m", "running"},
		"TERM in the undo":       {syscall.SIGTERM, ends, commands, "undoing"},
		"KILL in the undo":       {syscall.SIGKILL, ends, commands, "undoing"},
		"TERM in a control":      {syscall.SIGTERM, hangs, "service: pause, for: 2m", "running"},
		"KILL in a control":      {syscall.SIGKILL, hangs, "service: pause, for: 2m", "running"},
		"KILL after a control":   {syscall.SIGKILL, ends, "service: pause, for: 2m", "running"},
	} {
		t.Run(name, func(t *testing.T) {
			r := against(t, rightKey, "promises", "control: {pause: {"+commands+"}}\ndelivery: {payload_path: data}\npromises")
			r.write("trial.yaml", endless+"chaos: [{at: 0s, "+c.step+"}]")
			r.write("run.sh", c.run)
			r.write("undo.sh", undo)
			r.write("wait", "")
			command := r.start().awaitProcesses("running")
			ended := func() bool { return !slices.ContainsFunc(command, alive) }
			if c.run == ends {
				r.await("the command has ended", ended)
			}
			r.awaitProcesses(c.file)
			children, err := (&process.Process{Pid: int32(r.Process.Pid)}).Children()
			if err != nil {
				t.Error(err)
			}

			_ = r.Process.Signal(c.signal)
			r.await("the command and its child have ended", ended)
			children = append(children, r.awaitProcesses("undoing")...)
			_ = os.Remove(filepath.Join(r.Dir, "wait"))
			if c.signal == syscall.SIGKILL {
				_ = r.Wait()
				r.await("nothing is left that could undo again", func() bool { return !slices.ContainsFunc(children, alive) })
			} else if summary := assertInconclusive(t, r, "interrupted"); strings.Contains(strings.Join(summary.Reasons, " "), "failed") {
				t.Errorf("a step that was cut short is told as a failure: %q", summary.Reasons)
			}
			if got := r.read("undone"); got != "it's undone\n" {
				t.Errorf("the undo wrote %q", got)
			}
		})
	}
}

func TestASetUpCommandDiesWithTheHarness(t *testing.T) {
	r := against(t, rightKey, "promises", "setup: [{run: [sh, -c, 'sleep 100 & echo $$$$ $$! > running; wait']}]\npromises")
	command := r.start().awaitProcesses("running")
	_ = r.Process.Kill()
	_ = r.Wait()
	r.await("the command and its child have ended", func() bool { return !slices.ContainsFunc(command, alive) })
}

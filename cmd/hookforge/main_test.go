package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/summary"
)

// TestMain puts this test binary on PATH as hookforge, so the harness and its service both run under the race detector.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"hookforge": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARG... runs hookforge and demands that exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := exitCode(codeOf(ts.Exec("hookforge", args[1:]...))); got.Error() != "exit status "+args[0] {
					ts.Fatalf("got %v, want %s", got, args[0])
				}
			},
		},
	})
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	for _, command := range kong.Must(&commands{}).Model.Children {
		name := command.Name
		out, err := exec.Command("hookforge", name, "--help").Output()
		if _, help, _ := strings.Cut(string(out), "\n"); err != nil || !strings.Contains(help, "hookforge "+name) {
			t.Errorf("%s --help: %v\n%s", name, err, out)
		}
	}
}

func codeOf(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		return -1
	}
	return 0
}

// trial is one `hookforge run` of a scenario, in a folder of its own.
type trial struct {
	*exec.Cmd
	t      *testing.T
	dir    string // the run folder
	output output
}

type output struct {
	sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.Lock()
	defer o.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.Lock()
	defer o.Unlock()
	return o.text.String()
}

func newTrial(t *testing.T, scenario string, args ...string) *trial {
	t.Helper()
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "trial.yaml"), []byte(scenario), 0o644); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	t.Cleanup(cancel)
	r := &trial{t: t, dir: filepath.Join(home, "out", "trial")}
	r.Cmd = exec.CommandContext(ctx, "hookforge", append([]string{"run", "trial.yaml", "--out", "out"}, args...)...)
	r.Dir, r.Stdout, r.Stderr = home, &r.output, &r.output
	return r
}

func (r *trial) start() *trial {
	r.t.Helper()
	if err := r.Start(); err != nil {
		r.t.Fatal(err)
	}
	return r
}

// finish waits for the end, and returns the exit code and summary.json.
func (r *trial) finish() (int, summary.Summary) {
	r.t.Helper()
	code := codeOf(r.Wait())
	summary, err := summary.Read(r.dir)
	if err != nil {
		r.t.Fatalf("exit %d, %v\n%s", code, err, &r.output)
	}
	if log, _ := os.ReadFile(filepath.Join(r.dir, report.LogFile)); strings.Contains(string(log)+r.output.String(), "DATA RACE") {
		r.t.Fatalf("a data race:\n%s\n%s", &r.output, log)
	}
	return code, summary
}

// await polls for what another process does, which gives no signal.
func (r *trial) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited in vain until %s\n%s", what, &r.output)
		}
	}
}

// awaitLoad returns the sender's processes, once a delivery is in the history on disk.
func (r *trial) awaitLoad() []*process.Process {
	r.t.Helper()
	r.await("a delivery is recorded", func() bool {
		path, err := report.FindHistory(r.dir)
		if err != nil {
			return false
		}
		l, err := check.Read(path)
		return err == nil && l.Live().Delivered > 0
	})
	children, err := (&process.Process{Pid: int32(r.Process.Pid)}).Children()
	if err != nil || len(children) == 0 {
		r.t.Fatalf("the harness has no child: %v", err)
	}
	return children
}

func alive(p *process.Process) bool {
	status, err := p.Status()
	return err == nil && status[0] != process.Zombie
}

package main

import (
	"bufio"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/testenv"
)

const tenLines = `# Only how to start it, subscribe and publish.
command: [python3, sender.py]
env: {PORT: $port, DATABASE: $dir/sender.db, TIMEOUT: $timeout_seconds, BACKOFF: $backoff_seconds}
url: http://127.0.0.1:$port
ready: GET /healthz
ready_within: 1m
endpoint:
  - request: POST /endpoints
    body: {topic: $topic, url: $url, secret: $secret}
publish: {request: POST /events, body: {topic: $topic, data: $payload}, capture: {event_id: id}}
`

// inFolder is a command in a new folder that has these files, and is its temporary folder too.
func inFolder(t *testing.T, files map[string]string, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), "hookforge", args...)
	command.Dir = t.TempDir()
	command.Env = append(os.Environ(), "TMPDIR="+command.Dir)
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(command.Dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return command
}

func TestE2EAProbedProfileCatchesWhatTheWrittenOneDoes(t *testing.T) {
	testenv.Program(t, "python3")
	example := func(name string) string {
		text, err := os.ReadFile("../../examples/python-sender/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	sender, written := example("sender.py"), example("profile.yaml")+"ready_within: 1m\n"
	out, err := inFolder(t, map[string]string{"sender.py": sender, "start.yaml": tenLines}, "probe", "start.yaml").Output()
	probed := string(out)
	if err != nil || !strings.HasPrefix(probed, tenLines) || strings.Contains(probed, "WARNING") || strings.Contains(probed, "whsec_") {
		t.Fatalf("%v\n%s", err, probed)
	}
	t.Log(probed)

	var runs errgroup.Group
	runs.SetLimit(8)
	play := func(scenario, sender, profile, fails string) {
		command := inFolder(t, map[string]string{"sender.py": sender, "p.yaml": profile}, "run", scenario, "--target", "p.yaml", "--scale", "0.2", "--out", "out")
		runs.Go(func() error {
			out, err := command.CombinedOutput()
			got, _ := summary.Read(filepath.Join(command.Dir, "out", scenario))
			caught := slices.ContainsFunc(got.Checks, func(c check.Check) bool { return c.Name == fails && c.Verdict == check.Fail })
			if fails == "" && got.Verdict != check.Pass || fails != "" && !caught {
				t.Errorf("%s must fail %s: %v\n%s\n%s", scenario, cmp.Or(fails, "nothing"), err, out, profile)
			}
			return nil
		})
	}
	for _, bug := range []struct{ scenario, fails, right, wrong string }{
		{"kill", "no-loss", `os.getenv("DATABASE", "sender.db")`, `":memory:"`},
		{"timeouts", "timeout", ", TIMEOUT)", ", TIMEOUT * 4)"},
		{"request-timeout-408", "no-loss", "(408, 429)", "(429,)"},
		{"permanent-4xx", "permanent-is-final", " or permanent ", " "},
		{"flaky-5xx", "backoff", "BACKOFF[attempts]", "BACKOFF[attempts] / 2"},
		{"url-intact", "stable-id", "X-Event-Id: {event}", "X-Event-Id: {uuid.uuid4()}"},
		{"steady", "signature-valid", `b"%d." %`, `b"%d:" %`},
	} {
		broken := strings.ReplaceAll(sender, bug.right, bug.wrong)
		if broken == sender {
			t.Errorf("the example no longer has %s", bug.right)
		}
		play(bug.scenario, sender, probed, "")
		play(bug.scenario, broken, probed, bug.fails)
		play(bug.scenario, broken, written, bug.fails)
	}
	_ = runs.Wait()
}

func TestAProbesFailedSetUpGivesItsReasonAndDoesNotBlockTheNext(t *testing.T) {
	files, out := map[string]string{"p.yaml": strings.Replace(tenLines, "[python3, sender.py]", "[sh, -c, 'echo no database; exit 4']", 1)}, t.TempDir()
	for range 2 {
		command, stderr := inFolder(t, files, "probe", "p.yaml", "--out", out), &output{}
		command.Stderr = stderr
		if stdout, err := command.Output(); codeOf(err) != 2 || len(stdout) > 0 || !strings.Contains(stderr.String(), "no database") {
			t.Fatalf("%v\n%s%s", err, stdout, stderr)
		}
	}
}

func TestAnInterruptedProbeLeavesNothing(t *testing.T) {
	started := filepath.Join(t.TempDir(), "started")
	if err := syscall.Mkfifo(started, 0o600); err != nil {
		t.Fatal(err)
	}
	pids, err := os.OpenFile(started, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer pids.Close()
	profile := strings.Replace(tenLines, "[python3, sender.py]", "[sh, -c, 'echo $$$$ > "+started+"; exec sleep 60']", 1)
	command, stdout := inFolder(t, map[string]string{"p.yaml": profile}, "probe", "p.yaml"), &output{}
	command.Stdout = stdout
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	_ = pids.SetReadDeadline(time.Now().Add(time.Minute))
	line, _ := bufio.NewReader(pids).ReadString('\n')
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		t.Fatal("no sender was started: ", err)
	}
	_ = command.Process.Signal(os.Interrupt)
	code := codeOf(command.Wait())
	if left, _ := os.ReadDir(command.Dir); code != 3 || stdout.String() != "" || len(left) != 1 || syscall.Kill(pid, 0) == nil {
		t.Errorf("exit %d, printed %q, left %v, signalling the sender gives %v", code, stdout, left, syscall.Kill(pid, 0))
	}
}

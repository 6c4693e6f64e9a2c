package examples_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/port"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/testenv"
	"github.com/hookforge/hookforge/scenarios"
)

func TestE2EAlertmanager(t *testing.T) {
	testenv.Program(t, "prometheus-alertmanager")
	testenv.Program(t, "jq")
	runs := runScenarios(t, scenarios.Suite.Names(), "--target", "alertmanager", "--parallel", "6")

	for _, name := range []string{"redirect", "kill", "restart", "deep-restart"} {
		if !slices.ContainsFunc(runs[name].Checks, func(c check.Check) bool { return c.Name == "no-loss" && c.Verdict == check.Fail }) {
			t.Errorf("%s found no loss: %s %q", name, runs[name].Verdict, runs[name].Reasons)
		}
	}
	if steady := runs["steady"].Metrics; steady.Requests*2 > steady.Attempts {
		t.Errorf("%d attempts came in %d requests, so batches were not put to the test", steady.Attempts, steady.Requests)
	}
}

func TestE2EBullMQ(t *testing.T) {
	testenv.Program(t, "npm")
	testenv.Program(t, "redis-cli")
	t.Setenv("REDIS_URL", startRedis(t))
	dir := t.TempDir()
	for _, file := range []string{"package.json", "package-lock.json", "sender.js", "profile.yaml"} {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(read(t, "bullmq/"+file)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	mustRun(t, dir, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
	// The whole suite takes over four minutes. These use every part of the profile.
	runs := runScenarios(t, []string{
		"awkward-payloads", "dead-letter", "deletion", "fanout", "hostile-answers", "kill", "mixed-faults", "move",
		"noisy-neighbour", "odd-answers", "redirect", "restart", "rotation", "untrusted-certificate",
	}, "--target", filepath.Join(dir, "profile.yaml"), "--parallel", "4")

	if dead := runs["dead-letter"].Groups["dead"]; dead.Exhausted == 0 || dead.Exhausted != dead.Deliveries {
		t.Errorf("%d of %d deliveries were hurried to the end of their schedule", dead.Exhausted, dead.Deliveries)
	}
	// A machine that is too slow for its load leaves this one inconclusive.
	if noisy := runs["noisy-neighbour"]; noisy.Verdict == check.Pass || noisy.Verdict == check.Skipped {
		t.Errorf("noisy-neighbour is a known failure, but its verdict is %s", noisy.Verdict)
	}
}

// runScenarios holds a sender to its known failures. A busy machine may leave some runs inconclusive, but not most.
func runScenarios(t *testing.T, names []string, flags ...string) map[string]summary.Summary {
	t.Helper()
	program, out := filepath.Join(t.TempDir(), "hookforge"), t.TempDir()
	mustRun(t, ".", "go", "build", "-o", program, "../cmd/hookforge")
	suite := exec.Command(program, slices.Concat([]string{"run", "--out", out}, flags, names)...)
	said, err := suite.CombinedOutput()
	t.Logf("%s", said)
	if code := suite.ProcessState.ExitCode(); code != 0 && code != 3 {
		t.Fatalf("the suite ended with %v", err)
	}

	runs, verdicts := map[string]summary.Summary{}, map[check.Verdict]int{}
	for _, name := range names {
		run, err := summary.Read(filepath.Join(out, name))
		if err != nil {
			t.Fatal(err)
		}
		if run.Ending == history.SetupFailed || run.Verdict == check.Fail && !run.Known {
			t.Errorf("%s: %q", name, run.Reasons)
		}
		runs[name] = run
		verdicts[run.Verdict]++
	}
	if verdicts[check.Pass] <= verdicts[check.Inconclusive] {
		t.Errorf("too few runs were decided: %v", verdicts)
	}
	return runs
}

// startRedis returns the URL of a server on loopback that ends with the test.
func startRedis(t *testing.T) string {
	t.Helper()
	program := testenv.Program(t, "redis-server")
	reserved, err := port.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(reserved.Release)
	number := strconv.Itoa(reserved.Number)
	server := exec.CommandContext(t.Context(), program, "--bind", "127.0.0.1", "--port", number, "--save", "", "--dir", t.TempDir())
	log, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })

	var last string
	for lines := bufio.NewScanner(log); !strings.Contains(last, "Ready to accept connections"); last = lines.Text() {
		if !lines.Scan() {
			t.Fatalf("redis-server ended: %s", last)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return "redis://127.0.0.1:" + number
}

func mustRun(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir = dir
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
}

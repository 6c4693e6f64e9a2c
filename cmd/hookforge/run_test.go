package main

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/testenv"
)

// Each group gets 10 events. Attempts: 10 + 30 + 20 + 10 + (8 + 2 × 3) + (9 + 2) = 95.
const onPaper = `
load: [{rate: 20/s, for: 3s}]
endpoints:
  - {name: healthy}
  - {name: flaky, rules: [{attempts: 1, status: 500}, {attempts: 2, status: 408}]}
  - {name: busy, rules: [{attempts: 1, status: 429, retry_after: 2s}]}
  - {name: picky, rules: [{events: 30%, status: 400}]}
  - {name: poisoned, rules: [{events: 20%, status: 503}]}
  - {name: hangs, rules: [{attempts: 1, events: 10%, fault: timeout}]}
service: {max_attempts: 3, timeout: 4s, lease: 6s}
`

func assertOnPaper(t *testing.T, r *trial) summary.Summary {
	t.Helper()
	code, summary := r.start().finish()
	m := summary.Metrics
	want := ledger.Counts{Planned: 60, Accepted: 60, Deliveries: 60, Delivered: 55, Rejected: 3, Exhausted: 2, DLQ: new(2), Attempts: 95}
	if diff := cmp.Diff(want, m.Counts); diff != "" || code != 0 || m.Redeliveries != 35 || !slices.Equal(m.ByAttempts, []int{0, 37, 11, 12}) {
		t.Errorf("exit %d, %d redeliveries, by attempts %v\n%s\n%s", code, m.Redeliveries, m.ByAttempts, diff, &r.output)
	}
	for _, c := range summary.Checks {
		if c.Verdict != check.Pass {
			t.Errorf("%s: %s", c.Name, c.Verdict)
		}
	}
	return summary
}

func TestCountsOnPaper(t *testing.T) {
	r := newTrial(t, onPaper)
	assertOnPaper(t, r)

	path := filepath.Join(r.dir, report.SummaryFile)
	live, _ := os.ReadFile(path)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("hookforge", "report", r.dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	again, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(live), string(again)); diff != "" {
		t.Errorf("report gives another summary than the run did:\n%s", diff)
	}
	files, _ := filepath.Glob(filepath.Join(r.dir, "*"))
	for i := range files {
		files[i] = filepath.Base(files[i])
	}
	if diff := cmp.Diff([]string{"history.jsonl.zst", "report.html", "scenario.yaml", "series.json", "service.log", "summary.json", "target.yaml"}, files); diff != "" {
		t.Errorf("the run folder:\n%s", diff)
	}
}

func TestE2ECountsOnPaperOnMoto(t *testing.T) {
	assertOnPaper(t, newTrial(t, onPaper, "--sqs", testenv.Moto(t)))
}

func TestE2EARunOnPostgresLeavesNoSchemaAndNoPassword(t *testing.T) {
	address, err := url.Parse(testenv.Postgres(t))
	if err != nil {
		t.Fatal(err)
	}
	password, given := address.User.Password()
	if !given {
		password = "a-password-that-trust-ignores"
		address.User = url.UserPassword(address.User.Username(), password)
	}
	r := newTrial(t, onPaper, "--set", "service.store="+address.String(), "--set", "service.replicas=2")
	summary := assertOnPaper(t, r)

	l, err := check.Read(filepath.Join(r.dir, history.FileName))
	if err != nil {
		t.Fatal(err)
	}
	written := r.output.String() + fmt.Sprint(*l.Header)
	files, _ := filepath.Glob(filepath.Join(r.dir, "*"))
	suiteFiles, _ := filepath.Glob(filepath.Join(r.dir, "..", "*.*"))
	for _, file := range append(files, suiteFiles...) {
		content, _ := os.ReadFile(file)
		written += string(content)
	}
	if strings.Contains(written, ":"+password+"@") {
		t.Error("the password was written out")
	}

	database, err := sql.Open("pgx", address.String())
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	var left int
	err = database.QueryRow("select count(*) from pg_namespace where nspname like '%' || $1 || '%'", summary.Run).Scan(&left)
	if err != nil || left != 0 {
		t.Errorf("%d schemas are left: %v", left, err)
	}
}

const endless = "load: [{rate: 50/s, for: 3m}]\n"

func assertInconclusive(t *testing.T, r *trial, reason string) summary.Summary {
	t.Helper()
	code, summary := r.finish()
	if code != 3 || !strings.Contains(strings.Join(summary.Reasons, "\n"), reason) {
		t.Errorf("exit %d, want 3 because %q\n%s", code, reason, &r.output)
	}
	return summary
}

func TestCtrlCDrainsAndLeavesNothing(t *testing.T) {
	r := newTrial(t, endless+"endpoints: [{name: flaky, rules: [{attempts: 1, events: 50%, status: 500}]}]").start()
	children := r.awaitLoad()
	_ = r.Process.Signal(os.Interrupt)
	m := assertInconclusive(t, r, "interrupted").Metrics
	if m.Delivered == 0 || m.Delivered != m.Accepted || m.Unsent == 0 {
		t.Errorf("not drained: %+v", m.Counts)
	}
	if slices.ContainsFunc(children, alive) {
		t.Error("the service outlived the run")
	}
}

func TestSIGTERMEndsARunWithAPausedSender(t *testing.T) {
	r := newTrial(t, endless+"chaos: [{at: 3s, service: pause, for: 3m}]").start()
	children := r.awaitLoad()
	r.await("the service is paused", func() bool { return slices.ContainsFunc(children, paused) })
	_ = r.Process.Signal(syscall.SIGTERM)
	assertInconclusive(t, r, "interrupted")
	if slices.ContainsFunc(children, alive) {
		t.Error("the service outlived the run")
	}
}

func TestAKilledHarnessLeavesAReadableHistory(t *testing.T) {
	r := newTrial(t, endless).start()
	children := r.awaitLoad()
	_ = r.Process.Kill()
	_ = r.Wait()
	r.await("the service has died too", func() bool { return !slices.ContainsFunc(children, alive) })

	code := codeOf(exec.Command("hookforge", "report", r.dir).Run())
	s, err := summary.Read(r.dir)
	if code != 3 || err != nil || s.Metrics.Delivered == 0 || s.Ending != summary.CutShort {
		t.Errorf("exit %d, %v, %s, %+v", code, err, s.Ending, s.Metrics.Counts)
	}
}

func TestE2EAStarvedGeneratorIsInconclusive(t *testing.T) {
	r := newTrial(t, "load: [{rate: 50/s, for: 10s}]\nexpect: [latency.p99 < 2s, redeliveries == 0]").start()
	r.awaitLoad()
	_ = r.Process.Signal(syscall.SIGSTOP)
	time.Sleep(5 * time.Second) // this is the fault, not a wait
	_ = r.Process.Signal(syscall.SIGCONT)
	assertInconclusive(t, r, "starved of CPU")
}

// underLimit runs the trial's command after a shell's ulimit.
func (r *trial) underLimit(limit string) *trial {
	r.Args = append([]string{"sh", "-c", `ulimit ` + limit + ` && exec "$@"`, "sh"}, r.Args...)
	r.Path = "/bin/sh"
	return r
}

func TestE2ERunningOutOfDescriptorsIsInconclusive(t *testing.T) {
	r := newTrial(t, "load: [{burst: 1000}]\nendpoints: [{name: slow, count: 20, rules: [{delay: 200ms}]}]\ndrain: 20s")
	assertInconclusive(t, r.underLimit("-n 100").start(), "descriptors")
}

func TestStopIfEndsTheLoadAndDrains(t *testing.T) {
	r := newTrial(t, endless+"endpoints: [{name: late, rules: [{attempts: 1, status: 500}]}]\nstop_if: [backlog > 20]").start()
	summary := assertInconclusive(t, r, "never sent")
	if m := summary.Metrics; summary.Ending != history.Drained || m.Delivered != m.Accepted || m.Delivered <= 20 {
		t.Errorf("%s: %+v", summary.Ending, m.Counts)
	}
}

// TestE2ERandomChaos holds the service and the checker against each other: a failure here is a bug in one of them.
func TestE2ERandomChaos(t *testing.T) {
	mixes := 4
	if count := os.Getenv("TEST_CHAOS_MIXES"); count != "" {
		if _, err := fmt.Sscan(count, &mixes); err != nil {
			t.Fatal(err)
		}
	}
	for _, store := range []string{"sqlite", "postgres"} {
		t.Run(store, func(t *testing.T) {
			args, replicas := []string{}, 1
			if store == "postgres" {
				args, replicas = []string{"--set", "service.store=" + testenv.Postgres(t)}, 3
			}
			var runs errgroup.Group
			runs.SetLimit(4)
			for seed := range uint64(mixes) {
				runs.Go(func() error {
					t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { assertSurvives(t, randomMix(seed, replicas), args) })
					return nil
				})
			}
			_ = runs.Wait()
		})
	}
}

func assertSurvives(t *testing.T, scenario string, args []string) {
	r := newTrial(t, scenario, args...).start()
	_, summary := r.finish()
	// A random step may happen to affect nothing, which leaves the run inconclusive, but no check undecided.
	undecided := slices.ContainsFunc(summary.Checks, func(c check.Check) bool { return c.Verdict != check.Pass })
	if m := summary.Metrics; undecided || m.Lost+m.Pending > 0 || m.Delivered == 0 {
		failures, _ := os.ReadFile(filepath.Join(r.dir, report.FailuresFile))
		t.Errorf("%s\n%s\n%s", scenario, &r.output, failures)
	}
}

func randomMix(seed uint64, replicas int) string {
	random := rand.New(rand.NewPCG(seed, uint64(replicas)))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var text strings.Builder
	// The trickle outlasts every fault, or nothing would show that the sender accepts again.
	fmt.Fprintf(&text, "seed: %d\nload: [{rate: 40/s, for: 8s}, {rate: 2/s, for: 8s}]\nservice: {replicas: %d}\ndrain: 2m\nendpoints:\n", seed, replicas)
	for group := range 3 {
		fmt.Fprintf(&text, "  - name: group%d\n    count: 2\n    fanout: %s\n    rules:\n", group, pick("true", "false", "false"))
		fmt.Fprintf(&text, "      - {events: 5%%, status: %s}\n", pick("400", "500"))
		for range 2 {
			fmt.Fprintf(&text, "      - {chance: %d%%, %s}\n", 2+random.IntN(15), pick("status: 500", "status: 408", "status: 429, retry_after: 2s",
				"fault: timeout", "fault: reset", "fault: close", "fault: garbage", "fault: lost-ack", "fault: redirect", "delay: 1900ms"))
		}
		fmt.Fprintf(&text, "      - {delay: %dms}\n", 1+random.IntN(150))
	}
	text.WriteString("chaos:\n")
	for range 4 {
		step := pick("service: kill", "service: kill", "service: kill", "service: pause", "service: pause", "service: stop",
			"queue: down", "queue: throttle", "queue: slow", "queue: duplicate", "queue: drop-deletes", "queue: partial-batch", "queue: wipe")
		if strings.HasPrefix(step, "service") && replicas > 1 {
			step += fmt.Sprint(", replica: ", 1+random.IntN(replicas))
		}
		if step != "queue: wipe" {
			step += fmt.Sprintf(", for: %dms", 200+random.IntN(4000))
		}
		fmt.Fprintf(&text, "  - {at: %dms, %s}\n", 500+random.IntN(7000), step)
	}
	return text.String()
}

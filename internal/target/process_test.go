package target

import (
	"bufio"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/testenv"
	"github.com/hookforge/hookforge/loadgen"
	"github.com/hookforge/hookforge/scenarios"
)

func (r run) pid(t *testing.T) string {
	t.Helper()
	answer := r.send(t, "{}")
	if answer.Outcome != history.Accepted {
		t.Fatal(answer)
	}
	return answer.ID
}

func (r run) disrupt(t *testing.T, action Fault, replica int) (undo func()) {
	t.Helper()
	restore, err := r.Disrupt(t.Context(), action, Part{Replica: replica})
	noError(t, err)
	return func() {
		if err := restore(t.Context()); err != nil {
			t.Error(err)
		}
	}
}

func TestKillAndStopReachTheWholeGroup(t *testing.T) {
	for _, action := range []Fault{"kill", "stop"} {
		r := setUp(t, started())
		before := r.pid(t)
		undo := r.disrupt(t, action, 0)
		equal(t, strings.Contains(r.output.String(), "drained"), action == "stop")
		eventually(t, "the sender ended", func() bool { return state(before) == "" })
		equal(t, r.send(t, "{}").Outcome, history.Declined)
		undo()
		if r.pid(t) == before {
			t.Errorf("after %s, the same process answered", action)
		}
		equal(t, len(r.Crashes()), 0)
	}
}

func TestPause(t *testing.T) {
	r := setUp(t, started())
	pid := r.pid(t)
	undo := r.disrupt(t, "pause", 0)
	eventually(t, "the sender froze", func() bool { return state(pid) == "stop" })
	undo()
	equal(t, r.pid(t), pid)

	r.disrupt(t, "pause", 0)
	noError(t, r.Close())
	eventually(t, "the paused sender ended", func() bool { return state(pid) == "" })
}

func TestOverlappingFaultsEndWithTheLast(t *testing.T) {
	actions := []Fault{"kill", "stop", "pause"}
	for _, first := range actions {
		for _, second := range actions {
			t.Run(string(first+" then "+second), func(t *testing.T) {
				t.Parallel()
				r := setUp(t, started())
				undoFirst, undoSecond := r.disrupt(t, first, 0), r.disrupt(t, second, 0)
				recovered := make(chan struct{})
				go func() {
					undoFirst()
					close(recovered)
				}()
				select {
				case <-recovered:
					t.Error("the sender was ready while a fault held it")
				case <-time.After(300 * time.Millisecond):
				}
				undoSecond()
				<-recovered
				r.pid(t)
				equal(t, len(r.Crashes()), 0)
			})
		}
	}
}

func TestACrashIsReported(t *testing.T) {
	r := setUp(t, started())
	equal(t, r.send(t, `"crash"`).Outcome, history.Unknown)
	contains(t, <-r.Crashes(), "the sender exited (exit status 7)", "out of luck")
}

func TestUsageSpansRestarts(t *testing.T) {
	r := setUp(t, started())
	r.send(t, `"work"`)
	r.disrupt(t, "kill", 0)()
	r.send(t, `"work"`)
	if usage := r.Usage(); usage.CPU < 550*time.Millisecond || usage.PeakMemory < 1<<20 {
		t.Errorf("two processes that each worked for 300 ms used %+v", usage)
	}
	r.ResetUsage()
	if usage := r.Usage(); usage.CPU > 200*time.Millisecond {
		t.Errorf("after a reset: %+v", usage)
	}
}

func TestControlCommands(t *testing.T) {
	url, _ := external(t, nil)
	r := setUp(t, url+publishLine+`
control:
  kill: {run: [echo, kill], undo: [echo, start]}
  stop: {run: [sh, -c, 'echo no such container; exit 1'], undo: [echo, start anyway]}
  pause: {run: [echo, pause], undo: [echo, unpause]}
  logs: [echo, logs]
`)
	r.disrupt(t, "kill", 0)()
	undo, err := r.Disrupt(t.Context(), "stop", Part{})
	contains(t, err, "control.stop.run (sh -c", "no such container")
	noError(t, undo(t.Context()))
	r.disrupt(t, "pause", 0)
	r.disrupt(t, "pause", 0)
	noError(t, r.Close())
	equal(t, r.output.String(), "kill\nstart\nno such container\nstart anyway\npause\nunpause\nlogs\n")
	equal(t, r.Usage(), nil)
}

// actAsHarness starts a sender, pauses it, prints its process ID, and waits to be killed.
func actAsHarness() {
	ctx := context.Background()
	profile, _ := Parse("p.yaml", []byte(started()))
	plan, _ := profile.Resolve(DefaultSettings())
	s, err := Start(ctx, plan, Environment{Layout: history.NewLayout([]history.Group{oneEndpoint}), URL: urlOf})
	if err != nil {
		panic(err)
	}
	_, _ = s.Register(ctx)
	pid := s.Publish(ctx, loadgen.Event{Payload: []byte("{}")}).ID
	_, _ = s.Disrupt(ctx, "pause", Part{})
	fmt.Println(pid)
	time.Sleep(time.Minute)
}

func TestTheSenderDiesWithTheHarness(t *testing.T) {
	harness := exec.Command(os.Args[0], "harness")
	out, err := harness.StdoutPipe()
	noError(t, err)
	noError(t, harness.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	noError(t, err)
	pid := strings.TrimSpace(line)
	eventually(t, "the sender froze", func() bool { return state(pid) == "stop" })
	noError(t, harness.Process.Kill())
	_ = harness.Wait()
	eventually(t, "the sender ended", func() bool { return state(pid) == "" })
}

func referencePlan(t *testing.T, settings Settings) Plan {
	source, _ := scenarios.Targets.Read(Default)
	return plan(t, string(source), settings)
}

func TestReplicasShareTheLoadWhileTheyAreUp(t *testing.T) {
	t.Setenv("HOOKFORGE_RETENTION", "1s")
	t.Setenv("AWS_PROFILE", "production")
	settings := DefaultSettings()
	settings.Replicas = 3
	r, err := trySetUp(t, referencePlan(t, settings))
	noError(t, err)
	answering := func() int {
		pids := map[string]bool{}
		for range 6 {
			pids[r.pid(t)] = true
		}
		return len(pids)
	}
	equal(t, answering(), 3)
	undo := r.disrupt(t, "kill", 2)
	equal(t, answering(), 2)
	undo()
	equal(t, answering(), 3)
	noError(t, r.Close())
	contains(t, r.output, "[3] [serve --listen", "--max-attempts=4", "HOOKFORGE_API_KEY=[redacted]", "hookforge.db")
	omits(t, r.output, "HOOKFORGE_RETENTION", "AWS_PROFILE")
}

func TestARunOnPostgreSQLHasASchemaOfItsOwn(t *testing.T) {
	address, err := url.Parse(testenv.Postgres(t))
	noError(t, err)
	password, given := address.User.Password()
	if !given {
		password = "hunter@2"
		address.User = url.UserPassword(address.User.Username(), password)
	}
	conn, err := pgx.Connect(t.Context(), address.String())
	noError(t, err)
	defer conn.Close(t.Context())
	exists := func(r run) (exists bool) {
		noError(t, conn.QueryRow(t.Context(), "SELECT to_regnamespace($1) IS NOT NULL", "hookforge_"+identifier(r.env.Run)).Scan(&exists))
		return exists
	}
	t.Setenv("STORE", address.String())
	var runs [2]run
	for i, store := range []string{address.String(), "$STORE"} {
		settings := DefaultSettings()
		settings.Store = store
		runs[i], err = trySetUp(t, referencePlan(t, settings))
		noError(t, err)
	}
	noError(t, runs[0].Close())
	equal(t, []bool{exists(runs[0]), exists(runs[1])}, []bool{false, true})
	contains(t, runs[0].output, "search_path=hookforge_")
	omits(t, runs[0].output, password, url.QueryEscape(password))
}

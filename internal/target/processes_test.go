package target

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func twoProcesses() string {
	return fmt.Sprintf(`
processes:
  api: [%q, serve, "--listen=127.0.0.1:$port"]
  worker: [sh, -c, 'trap "echo interrupted; exit" INT; echo works on ${port:admin} for $port; while sleep 0.05; do :; done']
stop_signal: SIGINT
url: http://127.0.0.1:$port
ready_within: 1m
setup: [{run: [echo, set up, "${port:admin}", $port]}]
publish: {request: POST /events, capture: {event_id: id}}
`, os.Args[0])
}

func (r run) awaitPrinted(t *testing.T, text string, times int) {
	t.Helper()
	eventually(t, "the sender printed "+text, func() bool { return strings.Count(r.output.String(), text) == times })
}

func TestOneOfSeveralProcessesIsStopped(t *testing.T) {
	r := setUp(t, twoProcesses())
	api := r.pid(t)
	r.awaitPrinted(t, "[worker] works on", 1)
	ports := regexp.MustCompile(`set up (\d+) (\d+)`).FindStringSubmatch(r.output.String())
	contains(t, r.output, "[worker] works on "+ports[1]+" for "+ports[2], "[api] [serve --listen=127.0.0.1:"+ports[2])
	omits(t, ports[1], ports[2])

	undo, err := r.Disrupt(t.Context(), "stop", Part{Process: "worker"})
	noError(t, err)
	contains(t, r.output, "[worker] interrupted")
	equal(t, r.pid(t), api)
	noError(t, undo(t.Context()))
	r.awaitPrinted(t, "[worker] works on "+ports[1], 2)

	r.disrupt(t, "kill", 1)()
	omits(t, r.pid(t), api)
	r.awaitPrinted(t, "[worker] works on "+ports[1], 3)
	equal(t, len(r.Crashes()), 0)
	contains(t, r.plan.LacksProcess("cron"), `"cron"`, "api, worker")
}

func TestAProcessThatExitsIsNamed(t *testing.T) {
	_, err := trySetUp(t, plan(t, minimal+"processes: {api: [sleep, 60], worker: [sh, -c, 'echo no redis; exit 3']}", DefaultSettings()))
	contains(t, err, "process worker", "exit status 3", "\n    no redis")
}

func TestAProfilesName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "acme")
	noError(t, os.Mkdir(dir, 0o755))
	t.Chdir(dir)
	for text, want := range map[string]string{minimal: "acme", minimal + "name: other": "other"} {
		noError(t, os.WriteFile("profile.yaml", []byte(text), 0o600))
		profile, err := Load("profile.yaml")
		noError(t, err)
		equal(t, profile.Name, want)
	}
}

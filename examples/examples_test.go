// Package examples_test follows the guide "Test your own sender" with the real program.
package examples_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/testenv"
)

// scenario leaves retries waiting, and one open, when the sender is killed.
const scenario = `
load: [{burst: 20}]
endpoints: [{name: down, rules: [{during: 0s..4s, status: 503, delay: 200ms}]}]
service: {max_attempts: 20}
chaos: [{at: 2s, when: request-open, service: kill}]
`

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheGuideShowsTheWholeProfile(t *testing.T) {
	profile := read(t, "python-sender/profile.yaml")
	_, body, _ := strings.Cut(profile, "\n")
	if !strings.Contains(read(t, "../docs/own-sender.md"), body) || strings.Count(profile, "\n") >= 25 {
		t.Error("the guide must quote the profile, which must stay under 25 lines")
	}
}

func TestE2ETheExampleSender(t *testing.T) {
	testenv.Program(t, "python3")
	program := filepath.Join(t.TempDir(), "hookforge")
	if out, err := exec.Command("go", "build", "-o", program, "../cmd/hookforge").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for name, c := range map[string]struct {
		old, replacement string // in the profile
		exit             int
		says             string
		delivered, lost  int
	}{
		"as shipped":           {exit: 0, says: "PASS", delivered: 20},
		"over TLS":             {old: "env: {", replacement: "receiver: {tls: auto}\nenv: {SSL_CERT_FILE: $ca, ", exit: 0, says: "PASS", delivered: 20},
		"forgetful":            {old: "$dir/sender.db", replacement: `":memory:"`, exit: 1, says: "no-loss", lost: 20},
		"wrong path":           {old: "POST /endpoints", replacement: "POST /hooks", exit: 2, says: "endpoint step 1 (POST /hooks): the sender answered 404"},
		"failed capture":       {old: "event_id: id", replacement: "event_id: uuid", exit: 2, says: `nothing at "uuid"`},
		"missing variable":     {old: "env: {", replacement: "env: {KEY: $NOT_SET_ANYWHERE, ", exit: 2, says: "NOT_SET_ANYWHERE"},
		"unreachable receiver": {old: "env: {", replacement: "receiver: {tls: auto}\nenv: {", exit: 2, says: "https://127.0.0.1:"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for file, text := range map[string]string{
				"sender.py":    read(t, "python-sender/sender.py"),
				"profile.yaml": strings.Replace(read(t, "python-sender/profile.yaml"), c.old, c.replacement, 1),
				"outage.yaml":  scenario,
			} {
				if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			run := exec.Command(program, "run", "outage.yaml", "--target", "profile.yaml", "--out", "results")
			run.Dir = dir
			out, _ := run.CombinedOutput()
			said := strings.Join(strings.Fields(string(out)), " ")
			if run.ProcessState.ExitCode() != c.exit || !strings.Contains(said, c.says) || strings.Contains(said, "whsec_") {
				t.Fatalf("want exit %d and %q, got %v:\n%s", c.exit, c.says, run.ProcessState, out)
			}
			var summary struct{ Metrics struct{ Delivered, Lost int } }
			if text, err := os.ReadFile(filepath.Join(dir, "results/outage/summary.json")); err == nil {
				_ = json.Unmarshal(text, &summary) // a failed set-up may have no metrics
			}
			if got, want := fmt.Sprint(summary.Metrics), fmt.Sprintf("{%d %d}", c.delivered, c.lost); got != want {
				t.Errorf("delivered and lost are %s, want %s", got, want)
			}
		})
	}
}

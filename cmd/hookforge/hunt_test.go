package main

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/hunt"
	"github.com/hookforge/hookforge/internal/testenv"
)

// With its store in memory the reference service loses events in a kill, which this seed soon tries.
func TestE2EAHuntThatIsInterruptedKeepsWhatItFound(t *testing.T) {
	out := t.TempDir()
	hunter := exec.CommandContext(t.Context(), "hookforge", "hunt", "--for", "3m", "--seed", "1", "--parallel", "3", "--set", "service.store=memory", "--out", out)
	progress, err := hunter.StderrPipe()
	if err == nil {
		err = hunter.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if t.Log(lines.Text()); strings.Contains(lines.Text(), "Found that") {
			_ = hunter.Process.Signal(os.Interrupt)
		}
	}
	code := codeOf(hunter.Wait())

	var report hunt.Report
	data, err := os.ReadFile(filepath.Join(out, hunt.JSONFile))
	if err != nil || json.Unmarshal(data, &report) != nil || code != 1 || report.Verdict != check.Fail || !report.Found[0].CutShort {
		t.Fatalf("exit %d, %v:\n%s", code, err, data)
	}
	found := report.Found[0].Check
	if said, err := exec.Command("hookforge", "validate", filepath.Join(out, hunt.FoundDir, found+".yaml")).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, said)
	}
	for file, want := range map[string]string{"junit.xml": "<failure message=\"" + found, "hunt.html": "pages.hunt", "runs/" + found + "/failures.txt": found} {
		if data, err := os.ReadFile(filepath.Join(out, file)); !strings.Contains(string(data), want) {
			t.Errorf("%s has no %q: %v", file, want, err)
		}
	}
	if _, err := os.Stat(filepath.Join(out, ".runs")); err == nil {
		t.Error("the scratch runs were left")
	}
}

func TestE2ETheReferenceServiceOutlivesItsLink(t *testing.T) {
	store := "service.store=" + testenv.Postgres(t)
	said, err := exec.Command("hookforge", "run", "link-cut", "link-hang", "link-slow", "link-lost-replies", "--set", store, "--out", t.TempDir()).CombinedOutput()
	if err != nil || !strings.Contains(string(said), "4 passed") {
		t.Errorf("%v: %s", err, said)
	}
}

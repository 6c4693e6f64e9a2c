package harness

import (
	"os"
	"path/filepath"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/target"
)

// Where a run folder has the sender's $dir: during the run, and after one that failed.
const scratchDir, keptDir = ".scratch", "dir"

// CreateFolder makes a run folder with the scenario and the profile in it, without secrets.
// It never takes over an existing one.
func CreateFolder(dir string, s *scenario.Scenario, profile *target.Profile) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	secrets := redact.New(s.Resolved(), profile.Document())
	for name, document := range map[string]redact.Document{report.ScenarioFile: s.Resolved(), report.TargetFile: profile.Document()} {
		text, err := secrets.Copy(document)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), text, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// putDirAway keeps what the sender left in $dir if the run failed, and otherwise removes it.
func (r *run) putDirAway(verdict check.Verdict, ending history.Ending) error {
	scratch := filepath.Join(r.Dir, scratchDir)
	failed := verdict == check.Fail || ending == history.SetupFailed || r.crashed
	if left, _ := os.ReadDir(scratch); r.KeepDir && failed && len(left) > 0 {
		return os.Rename(scratch, filepath.Join(r.Dir, keptDir))
	}
	return os.RemoveAll(scratch)
}

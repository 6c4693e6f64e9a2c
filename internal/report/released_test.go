package report

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/ledger"
	"github.com/hookforge/hookforge/internal/summary"
)

// These folders were written by the first release. They are never to be recorded again.
func TestFoldersOfFormatOneGiveTheSameCountsAndVerdicts(t *testing.T) {
	folders, err := RunFolders("testdata/format-1")
	if err != nil || len(folders) != 15 {
		t.Fatal(len(folders), err)
	}
	for _, dir := range folders {
		was, err := summary.Read(dir)
		if err != nil {
			t.Fatal(err)
		}
		l, err := check.Read(filepath.Join(dir, history.FileName))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(lasting(was), lasting(summary.New(l.Result()))); diff != "" {
			t.Errorf("%s (-released +now):\n%s", dir, diff)
		}
	}
}

type lastingResult struct {
	Counts   map[string]ledger.Counts
	Verdicts map[string]check.Verdict
}

// lasting is what no later release may change. The run's own stand under the empty name.
func lasting(s summary.Summary) lastingResult {
	r := lastingResult{map[string]ledger.Counts{"": s.Metrics.Counts}, map[string]check.Verdict{"": s.Verdict}}
	for name, m := range s.Groups {
		r.Counts[name] = m.Counts
	}
	for _, c := range s.Checks {
		r.Verdicts[c.Name] = c.Verdict
	}
	for _, e := range s.Expectations {
		r.Verdicts[e.Expect] = e.Verdict
	}
	return r
}

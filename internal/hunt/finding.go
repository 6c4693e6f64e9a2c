package hunt

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/totals"
)

// Finding is one check that failed, with the smallest scenario that was seen to fail it.
type Finding struct {
	Check      string         `json:"check"`
	Also       []string       `json:"also,omitempty"` // the other checks that it failed
	Detail     string         `json:"detail"`
	FoundAfter totals.Seconds `json:"found_after"`
	// Of so many further runs of that scenario, so many failed.
	Runs     int    `json:"runs"`
	Failed   int    `json:"failed"`
	CutShort bool   `json:"cut_short,omitempty"` // the shrinking was
	Size     string `json:"size"`
	Scenario string `json:"scenario"` // the file's text
	Rerun    string `json:"rerun"`
	Run      string `json:"run"` // the folder under runs/ of one that failed it
}

func (f Finding) reproduction() string {
	text := fmt.Sprintf("It failed again in %d of %s", f.Failed, format.Plural(f.Runs, "run", "runs"))
	if f.Runs == 0 {
		text = "It failed once, and was not run again"
	}
	if f.CutShort {
		text += "; the hunt ended before it was fully shrunk"
	}
	return text
}

// keep writes a shrunk scenario, and keeps the run that failed it. It needs the lock.
func (h *Hunt) keep(s *shrinker, name, file string, foundAfter time.Duration, cutShort bool) (err error) {
	best := s.best.run
	if best.keptAs == "" { // two findings that were never shrunk can share one
		runs := filepath.Join(h.Dir, RunsDir)
		if err := cmp.Or(os.MkdirAll(runs, 0o755), os.Rename(best.dir, filepath.Join(runs, name))); err != nil {
			return err
		}
		best.keptAs = name
	}
	f := Finding{
		Run:   best.keptAs,
		Check: name, FoundAfter: totals.InSeconds(foundAfter.Round(time.Second)), Runs: s.runs, Failed: s.failed,
		CutShort: cutShort, Size: best.size(), Rerun: h.Rerun(file),
	}
	for _, c := range best.failures() {
		if c.Name == name {
			f.Detail = c.Examples[0].Detail
		} else {
			f.Also = append(f.Also, c.Name)
		}
	}
	written := *best.scenario
	written.Description = fmt.Sprintf("%s holds under %s.", name, describe(best.scenario))
	comment := fmt.Sprintf("# Found by hookforge hunt in %s: %s\n# %s.\n", format.Plain(h.plan.Name), format.Plain(f.Detail), f.reproduction())
	if f.Scenario, err = withoutSecrets(&written); err != nil {
		return err
	}
	h.report.Found = append(h.report.Found, f)
	slices.SortFunc(h.report.Found, func(a, b Finding) int {
		return slices.Index(check.Names(), a.Check) - slices.Index(check.Names(), b.Check)
	})
	h.say("Wrote %s", file)
	return save(file, comment, &written)
}

// describe names the first few things that stand out in a scenario.
func describe(s *scenario.Scenario) string {
	faults, traits, _ := ingredients(s)
	names := slices.Concat(faults, traits)
	for _, rule := range slices.Concat(s.Rules()...) {
		names = appendIf(names, ingredientOf(rule) != "", nameOfAnswer(rule))
	}
	return cmp.Or(strings.Join(names[:min(len(names), 8)], ", "), "a plain load")
}

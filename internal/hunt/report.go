package hunt

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/report/page"
	"github.com/hookforge/hookforge/internal/totals"
)

// What a hunt's folder holds.
const (
	PageFile   = "hunt.html"
	JSONFile   = "hunt.json"
	FoundDir   = "found" // a scenario for each finding
	RunsDir    = "runs"  // a run of each of those
	TriedDir   = "tried" // every random scenario
	SetUpDir   = "set-up"
	scratchDir = ".runs"
)

// Files are those that a hunt may write.
var Files = []string{PageFile, JSONFile, report.JUnitFile, FoundDir, RunsDir, TriedDir, SetUpDir}

//go:embed page.js
var script string

// Report is hunt.json.
type Report struct {
	Format  int           `json:"format"`
	Target  string        `json:"target"`
	Seed    uint64        `json:"seed"`
	Verdict check.Verdict `json:"verdict"`
	Reason  string        `json:"reason"`

	Found []Finding `json:"found"`
	Tried []Tried   `json:"tried"`
	// Of the combinations that the scenarios were made for, those that no decided run saw are Unseen.
	Seen   int      `json:"seen"`
	Unseen []string `json:"unseen"`
	// Unhunted names the checks that the profile's known_failures set aside in every scenario.
	Unhunted []string `json:"unhunted,omitempty"`

	Version  string            `json:"version"`
	Started  time.Time         `json:"started"`
	Duration totals.Seconds    `json:"duration"`
	Labels   map[string]string `json:"labels,omitempty"`
	Rerun    string            `json:"rerun"`

	judged map[string]bool
}

// Tried is one run of a random scenario.
type Tried struct {
	Name     string         `json:"name"`
	Faults   []string       `json:"faults"`
	Verdict  check.Verdict  `json:"verdict"`
	Word     string         `json:"word"`
	Reason   string         `json:"reason,omitempty"`
	Duration totals.Seconds `json:"duration"`
}

func (h *Hunt) say(text string, args ...any) {
	elapsed := format.Duration(time.Since(h.began).Round(time.Second))
	format.NewTerminal(h.Progress).Row(8, format.Dim.Of(elapsed), fmt.Sprintf(text, args...))
}

func (h *Hunt) sayKnown() {
	for _, k := range h.known {
		h.say("Known to fail %s: %s", k.check, cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(k.ingredients))), ", "), "any scenario"))
	}
}

// noteTried needs the lock.
func (h *Hunt) noteTried(played *run) {
	t := Tried{Name: played.scenario.Name, Faults: played.draft.faults(), Verdict: played.Verdict, Word: string(played.Verdict), Duration: played.Summary.Duration}
	if played.Verdict != check.Pass {
		t.Reason = played.Reasons[0]
	}
	if t.Verdict == check.Fail && !slices.ContainsFunc(played.failures(), func(c check.Check) bool { return !h.known.explains(c.Name, played.scenario) }) {
		t.Word = "known failure"
	}
	h.report.Tried = append(h.report.Tried, t)
	if t.Verdict == check.Inconclusive {
		h.say("%s %-13s %s", t.Name, t.Word, t.Reason)
	} else {
		h.say("%s %-13s %s combinations so far  %s", t.Name, t.Word, format.Count(len(h.seen)), strings.Join(t.Faults, ", "))
	}
}

func (h *Hunt) conclude(interrupted bool, failed error) {
	r := &h.report
	r.Format, r.Target, r.Seed, r.Seen, r.judged = history.Format, h.plan.Name, h.Seed, len(h.seen), h.judged
	r.Version, r.Labels, r.Rerun = h.Origin.Version, h.Origin.Labels, h.Origin.Rerun
	r.Started, r.Duration = h.began.UTC().Truncate(time.Second), totals.InSeconds(time.Since(h.began).Round(time.Second))
	r.Unseen = slices.DeleteFunc(slices.Sorted(maps.Keys(h.generator.planned)), func(name string) bool { return h.seen[name] })
	for _, k := range h.known {
		r.Unhunted = appendIf(r.Unhunted, k.ingredients == nil && !slices.Contains(r.Unhunted, k.check), k.check)
	}
	slices.SortStableFunc(r.Tried, func(a, b Tried) int { return strings.Compare(a.Name, b.Name) })

	undecided := slices.DeleteFunc(slices.Clone(r.Tried), func(t Tried) bool { return t.Verdict == check.Pass || t.Verdict == check.Fail })
	effort := fmt.Sprintf("%s, which met %s", format.Plural(len(r.Tried), "run", "runs"), format.Plural(r.Seen, "combination", "combinations"))
	if len(undecided) > 0 {
		effort += "; " + format.Plural(len(undecided), "run", "runs") + " decided nothing"
	}
	switch r.Verdict = check.Inconclusive; {
	case len(r.Found) > 0:
		r.Verdict, r.Reason = check.Fail, fmt.Sprintf("%s in %s", format.Plural(len(r.Found), "finding", "findings"), effort)
	case interrupted || failed != nil:
		r.Reason = "The hunt was cut short, with nothing found in " + effort
	case len(r.Tried) == 0:
		r.Reason = "No run ended in time"
	case len(undecided) > len(r.Tried)/2:
		r.Reason = fmt.Sprintf("Nothing was found in %s. The first: %s", effort, undecided[0].Reason)
	default:
		r.Verdict, r.Reason = check.Pass, "Nothing was found in "+effort
	}
}

// Print writes the verdict and the findings for a terminal.
func (r *Report) Print(w io.Writer) {
	text := format.Blocks{format.Heading{Verdict: report.Badge(r.Verdict), Aside: r.Reason}}
	for _, f := range r.Found {
		text = append(text, format.Heading{Level: 2, Title: strings.Join(append([]string{f.Check}, f.Also...), ", "), Aside: f.Size},
			format.List{f.Detail, f.reproduction()}, format.Code{f.Rerun})
	}
	if r.Unhunted != nil {
		text = append(text, format.Warn.Of("Not hunted, since the profile's known_failures could be in any scenario: "+strings.Join(r.Unhunted, ", ")))
	}
	text.Print(w)
}

func (r *Report) write(dir string) error {
	data, jsonErr := json.MarshalIndent(r, "", "  ")
	junit, junitErr := report.JUnit("hunt", r.Started, r.Duration, r.cases())
	return errors.Join(jsonErr, junitErr,
		page.WriteFile(filepath.Join(dir, JSONFile), append(data, '\n')),
		page.WriteFile(filepath.Join(dir, report.JUnitFile), junit),
		page.Page{Kind: "hunt", Title: fmt.Sprintf("Hunt in %s: %s", r.Target, r.Verdict), Document: r, Script: script}.Save(filepath.Join(dir, PageFile)))
}

func (r *Report) cases() []report.Case {
	cases := []report.Case{{Name: "verdict", Verdict: r.Verdict, Message: r.Reason, Details: []string{"Hunt again: " + r.Rerun}}}
	for _, name := range check.Names() {
		c := report.Case{Name: name, Verdict: check.Pass}
		switch i := slices.IndexFunc(r.Found, func(f Finding) bool { return f.Check == name || slices.Contains(f.Also, name) }); {
		case i >= 0:
			f := r.Found[i]
			c.Verdict, c.Message = check.Fail, fmt.Sprintf("%s: %s", f.Check, f.Detail)
			c.Details = append([]string{f.reproduction(), f.Rerun}, strings.Split(f.Scenario, "\n")...)
		case slices.Contains(r.Unhunted, name):
			c.Verdict, c.Message = check.Skipped, "it is among the profile's known_failures"
		case !r.judged[name]:
			c.Verdict, c.Message = check.Skipped, "no run could judge it"
		}
		cases = append(cases, c)
	}
	return cases
}

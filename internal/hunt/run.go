package hunt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/harness"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/redact"
	"github.com/hookforge/hookforge/internal/scenario"
	"github.com/hookforge/hookforge/internal/units"
)

// run is one playing of a recipe.
type run struct {
	harness.Outcome
	recipe   recipe
	draft    *draft
	scenario *scenario.Scenario
	dir      string // gone, unless it failed
	keptAs   string // the finding whose folder it has become
}

// play waits for a slot, and runs a recipe under a name. File is where its scenario will be found.
func (h *Hunt) play(ctx context.Context, r recipe, name, file string) (played *run, err error) {
	h.slots <- struct{}{}
	defer func() { <-h.slots }()
	h.mu.Lock()
	h.played++
	isFirst := h.played == 1
	played = &run{recipe: r, draft: h.cook(r), dir: filepath.Join(h.Dir, scratchDir, strconv.Itoa(h.played))}
	h.mu.Unlock()

	if played.scenario, err = h.finish(name, played.draft.Scenario); err != nil {
		return played, err
	}
	origin := h.Origin
	origin.Rerun = h.Rerun(file)
	played.Outcome, err = harness.Run(ctx, harness.Options{
		Scenario: played.scenario, Profile: h.profile, Queues: h.Queues, Dir: played.dir, Origin: origin,
		Shared: true, KeepDir: true, Executable: h.Executable, Watch: func(func(func(*check.Judge))) { h.noteSetUp() },
	})
	if played.Summary.Ending == history.SetupFailed && isFirst {
		kept := filepath.Join(h.Dir, SetUpDir)
		err = errors.Join(fmt.Errorf("%w: %s\nIts run is in %s", errSetUp, played.Ledger.End.Reason, kept), os.Rename(played.dir, kept))
	}
	if played.Verdict != check.Fail {
		played.discard()
	}
	return played, err
}

var errSetUp = errors.New("set-up failed")

// discard leaves what it cannot remove to the end of the hunt, which says so.
func (r *run) discard() { _ = os.RemoveAll(r.dir) }

func (r *run) decided(name string) bool {
	return slices.ContainsFunc(r.Checks, func(c check.Check) bool { return c.Name == name && c.Verdict != check.Inconclusive }) ||
		r.Verdict == check.Pass || r.IdleSteps > 0
}

func (r *run) failures() []check.Check {
	return slices.DeleteFunc(slices.Clone(r.Checks), func(c check.Check) bool { return c.Verdict != check.Fail })
}

// failure is nil unless the run failed that check.
func (r *run) failure(name string) *failure {
	for _, c := range r.failures() {
		if c.Name == name {
			named := slices.IndexFunc(r.scenario.Endpoints, func(g scenario.Group) bool { return g.Name == c.Examples[0].Group })
			return &failure{r.recipe, r.draft.groups[max(named, 0)], r}
		}
	}
	return nil
}

func (r *run) size() string {
	s := r.scenario
	return strings.Join([]string{
		units.Plural(s.Schedule().Count(), "event", "events"), units.Plural(len(s.Endpoints), "group", "groups"),
		units.Plural(len(slices.Concat(s.Rules()...)), "rule", "rules"), units.Plural(len(s.Chaos), "chaos step", "chaos steps"),
	}, ", ")
}

// save writes a scenario's file, without a password that its store may have.
func save(path, comment string, s *scenario.Scenario) error {
	text, err := withoutSecrets(s)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, fmt.Append(nil, comment, text), 0o644)
}

func withoutSecrets(s *scenario.Scenario) (string, error) {
	text, err := redact.New(s.Resolved()).Copy(s.Resolved())
	return string(text), err
}

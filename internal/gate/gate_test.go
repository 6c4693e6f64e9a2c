package gate

import (
	"testing"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/totals"
)

// The margins are held to whole histories, with the words for each regression, by the tests of package report.
func TestTheAnswerNamesWhatGotWorseAndItsLimit(t *testing.T) {
	run := func(exhausted int, checks ...check.Check) []summary.Summary {
		s := summary.Summary{Scenario: "orders", Verdict: check.Pass, Ending: history.Drained, Checks: checks}
		s.Metrics.Planned, s.Metrics.Accepted, s.Metrics.Deliveries, s.Metrics.Exhausted = 100, 100, 100, exhausted
		s.Conditions.Groups, s.Groups = []summary.GroupConditions{{Name: "all"}}, map[string]totals.Metrics{"all": s.Metrics}
		return []summary.Summary{s}
	}
	failed := check.Check{Name: "no-loss", Verdict: check.Fail, Violations: 1}
	p := Compare(run(2), run(3, failed, check.Check{Name: "stable-id", Verdict: check.Pass}), nil).Pairs[0]
	if len(p.WorseChecks) != 1 || p.WorseChecks[0].Base.Name != "" || p.WorseChecks[0].New.Name != "no-loss" || p.WorseVerdict {
		t.Errorf("checks %+v, verdict worse: %v", p.WorseChecks, p.WorseVerdict)
	}
	var worse []Change
	for _, c := range p.Changes {
		if c.Regressed {
			worse = append(worse, c)
		}
	}
	if len(worse) != 1 || worse[0].Name() != "exhausted" || *worse[0].Base != 2 || *worse[0].New != 3 || *worse[0].Limit != 2 {
		t.Errorf("%+v", worse)
	}
	if Compare(run(3, failed), run(2), nil).Regressed() {
		t.Error("a better run regressed")
	}
}

package report

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/gate"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/report/page"
	"github.com/hookforge/hookforge/internal/summary"
)

// Comparison shows what the gate decided.
type Comparison struct{ gate.Comparison }

// Err says why the comparison could not gate what it was asked to. A command then exits 2, unless there is a regression.
func (c Comparison) Err() error {
	switch {
	case len(c.Pairs) == 0:
		return fmt.Errorf("nothing to compare: the baseline has %s, and the new runs are of %s",
			format.Plain(format.Some(c.Missing, 5)), format.Plain(format.Some(c.Added, 5)))
	case len(c.Unused) > 0:
		return fmt.Errorf("--tolerance %s gates nothing: no baseline run has samples of that metric or group", format.Plain(c.Unused[0]))
	default:
		return nil
	}
}

// pairOf is empty without a comparison, or for a scenario that it left out.
func (c *Comparison) pairOf(scenario string) gate.Pair {
	if c != nil {
		if i := slices.IndexFunc(c.Pairs, func(p gate.Pair) bool { return p.New.Scenario == scenario }); i >= 0 {
			return c.Pairs[i]
		}
	}
	return gate.Pair{}
}

func (c Comparison) regressed() []gate.Pair {
	return slices.DeleteFunc(slices.Clone(c.Pairs), func(p gate.Pair) bool { return !p.Regressed() })
}

func (c Comparison) headline() headline {
	h := headline{Verdict: check.Pass, Word: "no regression"}
	compared := format.Plural(len(c.Pairs), "scenario", "scenarios")
	var names []string
	for _, p := range c.regressed() {
		names = append(names, p.New.Scenario)
	}
	switch {
	case len(names) == 1 && len(c.Pairs) == 1:
		h = headline{Verdict: check.Fail, Word: "regression", Reason: "Scenario " + names[0] + " got worse than its baseline"}
	case len(names) > 0:
		h = headline{Verdict: check.Fail, Word: "regression"}
		h.Reason = fmt.Sprintf("%d of %s got worse than the baseline: %s", len(names), compared, format.Some(names, 5))
	case c.Err() != nil:
		h = headline{Verdict: check.Inconclusive, Word: "not compared", Reason: c.Err().Error()}
	case len(c.Undecided()) > 0:
		h = headline{Verdict: check.Inconclusive, Word: "undecided"}
		h.Reason = "Nothing got worse for certain, but these are now inconclusive: " + format.Some(c.Undecided(), 5)
	default:
		h.Reason = compared + " compared, and none got worse than the baseline"
	}
	if slices.ContainsFunc(c.Pairs, func(p gate.Pair) bool { return p.Base.Forecast != nil || p.New.Forecast != nil }) {
		h.Word, h.Forecast = "with a forecast: "+h.Word, true
	}
	return h
}

// remarks are what a reader should know besides the regressions. A note that scenarios share is said once.
func (c Comparison) remarks() []string {
	remarks, notes, noted := []string{}, []string{}, map[string][]string{}
	if len(c.Missing) > 0 {
		remarks = append(remarks, "In the baseline, but not run: "+format.Some(c.Missing, 40))
	}
	if len(c.Added) > 0 {
		remarks = append(remarks, "Not in the baseline, so not compared: "+format.Some(c.Added, 40))
	}
	for _, p := range c.Pairs {
		for _, note := range differences(p) {
			if noted[note] == nil {
				notes = append(notes, note)
			}
			noted[note] = append(noted[note], p.New.Scenario)
		}
	}
	for _, note := range notes {
		remarks = append(remarks, "In "+format.Some(noted[note], 3)+", "+note)
	}
	return remarks
}

// firstFew keeps a list short enough for a pull request's comment.
func firstFew(items []string) (few []string) {
	const most, longest = 12, 400
	for _, item := range items[:min(len(items), most)] {
		few = append(few, format.Clip(item, longest))
	}
	if len(items) > most {
		few = append(few, "and "+format.Count(len(items)-most)+" more")
	}
	return few
}

// table is one pair's metrics, or for several pairs a row each.
func (c Comparison) table() format.Table {
	styles := map[bool]format.Style{true: format.Bad}
	if len(c.Pairs) == 1 {
		p := c.Pairs[0]
		rows := [][]format.Cell{format.Dim.Cells(p.New.Scenario, "base", "new", "change", "limit"), format.Normal.Cells("verdict", verdictWord(p.Base), verdictWord(p.New), "", "")}
		for _, m := range changes(p) {
			rows = append(rows, styles[m.Regressed].Cells(m.Metric, m.Base, m.New, m.Change, m.Limit))
		}
		return format.Table{TextColumns: 1, Rows: rows}
	}
	rows := [][]format.Cell{format.Dim.Cells("scenario", "verdict", "lost", "exhausted", "duplicates", "p99")}
	for _, p := range c.Pairs {
		was, now := p.Base.Metrics, p.New.Metrics
		count := func(a, b int) string { return arrow(format.Count(a), format.Count(b)) }
		rows = append(rows, styles[p.Regressed()].Cells(p.New.Scenario, arrow(verdictWord(p.Base), verdictWord(p.New)),
			count(was.Lost, now.Lost), count(was.Exhausted, now.Exhausted), count(was.Duplicates, now.Duplicates), arrow(p99(was), p99(now))))
	}
	return format.Table{TextColumns: 2, Rows: rows}
}

func arrow(was, now string) string {
	if was == now {
		return now
	}
	return was + " → " + now
}

// findings are what was not compared, and what got worse.
func (c Comparison) findings() (text format.Blocks) {
	for _, remark := range c.remarks() {
		text = append(text, format.Dim.Of(remark+"."))
	}
	for _, p := range c.regressed() {
		text = append(text, format.Heading{Level: 3, Title: p.New.Scenario, Verdict: format.Bad.Of("worse")}, format.List(firstFew(regressions(p))))
	}
	return text
}

func (c Comparison) blocks() format.Blocks {
	return format.Blocks{c.headline().heading("Against the baseline"), c.findings(), foldedIfLong("Side by side", len(c.Pairs), c.table())}
}

// Markdown is the comparison for a pull request.
func (c Comparison) Markdown() string { return c.blocks().Markdown() }

// Print writes the runs side by side, and then what PrintVerdict does.
func (c Comparison) Print(w io.Writer) {
	format.Blocks{c.table()}.Print(w)
	c.PrintVerdict(w)
}

// PrintVerdict ends with the verdict, since a terminal is read from its last line.
func (c Comparison) PrintVerdict(w io.Writer) {
	fmt.Fprintln(w)
	format.Blocks{c.findings(), c.headline().heading("")}.Print(w)
}

// Write saves comparison.html and comparison.md.
func (c Comparison) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return errors.Join(c.page().Save(filepath.Join(dir, ComparisonFile)), page.WriteFile(filepath.Join(dir, comparisonMarkdownFile), []byte(c.Markdown())))
}

type comparisonDocument struct {
	headline
	Remarks []string       `json:"remarks"`
	Pairs   []pairDocument `json:"pairs"`
}

type pairDocument struct {
	Base        side     `json:"base"`
	New         side     `json:"new"`
	Changes     []change `json:"changes"`
	Regressions []string `json:"regressions"`
	Undecided   bool     `json:"undecided"`
}

// side is one run of a pair. A baseline that kept only its summary has no charts.
type side struct {
	runRow
	ByAttempts []int   `json:"by_attempts"`
	Charts     *charts `json:"charts,omitempty"`
}

func newSide(s summary.Summary) side {
	shown := side{newRunRow(s, "", nil), s.Metrics.ByAttempts, nil}
	if s.Dir != "" && s.Ran() {
		shown.Charts = readCharts(s.Dir)
	}
	if c := shown.Charts; c != nil {
		c.Offered, c.Accepted, c.DLQ, c.Answers = nil, nil, nil, nil
	}
	return shown
}

func (c Comparison) page() page.Page {
	doc := comparisonDocument{headline: c.headline(), Remarks: c.remarks(), Pairs: []pairDocument{}}
	for _, p := range c.Pairs {
		doc.Pairs = append(doc.Pairs, pairDocument{newSide(p.Base), newSide(p.New), changes(p), firstFew(regressions(p)), p.Undecided})
	}
	return page.Page{Kind: "comparison", Title: "Comparison: " + doc.Word, Document: doc}
}

package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/summary"
)

// PrintLine writes one scenario of a suite.
func PrintLine(w io.Writer, s summary.Summary) {
	text := mainReason(s)
	skipped := slices.DeleteFunc(slices.Clone(s.Expectations), func(o check.Observation) bool { return o.Verdict != check.Skipped })
	switch {
	case len(s.Reasons) == 0:
		text = outcomes(s) + ", p99 " + p99(s.Metrics)
	case s.Verdict == check.Pass && len(skipped) > 0:
		text = outcomes(s) + "; " + format.Plural(len(skipped), "expectation", "expectations") + " skipped"
	}
	name := format.Plain(s.Scenario)
	line := fmt.Sprintf("%s%s %6s  %s", name, strings.Repeat(" ", max(22-format.Width(name), 0)), format.Seconds(s.Duration), format.Plain(text))
	format.NewTerminal(w).Row(format.LabelColumns, badge(s).Style.Of(strings.ToUpper(verdictWord(s))), line)
}

// PrintSuite writes a suite's closing totals, after the scenarios that need attention.
func PrintSuite(w io.Writer, runs []summary.Summary) {
	fmt.Fprintln(w)
	format.Blocks{attention(runs), suiteHeadline(runs).heading("")}.Print(w)
}

// suiteMarkdown is summary.md: the verdict, what needs attention, and then what PrintLine has told a terminal.
func suiteMarkdown(runs []summary.Summary, against *Comparison) string {
	text := format.Blocks{comparedHeadline(runs, against).heading("HookForge"), attention(runs), suiteTable(runs)}
	if against != nil {
		text = append(text, against.blocks())
	}
	return text.Markdown()
}

func needsAttention(s summary.Summary) bool {
	return s.Verdict == check.Fail || s.Verdict == check.Inconclusive
}

func attention(runs []summary.Summary) (text format.Blocks) {
	for _, s := range runs {
		if needsAttention(s) || s.Forecast != nil {
			text = append(text, opening(s, firstFew(s.Reasons)), forecastItems(s), noteItems(s), rerun(s))
		}
	}
	return text
}

func suiteTable(runs []summary.Summary) format.Blocks {
	if len(runs) == 0 {
		return nil
	}
	var settings []string
	rows := [][]format.Cell{format.Dim.Cells("Scenario", "Verdict", "Deliveries", "Delivered", "Rejected", "Exhausted", "Lost", "Duplicates", "p99", "Time")}
	for _, s := range runs {
		if !slices.Contains(settings, setting(s)) {
			settings = append(settings, setting(s))
		}
		m, verdict := s.Metrics, badge(s)
		counts := format.Normal.Cells(format.Count(m.Deliveries), format.Count(m.Delivered), format.Count(m.Rejected), format.Count(m.Exhausted),
			format.Count(m.Lost), format.Count(m.Duplicates), p99(m), format.Seconds(s.Duration))
		if !s.Ran() {
			verdict.Text += ": " + format.Clip(strings.TrimPrefix(mainReason(s), verdict.Text+": "), 100)
			clear(counts)
		} else if failsOnPurpose(s) {
			verdict.Text += " (fails a check on purpose)"
		}
		rows = append(rows, append([]format.Cell{format.Normal.Of(s.Scenario), verdict}, counts...))
	}
	return format.Blocks{
		foldedIfLong("Every scenario", len(runs), format.Table{TextColumns: 2, Rows: rows}),
		format.Normal.Of("HookForge " + runs[0].Version + "; " + format.Some(settings, 3) + "."),
	}
}

func foldedIfLong(title string, scenarios int, table format.Table) format.Block {
	if scenarios <= 10 {
		return table
	}
	return format.Fold{Title: title, Body: format.Blocks{table}}
}

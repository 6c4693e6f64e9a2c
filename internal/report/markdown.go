package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/summary"
)

var marks = map[check.Verdict]string{check.Pass: "✅", check.Fail: "❌", check.Inconclusive: "⚠️", check.Skipped: "➖"}

func (h headline) markdown() string {
	if h.Forecast {
		return h.Word
	}
	return marks[h.Verdict] + " " + h.Word
}

// suiteMarkdown is summary.md: what needs attention first, then a table, folded away if it is long.
func suiteMarkdown(runs []summary.Summary, against *Comparison) string {
	var md strings.Builder
	h := comparedHeadline(runs, against)
	fmt.Fprintf(&md, "## HookForge: %s\n\n%s.\n", h.markdown(), format.Markdown(h.Reason))

	var settings []string
	rows := [][]string{{"Scenario", "Verdict", "Deliveries", "Delivered", "Rejected", "Exhausted", "Lost", "Duplicates", "p99", "Time"}}
	for _, s := range runs {
		if needsAttention(s) || s.Forecast != nil {
			md.WriteString(runMarkdown(s))
		}
		if setting := format.Markdown(setting(s)); !slices.Contains(settings, setting) {
			settings = append(settings, setting)
		}
		row := []string{format.Markdown(s.Scenario), runHeadline(s).markdown()}
		if failsOnPurpose(s) {
			row[1] += " (fails a check on purpose)"
		}
		if m := s.Metrics; s.Ran() {
			row = append(row, format.Count(m.Deliveries), format.Count(m.Delivered), format.Count(m.Rejected), format.Count(m.Exhausted),
				format.Count(m.Lost), format.Count(m.Duplicates), p99(m), format.Seconds(s.Duration))
		} else {
			row[1] += ": " + format.Markdown(format.Clip(mainReason(s), 100))
			row = append(row, make([]string, len(rows[0])-len(row))...)
		}
		rows = append(rows, row)
	}
	md.WriteString(folded("Every scenario", len(runs) > 10, format.MarkdownTable(2, rows)))
	if len(runs) > 0 {
		fmt.Fprintf(&md, "\nHookForge %s; %s.\n", format.Markdown(runs[0].Version), format.Some(settings, 3))
	}
	if against != nil {
		md.WriteString("\n" + against.Markdown())
	}
	return md.String()
}

func runMarkdown(s summary.Summary) string {
	const mostReasons, longestReason = 6, 400
	var md strings.Builder
	fmt.Fprintf(&md, "\n### %s: %s\n\n", format.Markdown(s.Scenario), runHeadline(s).markdown())
	if s.Forecast != nil {
		md.WriteString(caveat(s) + "\n\n")
		for _, a := range forecastAnswers(s) {
			md.WriteString(bullet(a.Label + ": " + a.Value + " " + a.Note))
		}
		for _, assumption := range s.Forecast.Assumptions {
			md.WriteString("- Assumes: " + format.Markdown(assumption) + "\n")
		}
	}
	for _, reason := range s.Reasons[:min(len(s.Reasons), mostReasons)] {
		md.WriteString(bullet(format.Clip(reason, longestReason)))
	}
	if s.Rerun != "" {
		fmt.Fprintf(&md, "\nRun it again:\n\n    %s\n", format.Plain(s.Rerun))
	}
	return md.String()
}

// bullet takes text that begins with the product's own words.
func bullet(text string) string { return "- " + format.Markdown(text) + "\n" }

func folded(title string, fold bool, body string) string {
	if !fold {
		return "\n" + body
	}
	return "\n<details><summary>" + title + "</summary>\n\n" + body + "\n</details>\n"
}

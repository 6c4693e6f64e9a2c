package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/summary"
	"github.com/hookforge/hookforge/internal/totals"
)

const (
	printedGroups = 12
	labelColumns  = 14
)

// Print writes a run's closing summary.
func Print(w io.Writer, s summary.Summary) {
	t := format.NewTerminal(w)
	t.Line(badge(s), format.Bold.Of(s.Scenario), format.Dim.Of(setting(s)+", "+format.Seconds(s.Duration)))
	if s.Forecast != nil {
		t.Paragraph(format.Note.Of(caveat(s)))
	}
	if len(s.Reasons) <= 1 {
		t.Paragraph(format.Normal.Of(mainReason(s)))
	} else {
		for _, reason := range s.Reasons {
			t.Item(2, format.Normal.Of("-"), format.Normal.Of(reason))
		}
	}
	printAnswers(t, s)
	if s.Ran() {
		for _, section := range []func(*format.Terminal, summary.Summary){printGroups, printTimes, printCounts, printChecks} {
			t.Line()
			section(t, s)
		}
	}
	for _, note := range s.Notes {
		if !slices.Contains(s.Reasons, note.Text) {
			printItem(t, "note", note.Text)
		}
	}
	if s.Forecast != nil {
		for _, assumption := range s.Forecast.Assumptions {
			printItem(t, "assumes", assumption)
		}
	}
}

func printItem(t *format.Terminal, label, text string) {
	t.Item(labelColumns, format.Dim.Of(label), format.Normal.Of(text))
}

func printGroups(t *format.Terminal, s summary.Summary) {
	count := func(n int, style format.Style) format.Cell {
		if n == 0 {
			style = format.Dim
		}
		return style.Of(format.Count(n))
	}
	row := func(name format.Cell, m totals.Metrics) []format.Cell {
		return []format.Cell{name, count(m.Deliveries, format.Normal), count(m.Delivered, format.Normal), count(m.Rejected, format.Normal),
			count(m.Exhausted, format.Normal), count(m.Lost, format.Bad), count(m.Pending, format.Warn), format.Normal.Of(p99(m))}
	}
	rows := [][]format.Cell{format.Dim.Cells("group", "deliveries", "delivered", "rejected", "exhausted", "lost", "pending", "p99")}
	names := s.GroupNames(printedGroups)
	for _, name := range names {
		rows = append(rows, row(format.Normal.Of(format.Clip(format.Plain(name), max(t.Columns-66, 12))), s.Groups[name]))
	}
	if len(names) != 1 {
		rows = append(rows, row(format.Bold.Of("all"), s.Metrics))
	}
	t.Table(1, rows)
	if len(names) < len(s.Groups) {
		t.Line(format.Dim.Of(fmt.Sprintf("These are the %d groups with the most trouble. %s has all %s.", len(names), SummaryFile, format.Count(len(s.Groups)))))
	}
}

func p99(m totals.Metrics) string {
	if m.Latency == nil {
		return "-"
	}
	return format.Seconds(m.Latency.P99)
}

func printTimes(t *format.Terminal, s summary.Summary) {
	m := s.Metrics
	rows := [][]format.Cell{format.Dim.Cells("from the scheduled time", "p50", "p90", "p99", "p99.9", "max")}
	names := []string{"latency", "first_attempt", "accept", "dlq_latency", "lag"}
	for i, p := range []*totals.Percentiles{m.Latency, m.FirstAttempt, m.Accept, m.DLQLatency, m.Lag} {
		if p != nil {
			rows = append(rows, format.Normal.Cells(names[i],
				format.Seconds(p.P50), format.Seconds(p.P90), format.Seconds(p.P99), format.Seconds(p.P999), format.Seconds(p.Max)))
		}
	}
	t.Table(1, rows)
}

func printCounts(t *format.Terminal, s summary.Summary) {
	m := s.Metrics
	printItem(t, "events", format.Count(m.Planned)+" planned: "+format.Count(m.Accepted)+" accepted"+
		unlessZero(m.Declined, "declined")+unlessZero(m.Unknown, "unknown")+unlessZero(m.Unsent, "unsent"))
	printItem(t, "attempts", format.Count(m.Attempts)+" in all"+unlessZero(m.Redeliveries, "redeliveries")+unlessZero(m.Duplicates, "duplicates"))
	var took []string
	for attempts, deliveries := range m.ByAttempts {
		if deliveries > 0 {
			took = append(took, fmt.Sprintf("%s took %d", format.Count(deliveries), attempts))
		}
	}
	if len(m.ByAttempts) > totals.MostAttemptsListed {
		took[len(took)-1] += " or more"
	}
	if len(took) > 0 {
		printItem(t, "per delivery", strings.Join(took, ", "))
	}
	if m.DLQ == nil {
		printItem(t, "DLQ", "not watched")
	} else {
		printItem(t, "DLQ", format.Plural(*m.DLQ, "arrival", "arrivals"))
	}
	pace := []string{"backlog at most " + format.Count(m.MaxBacklog)}
	if m.Throughput != nil {
		pace = slices.Insert(pace, 0, format.Rate(*m.Throughput)+" delivered")
	}
	if m.DrainTime != nil {
		pace = append(pace, "drained in "+format.Seconds(*m.DrainTime))
	}
	if m.RecoveryTime != nil && len(s.Unfelt) == 0 {
		pace = append(pace, "recovered in "+format.Seconds(*m.RecoveryTime))
	}
	printItem(t, "pace", strings.Join(pace, ", "))
}

func printChecks(t *format.Terminal, s summary.Summary) {
	line := func(verdict check.Verdict, text string) {
		label := verdictWord(summary.Summary{Verdict: verdict, Forecast: s.Forecast})
		t.Item(labelColumns, verdictStyles[verdict].Of(strings.TrimPrefix(label, "forecast: ")), format.Normal.Of(text))
	}
	var passed []string
	for _, verdict := range []check.Verdict{check.Fail, check.Inconclusive, check.Skipped, check.Pass} {
		for _, c := range checksWith(s, verdict) {
			switch {
			case verdict != check.Pass:
				line(verdict, c.Name+": "+findings(c))
			case c.Excused > 0:
				passed = append(passed, fmt.Sprintf("%s (%s)", c.Name, findings(c)))
			default:
				passed = append(passed, c.Name)
			}
		}
	}
	if len(passed) > 0 {
		line(check.Pass, strings.Join(passed, ", "))
	}
	for _, o := range s.Expectations {
		line(o.Verdict, "expect "+o.Expect+": "+observed(o))
	}
}

// findings says in a few words what a check found. It is empty for a plain pass.
func findings(c check.Check) string {
	var parts []string
	if c.Violations > 0 {
		parts = append(parts, format.Plural(c.Violations, "violation", "violations"))
	}
	if c.Verdict == check.Fail && c.MustFail {
		parts = append(parts, "as this scenario exists to show")
	}
	if c.Known {
		parts = append(parts, "a known failure of this target")
	}
	if c.Reason != "" {
		parts = append(parts, c.Reason)
	}
	if c.Excused > 0 {
		parts = append(parts, format.Count(c.Excused)+" excused")
	}
	return strings.Join(parts, ", ")
}

func observed(o check.Observation) string {
	if o.Reason == "" {
		return "got " + o.Observed
	}
	return "got " + o.Observed + "; " + o.Reason
}

// PrintLine writes one scenario of a suite.
func PrintLine(w io.Writer, s summary.Summary) {
	t := format.NewTerminal(w)
	text := mainReason(s)
	if len(s.Reasons) == 0 {
		text = outcomes(s) + ", p99 " + p99(s.Metrics)
	}
	name := format.Plain(s.Scenario)
	line := fmt.Sprintf("%s%s %6s  %s", name, strings.Repeat(" ", max(22-format.Width(name), 0)), format.Seconds(s.Duration), format.Plain(text))
	t.Row(labelColumns, badge(s), line)
}

// PrintSuite writes a suite's closing totals, after the reasons of the scenarios that need attention.
func PrintSuite(w io.Writer, runs []summary.Summary) {
	t := format.NewTerminal(w)
	for _, s := range runs {
		if needsAttention(s) {
			t.Line()
			t.Line(badge(s), format.Bold.Of(s.Scenario))
			for _, reason := range s.Reasons {
				t.Item(2, format.Normal.Of("-"), format.Normal.Of(reason))
			}
		}
	}
	h := suiteHeadline(runs)
	t.Line()
	t.Line(verdictStyles[h.Verdict].Of(strings.ToUpper(h.Word)), format.Bold.Of(h.Reason))
}

func needsAttention(s summary.Summary) bool {
	return s.Verdict == check.Fail || s.Verdict == check.Inconclusive
}

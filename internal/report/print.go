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

const printedGroups = 12

// Print writes a run's closing summary.
func Print(w io.Writer, s summary.Summary) {
	text := format.Blocks{opening(s, s.Reasons), forecastItems(s)}
	if s.Ran() {
		text = append(text, groupsTable(s, max(format.NewTerminal(w).Columns-66, 12)), timesTable(s.Metrics), countItems(s), checkItems(s))
	}
	append(text, noteItems(s)).Print(w)
}

// opening is how every text on a run begins.
func opening(s summary.Summary, reasons []string) format.Blocks {
	text := runHeading(s, setting(s)+", "+format.Seconds(s.Duration))
	if len(reasons) == 0 {
		return append(text, format.Normal.Of(mainReason(s)))
	}
	return append(text, format.List(reasons))
}

func runHeading(s summary.Summary, aside string) format.Blocks {
	return format.Blocks{format.Heading{Level: 3, Title: s.Scenario, Verdict: badge(s), Aside: aside}, format.Note.Of(caveat(s))}
}

func rerun(s summary.Summary) format.Blocks {
	if s.Rerun == "" {
		return nil
	}
	return format.Blocks{format.Normal.Of("Run it again:"), format.Code{s.Rerun}}
}

func noteItems(s summary.Summary) (items format.Items) {
	for _, note := range s.Notes {
		if !slices.Contains(s.Reasons, note.Text) {
			items = append(items, format.Normal.Item("note", note.Text))
		}
	}
	if s.Forecast != nil {
		for _, assumption := range s.Forecast.Assumptions {
			items = append(items, format.Normal.Item("assumes", assumption))
		}
	}
	return items
}

func groupsTable(s summary.Summary, nameColumns int) format.Blocks {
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
		rows = append(rows, row(format.Normal.Of(format.Clip(format.Plain(name), nameColumns)), s.Groups[name]))
	}
	if len(names) != 1 {
		rows = append(rows, row(format.Bold.Of("all"), s.Metrics))
	}
	text := format.Blocks{format.Table{TextColumns: 1, Rows: rows}}
	if len(names) < len(s.Groups) {
		text = append(text, format.Dim.Of(fmt.Sprintf("These are the %d groups with the most trouble. %s has all %s.", len(names), SummaryFile, format.Count(len(s.Groups)))))
	}
	return text
}

func p99(m totals.Metrics) string {
	if m.Latency == nil {
		return "-"
	}
	return format.Seconds(m.Latency.P99)
}

func timesTable(m totals.Metrics) format.Table {
	rows := [][]format.Cell{format.Dim.Cells("from the scheduled time", "p50", "p90", "p99", "p99.9", "max")}
	names := []string{"latency", "first_attempt", "accept", "dlq_latency", "lag"}
	for i, p := range []*totals.Percentiles{m.Latency, m.FirstAttempt, m.Accept, m.DLQLatency, m.Lag} {
		if p != nil {
			rows = append(rows, format.Normal.Cells(names[i],
				format.Seconds(p.P50), format.Seconds(p.P90), format.Seconds(p.P99), format.Seconds(p.P999), format.Seconds(p.Max)))
		}
	}
	return format.Table{TextColumns: 1, Rows: rows}
}

func countItems(s summary.Summary) format.Items {
	m := s.Metrics
	items := format.Items{
		format.Normal.Item("events", format.Count(m.Planned)+" planned: "+format.Count(m.Accepted)+" accepted"+
			unlessZero(m.Declined, "declined")+unlessZero(m.Unknown, "unknown")+unlessZero(m.Unsent, "unsent")),
		format.Normal.Item("attempts", format.Count(m.Attempts)+" in all"+unlessZero(m.Redeliveries, "redeliveries")+unlessZero(m.Duplicates, "duplicates")),
	}
	if m.Requests > 0 && m.Requests < m.Attempts {
		items = append(items, format.Normal.Item("batches", format.Plural(m.Requests, "request", "requests")+" carried them"))
	}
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
		items = append(items, format.Normal.Item("per delivery", strings.Join(took, ", ")))
	}
	dlq := "not watched"
	if m.DLQ != nil {
		dlq = format.Plural(*m.DLQ, "arrival", "arrivals")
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
	return append(items, format.Normal.Item("DLQ", dlq), format.Normal.Item("pace", strings.Join(pace, ", ")))
}

func checkItems(s summary.Summary) (items format.Items) {
	line := func(verdict check.Verdict, text string) {
		label := verdictWord(summary.Summary{Verdict: verdict, Forecast: s.Forecast})
		items = append(items, format.Item{Label: verdictStyles[verdict].Of(strings.TrimPrefix(label, "forecast: ")), Text: format.Normal.Of(text)})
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
	return items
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

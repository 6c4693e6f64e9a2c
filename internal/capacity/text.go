package capacity

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/sizing"
)

const (
	absent      = "-"
	stepsLegend = "Settled: deliveries a second. Cores, memory: the sender's. SQS: its requests for each delivery."
)

// stepTable has a heading and a row for each step. Its first two columns are text.
func stepTable(steps []Step) [][]string {
	rows := [][]string{{"Events", "Result", "Length", "Settled", "p50", "p90", "p99", "Cores", "Memory", "SQS"}}
	for _, s := range steps {
		row := []string{format.Rate(s.Rate), s.Result(), format.Seconds(s.Lead + s.Window), format.Rate(s.SettledRate)}
		row = append(row, slices.Repeat([]string{absent}, 6)...)
		if s.Latency != nil {
			row[4], row[5], row[6] = format.Seconds(s.Latency.P50), format.Seconds(s.Latency.P90), format.Seconds(s.Latency.P99)
		}
		if s.Sender != nil {
			row[7], row[8] = fmt.Sprintf("%.2f", s.Sender.Cores), format.Bytes(s.Sender.PeakMemory)
		}
		if s.SQSRequests != nil {
			row[9] = fmt.Sprintf("%.2f", ratio(*s.SQSRequests, s.Counts.Deliveries))
		}
		rows = append(rows, row)
	}
	return withoutEmptyColumns(rows)
}

// sweepTable has a heading and a row for each value. Its first two columns are text.
func (r *Report) sweepTable() [][]string {
	rows := [][]string{{r.Sweep, "Limited by", "Highest rate", "p99", "Cores", "SQS cost a million", "Replicas needed"}}
	for _, result := range r.Results {
		row := []string{result.Value, "(inconclusive)", result.rateText(), absent, absent, absent, absent}
		switch result.Verdict {
		case check.Pass:
			row[1] = result.Limit.Name
		case check.Fail:
			row[1] = "(broken)"
		}
		if s := result.best; s != nil && s.Latency != nil {
			row[3] = format.Seconds(s.Latency.P99)
		}
		if s := result.best; s != nil && s.Sender != nil {
			row[4] = fmt.Sprintf("%.2f", s.Sender.Cores)
		}
		if result.DollarsPerMillion != nil {
			row[5] = sizing.Dollars(*result.DollarsPerMillion)
		}
		if result.ReplicasNeeded > 0 {
			row[6] = format.Count(result.ReplicasNeeded)
		}
		rows = append(rows, row)
	}
	return withoutEmptyColumns(rows)
}

func withoutEmptyColumns(rows [][]string) [][]string {
	for column := len(rows[0]) - 1; column > 1; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != absent }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return rows
}

// PrintStep writes one line on a step that has ended.
func PrintStep(w io.Writer, setting string, s Step) {
	style := format.Warn
	if s.Outcome == Held {
		style = format.Good
	}
	label, indent := format.Rate(s.Rate)+" for "+format.Seconds(s.Lead+s.Window), 18
	if setting != "" {
		setting = format.Clip(format.Plain(setting), 32) + ": "
		label, indent = setting+label, indent+format.Width(setting)
	}
	format.NewTerminal(w).Item(indent, format.Normal.Of(label), style.Of(s.Result()))
}

// Print writes the report for a terminal.
func (r *Report) Print(w io.Writer) {
	t := format.NewTerminal(w)
	style := map[check.Verdict]format.Style{check.Pass: format.Good, check.Fail: format.Bad, check.Inconclusive: format.Warn}[r.Verdict]
	t.Line(style.Of(strings.ToUpper(r.Word())), format.Bold.Of(r.Scenario), format.Dim.Of("target "+r.Target+", SQS "+r.SQS))
	t.Paragraph(format.Bold.Of(r.Answer))
	if r.Sweep != "" {
		t.Line()
		printTable(t, r.sweepTable())
	}
	for _, result := range r.Results {
		if r.Sweep != "" {
			t.Line()
			t.Line(format.Bold.Of(r.Sweep + "=" + result.Value))
			if result.Verdict != check.Pass {
				t.Paragraph(format.Normal.Of(result.Answer))
			}
		} else {
			result.printCurve(t)
		}
		if result.Limit != nil {
			t.Paragraph(format.Normal.Of(result.Limit.Evidence))
		}
		for _, warning := range result.Warnings {
			t.Paragraph(format.Bad.Of(warning))
		}
		if r.Sweep == "" {
			result.printFigures(t)
		}
	}
	if len(r.Caveats) > 0 {
		t.Line()
	}
	for _, caveat := range r.Caveats {
		t.Item(2, format.Dim.Of("-"), format.Dim.Of(caveat))
	}
}

func (r Result) printCurve(t *format.Terminal) {
	curve := r.curve()
	if len(curve) == 0 {
		return
	}
	rows := stepTable(curve)
	for i, s := range curve {
		// The reasons are too long for a column, and were printed as each step ended.
		if s.Outcome != Held {
			rows[i+1][1] = strings.ReplaceAll(string(s.Outcome), "-", " ")
		}
		if s.Rate == r.Knee {
			rows[i+1][0] += " knee"
		}
	}
	t.Line()
	printTable(t, rows)
	t.Paragraph(format.Dim.Of(stepsLegend))
	if r.Limit != nil || len(r.Warnings) > 0 {
		t.Line()
	}
}

func (r Result) printFigures(t *format.Terminal) {
	for i, f := range r.Figures {
		if i == 0 || f.Basis != r.Figures[i-1].Basis {
			t.Line()
			t.Line(format.Dim.Of(f.Basis.title()))
		}
		t.Item(32, format.Normal.Of(fmt.Sprintf("%-19s %-11s", f.Name, f.Value)), format.Dim.Of(f.Note))
	}
}

func (b Basis) title() string { return strings.ToUpper(string(b[:1])) + string(b[1:]) }

func printTable(t *format.Terminal, rows [][]string) {
	cells := [][]format.Cell{format.Dim.Cells(rows[0]...)}
	for _, row := range rows[1:] {
		cells = append(cells, format.Normal.Cells(row...))
	}
	t.Table(2, cells)
}

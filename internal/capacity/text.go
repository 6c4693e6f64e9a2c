package capacity

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/report"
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
func (r *Report) Print(w io.Writer) { r.blocks().Print(w) }

func (r *Report) blocks() format.Blocks {
	style := map[check.Verdict]format.Style{check.Pass: format.Good, check.Fail: format.Bad, check.Inconclusive: format.Warn}[r.Verdict]
	text := format.Blocks{
		format.Heading{Level: 1, Title: "Capacity of " + r.Scenario, Verdict: style.Of(r.Word()), Aside: "target " + r.Target + ", SQS " + r.SQS},
		format.Bold.Of(r.Answer),
	}
	if r.Sweep != "" {
		text = append(text, table(r.sweepTable()))
	}
	for _, result := range r.Results {
		if r.Sweep == "" {
			text = append(text, result.curveBlocks(2), result.limitBlocks(2), result.figureBlocks(2))
			continue
		}
		// On a terminal, the sweep's table has to stand for each value's curve and figures.
		text = append(text, format.Heading{Level: 2, Title: r.Sweep + "=" + result.Value}, format.Normal.Of(result.Answer),
			result.limitBlocks(3), format.Fold{Body: format.Blocks{result.curveBlocks(3), result.figureBlocks(3)}})
	}
	if len(r.Caveats) > 0 {
		text = append(text, format.Heading{Level: 2, Title: "Notes"}, format.List(r.Caveats))
	}
	measured := fmt.Sprintf("Measured on %s/%s with %s, %s. To search again:", r.Host.OS, r.Host.Arch,
		format.Plural(r.Host.CPUs, "core", "cores"), r.Started.Format("2006-01-02 15:04 UTC"))
	return append(text, format.Fold{Body: format.Blocks{format.Normal.Of(measured), format.Code{r.Rerun}}})
}

func (r Result) curveBlocks(level int) format.Blocks {
	curve := r.curve()
	if len(curve) == 0 {
		return nil
	}
	steps := table(stepTable(curve))
	var reasons format.List // too long for a column; a terminal has had them as each step ended
	for i, s := range curve {
		row := steps.Rows[i+1]
		row[0].Link = s.Dir + "/" + report.PageFile
		if s.Outcome != Held {
			row[1].Text, reasons = strings.ReplaceAll(string(s.Outcome), "-", " "), append(reasons, "At "+row[0].Text+", "+s.Reason+".")
		}
		if s.Rate == r.Knee {
			row[0].Text += " (knee)"
		}
	}
	return format.Blocks{format.Heading{Level: level, Title: "Latency against offered rate"}, steps, format.Dim.Of(stepsLegend), format.Fold{Body: format.Blocks{reasons}}}
}

func (r Result) limitBlocks(level int) (text format.Blocks) {
	if r.Limit != nil {
		text = append(text, format.Heading{Level: level, Title: "Limited by " + r.Limit.Name}, format.Normal.Of(r.Limit.Evidence))
	}
	for _, warning := range r.Warnings {
		text = append(text, format.Bad.Of("Warning: "+warning))
	}
	return text
}

func (r Result) figureBlocks(level int) (text format.Blocks) {
	for _, basis := range []Basis{Measured, Extrapolated} {
		var items format.Items
		for _, f := range r.Figures {
			if f.Basis == basis {
				items = append(items, format.Item{Label: format.Normal.Of(f.Name), Text: format.Normal.Of(f.Value + " (" + f.Note + ")")})
			}
		}
		if items != nil {
			text = append(text, format.Heading{Level: level, Title: "Figures, " + string(basis)}, items)
		}
	}
	return text
}

func table(rows [][]string) format.Table {
	cells := [][]format.Cell{format.Dim.Cells(rows[0]...)}
	for _, row := range rows[1:] {
		cells = append(cells, format.Normal.Cells(row...))
	}
	return format.Table{TextColumns: 2, Rows: cells}
}

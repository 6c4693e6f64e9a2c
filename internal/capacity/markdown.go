package capacity

import (
	"fmt"
	"strings"

	"github.com/hookforge/hookforge/internal/report"
	"github.com/hookforge/hookforge/internal/report/format"
)

func (r *Report) markdown() string {
	var b strings.Builder
	write := func(form string, text string) { fmt.Fprintf(&b, form+"\n\n", format.Markdown(text)) }
	write("# Capacity of %s", r.Scenario)
	write("**%s**", r.Answer)
	write("Target %s.", fmt.Sprintf("%s, SQS %s, %s/%s with %s, %s", r.Target, r.SQS, r.Host.OS, r.Host.Arch,
		format.Plural(r.Host.CPUs, "core", "cores"), r.Started.Format("2006-01-02 15:04 UTC")))
	level := "##"
	if r.Sweep != "" {
		level = "###"
		b.WriteString(format.MarkdownTable(2, escaped(r.sweepTable())) + "\n")
	}
	for _, result := range r.Results {
		if r.Sweep != "" {
			write("## %s", r.Sweep+"="+result.Value)
			write("%s", result.Answer)
		}
		for _, warning := range result.Warnings {
			write("> **Warning:** %s", warning)
		}
		if len(result.Steps) > 0 {
			write(level+" %s", "Latency against offered rate")
			b.WriteString(result.markdownCurve() + "\n" + stepsLegend + "\n\n")
		}
		if result.Limit != nil {
			write(level+" Limited by %s", result.Limit.Name)
			write("%s", result.Limit.Evidence)
		}
		if len(result.Figures) > 0 {
			rows := [][]string{{"Figure", "Value", "", "Basis"}}
			for _, f := range result.Figures {
				rows = append(rows, []string{f.Name, f.Value, f.Note, string(f.Basis)})
			}
			b.WriteString(level + " Figures\n\n" + format.MarkdownTable(4, escaped(rows)) + "\n")
		}
	}
	b.WriteString("## Notes\n\n")
	for _, note := range append(r.Caveats, "To search again: "+r.Rerun) {
		fmt.Fprintf(&b, "- %s\n", format.Markdown(note))
	}
	return b.String()
}

func (r Result) markdownCurve() string {
	curve := r.curve()
	rows := escaped(stepTable(curve))
	for i, s := range curve {
		rows[i+1][0] = fmt.Sprintf("[%s](%s/%s)", rows[i+1][0], s.Dir, report.PageFile)
		if s.Rate == r.Knee {
			rows[i+1][0] += " (knee)"
		}
	}
	return format.MarkdownTable(2, rows)
}

func escaped(rows [][]string) [][]string {
	for _, row := range rows {
		for i := range row {
			row[i] = format.Markdown(row[i])
		}
	}
	return rows
}

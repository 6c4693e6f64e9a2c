package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hookforge/hookforge/internal/check"
	"github.com/hookforge/hookforge/internal/history"
	"github.com/hookforge/hookforge/internal/report/format"
	"github.com/hookforge/hookforge/internal/summary"
)

// failuresText is failures.txt.
func failuresText(doc runDocument) []byte {
	var text bytes.Buffer
	t, s := format.NewTerminal(&text), doc.Summary
	t.Line(badge(s), format.Bold.Of(s.Scenario), format.Dim.Of(setting(s)))
	if s.Forecast != nil {
		t.Paragraph(format.Note.Of(caveat(s)))
	}
	for _, reason := range s.Reasons {
		t.Item(2, format.Normal.Of("-"), format.Normal.Of(reason))
	}
	t.Line(format.Normal.Of("Run it again: " + s.Rerun))

	section := func(name, heading, means string) {
		t.Line()
		t.Paragraph(format.Bold.Of("== " + heading))
		t.Paragraph(format.Normal.Of(means))
		for _, told := range doc.Stories {
			if told.Check == name {
				t.Line()
				told.print(t)
			}
		}
	}
	for _, c := range checksWith(s, check.Fail) {
		section(c.Name, fmt.Sprintf("%s: %s; the first %d follow", c.Name, findings(c), len(c.Examples)), "It demands: "+check.Means(c.Name))
	}
	for _, o := range s.Expectations {
		if o.Verdict == check.Fail {
			section(o.Expect, "expect "+o.Expect, "It "+observed(o)+".")
		}
	}
	if len(doc.Log) > 0 {
		t.Line()
		t.Line(format.Bold.Of("== The end of " + LogFile))
		for _, line := range doc.Log {
			t.Line(format.Normal.Of(line))
		}
	}
	return text.Bytes()
}

func (s story) print(t *format.Terminal) {
	t.Item(labelColumns, format.Dim.Of("event"), format.Bold.Of(s.Marker))
	printItem(t, "sender's ID", cmp.Or(s.SenderID, "not known"))
	endpoint := fmt.Sprintf("%d, in group %s", s.Endpoint, s.Group)
	if s.EndpointID != "" {
		endpoint += "; the sender's " + s.EndpointID
	}
	printItem(t, "endpoint", endpoint)
	if s.Detail != "" {
		t.Item(labelColumns, format.Dim.Of("violation"), format.Bad.Of(s.Check+": "+s.Detail))
	}
	printItem(t, "outcome", s.Outcome)
	printItem(t, "faults met", cmp.Or(strings.Join(s.Met, "; "), "none"))
	styles := map[stepKind]format.Style{takenStep: format.Good, failedStep: format.Warn, deadStep: format.Bad, faultStep: format.Note}
	for _, step := range s.Steps {
		if step.Kind == faultStep {
			step.Text = "fault: " + step.Text
		}
		t.Item(labelColumns, format.Dim.Of(format.Moment(step.At)), styles[step.Kind].Of(step.Text))
	}
}

// logTail is the end of the sender's log if set-up failed, since the cause is usually there.
func logTail(dir string, s summary.Summary) []string {
	const mostBytes, mostLines = 16 << 10, 30
	if s.Ending != history.SetupFailed {
		return nil
	}
	file, err := os.Open(filepath.Join(dir, LogFile))
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = file.Seek(-mostBytes, io.SeekEnd) // a shorter log is read from its start
	tail, _ := io.ReadAll(file)
	lines := strings.FieldsFunc(string(tail), func(r rune) bool { return r == '\n' })
	return lines[max(len(lines)-mostLines, 0):]
}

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
	s := doc.Summary
	text := format.Blocks{opening(s, s.Reasons), rerun(s)}
	section := func(name, heading, means string) {
		text = append(text, format.Heading{Title: "== " + heading}, format.Normal.Of(means))
		for _, told := range doc.Stories {
			if told.Check == name {
				text = append(text, told.items())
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
		text = append(text, format.Heading{Title: "== The end of " + LogFile}, format.Code(doc.Log))
	}
	var file bytes.Buffer
	text.Print(&file)
	return file.Bytes()
}

func (s story) items() format.Items {
	endpoint := fmt.Sprintf("%d, in group %s", s.Endpoint, s.Group)
	if s.EndpointID != "" {
		endpoint += "; the sender's " + s.EndpointID
	}
	items := format.Items{format.Bold.Item("event", s.Marker), format.Normal.Item("sender's ID", cmp.Or(s.SenderID, "not known")), format.Normal.Item("endpoint", endpoint)}
	if s.Detail != "" {
		items = append(items, format.Bad.Item("violation", s.Check+": "+s.Detail))
	}
	items = append(items, format.Normal.Item("outcome", s.Outcome), format.Normal.Item("faults met", cmp.Or(strings.Join(s.Met, "; "), "none")))
	styles := map[stepKind]format.Style{takenStep: format.Good, failedStep: format.Warn, deadStep: format.Bad, faultStep: format.Note}
	for _, step := range s.Steps {
		if step.Kind == faultStep {
			step.Text = "fault: " + step.Text
		}
		for _, line := range step.Request {
			step.Text += "\n    " + line
		}
		items = append(items, styles[step.Kind].Item(format.Moment(step.At), step.Text))
	}
	return items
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

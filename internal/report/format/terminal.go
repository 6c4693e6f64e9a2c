package format

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Style is a colour or weight, as its ANSI code.
type Style string

const (
	Normal Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Bad    Style = "1;31"
	Good   Style = "32"
	Warn   Style = "33"
	Note   Style = "36"
)

const widest = 100

// Terminal prints text that may hold anything. It uses colour only on a real terminal, and never under NO_COLOR.
type Terminal struct {
	w       io.Writer
	Columns int
	// Interactive is true if a line can be redrawn.
	Interactive bool
	colour      bool
	last        spacing
}

// NewTerminal takes any writer.
func NewTerminal(w io.Writer) *Terminal {
	t := &Terminal{w: w, Columns: widest}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		t.Interactive, t.colour = true, os.Getenv("NO_COLOR") == ""
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
			t.Columns = min(columns, widest)
		}
	}
	return t
}

// Cell is a piece of text in one style.
type Cell struct {
	Text  string
	Style Style
	Link  string // a relative address of our own making, for a table in Markdown
}

// Of makes a cell.
func (s Style) Of(text string) Cell { return Cell{Text: text, Style: s} }

// Cells makes a row in one style.
func (s Style) Cells(texts ...string) (row []Cell) {
	for _, text := range texts {
		row = append(row, s.Of(text))
	}
	return row
}

func (t *Terminal) paint(style Style, plain string) string {
	if !t.colour || style == Normal || plain == "" {
		return plain
	}
	return "\x1b[" + string(style) + "m" + plain + "\x1b[0m"
}

// spacing says which blocks have an empty line between them.
type spacing int

const (
	first   spacing = iota // nothing has been printed, or only a heading
	running                // text, which follows other text directly
	apart
)

func (t *Terminal) begin(s spacing) {
	if t.last == apart || t.last == running && s == apart {
		fmt.Fprintln(t.w)
	}
	t.last = s
}

// LabelColumns is the least room that labels get, so that all of a text's items line up.
const LabelColumns = 14

func (h Heading) print(t *Terminal) {
	t.begin(apart)
	verdict := h.Verdict.Style.Of(strings.ToUpper(h.Verdict.Text))
	if h.Title == "" {
		t.Item(Width(verdict.Text)+2, verdict, Bold.Of(h.Aside))
	} else {
		fmt.Fprintln(t.w, strings.TrimSpace(t.paint(verdict.Style, Plain(verdict.Text))+"  "+t.paint(Bold, Plain(h.Title))+"  "+t.paint(Dim, Plain(h.Aside))))
	}
	t.last = first
}

func (c Cell) print(t *Terminal) {
	t.begin(running)
	t.Item(0, Cell{}, c)
}

func (l List) print(t *Terminal) {
	t.begin(running)
	for _, item := range l {
		t.Item(2, Normal.Of("-"), Normal.Of(item))
	}
}

func (c Code) print(t *Terminal) {
	t.begin(running)
	for _, line := range c {
		fmt.Fprintln(t.w, "  "+Plain(line))
	}
}

func (items Items) print(t *Terminal) {
	t.begin(apart)
	indent := LabelColumns
	for _, item := range items {
		indent = max(indent, Width(item.Label.Text)+2)
	}
	for _, item := range items {
		t.Item(indent, item.Label, item.Text)
	}
}

func (Fold) print(*Terminal) {}

// Item prints a label, and text that wraps in the columns from indent on.
func (t *Terminal) Item(indent int, label, text Cell) {
	margin := t.margin(indent, label)
	prose, printed := quoted(text.Text)
	lines := Wrap(Plain(prose), t.Columns-indent)
	for _, line := range printed {
		lines = append(lines, "  "+line)
	}
	for _, line := range lines {
		fmt.Fprintln(t.w, strings.TrimRight(margin+t.paint(text.Style, line), " "))
		margin = pad("", indent)
	}
}

// Row is Item for text that keeps its spacing, and is cut to stay on one line.
func (t *Terminal) Row(indent int, label Cell, text string) {
	fmt.Fprintln(t.w, t.margin(indent, label)+Clip(Plain(text), t.Columns-max(indent, Width(label.Text)+1)))
}

func (t *Terminal) margin(indent int, label Cell) string {
	name := Plain(label.Text)
	if name == "" {
		return pad("", indent)
	}
	return t.paint(label.Style, name) + pad(name, indent-1) + " "
}

func (table Table) print(t *Terminal) {
	t.begin(apart)
	var widths []int
	for _, row := range table.Rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], Width(Plain(cell.Text)))
		}
	}
	for _, row := range table.Rows {
		var line []string
		for i, cell := range row {
			plain := Plain(cell.Text)
			if i < table.TextColumns {
				line = append(line, t.paint(cell.Style, plain)+pad(plain, widths[i]))
			} else {
				line = append(line, pad(plain, widths[i])+t.paint(cell.Style, plain))
			}
		}
		fmt.Fprintln(t.w, strings.TrimRight(strings.Join(line, "  "), " "))
	}
}

func pad(plain string, columns int) string { return strings.Repeat(" ", max(columns-Width(plain), 0)) }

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
}

// Of makes a cell.
func (s Style) Of(text string) Cell { return Cell{text, s} }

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

// Line prints cells two spaces apart. With none, it prints an empty line.
func (t *Terminal) Line(cells ...Cell) {
	var painted []string
	for _, cell := range cells {
		painted = append(painted, t.paint(cell.Style, Plain(cell.Text)))
	}
	fmt.Fprintln(t.w, strings.TrimRight(strings.Join(painted, "  "), " "))
}

// Paragraph wraps text.
func (t *Terminal) Paragraph(text Cell) { t.Item(0, Cell{}, text) }

// Item prints a label, and text that wraps in the columns from indent on.
func (t *Terminal) Item(indent int, label, text Cell) {
	margin := t.margin(indent, label)
	for _, line := range Wrap(Plain(text.Text), t.Columns-indent) {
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

// Table aligns rows. The columns after the first so many are numbers.
func (t *Terminal) Table(textColumns int, rows [][]Cell) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], Width(Plain(cell.Text)))
		}
	}
	for _, row := range rows {
		var line []string
		for i, cell := range row {
			plain := Plain(cell.Text)
			if i < textColumns {
				line = append(line, t.paint(cell.Style, plain)+pad(plain, widths[i]))
			} else {
				line = append(line, pad(plain, widths[i])+t.paint(cell.Style, plain))
			}
		}
		fmt.Fprintln(t.w, strings.TrimRight(strings.Join(line, "  "), " "))
	}
}

func pad(plain string, columns int) string { return strings.Repeat(" ", max(columns-Width(plain), 0)) }

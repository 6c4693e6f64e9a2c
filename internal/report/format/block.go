package format

import (
	"io"
	"strings"
)

// Block is a part of a text that is written once, for a terminal and for Markdown. Its strings are
// plain text, whoever wrote them. One with nothing in it is left out. A Cell is a paragraph.
type Block interface {
	print(t *Terminal)
	markdown() string
}

// Blocks follow each other.
type Blocks []Block

// Heading begins a section, with its verdict if it has one.
type Heading struct {
	Level   int // from 1, the highest
	Title   string
	Verdict Cell
	Aside   string
}

// List has a bullet for each of its texts.
type List []string

// Items are texts, each after its label.
type Items []Item

// Item is one of those.
type Item struct{ Label, Text Cell }

// Item puts text in this style after a dim label.
func (s Style) Item(label, text string) Item { return Item{Dim.Of(label), s.Of(text)} }

// Table has its headings in the first row. The columns after the first so many are numbers.
type Table struct {
	TextColumns int
	Rows        [][]Cell
}

// Code is lines to be copied, which are never wrapped. It must not follow a list, where Markdown would take it for more of that.
type Code []string

// Fold is detail that a terminal leaves out. Markdown has it, folded away if it has a title.
type Fold struct {
	Title string
	Body  Blocks
}

// Print writes the blocks for a terminal.
func (b Blocks) Print(w io.Writer) { b.print(NewTerminal(w)) }

// Markdown writes them for a forge.
func (b Blocks) Markdown() string { return b.markdown() + "\n" }

func (b Blocks) print(t *Terminal) {
	for _, block := range b {
		if block.markdown() != "" {
			block.print(t)
		}
	}
}

func (b Blocks) markdown() string {
	var parts []string
	for _, block := range b {
		if part := block.markdown(); part != "" {
			parts = append(parts, strings.TrimSuffix(part, "\n"))
		}
	}
	return strings.Join(parts, "\n\n")
}

package format

import (
	"html"
	"regexp"
	"strings"
)

// A forge links addresses, mentions and issue numbers even when they are escaped, but not across a zero-width space.
var markdown = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "]", `\]`, "|", `\|`, "$", `\$`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;",
	"@", "@&#8203;", "#", `\#&#8203;`, "://", ":&#8203;//", "www.", "www&#8203;.",
)

// Markdown makes text safe inside a line or a table's cell.
func Markdown(text string) string { return markdown.Replace(Plain(text)) }

var startsList = regexp.MustCompile(`^([-+])|^(\d+)([.)](?: |$))`)

// markdownLine is Markdown for text that begins a line, where "-" or "1." would start a list.
func markdownLine(text string) string { return startsList.ReplaceAllString(Markdown(text), `$2\$1$3`) }

// marks stand in for a verdict's colour.
var marks = map[Style]string{Good: "✅ ", Bad: "❌ ", Warn: "⚠️ ", Dim: "➖ "}

func (h Heading) markdown() string {
	text := strings.Repeat("#", max(h.Level, 1)) + " " + Markdown(h.Title)
	if h.Verdict.Text != "" {
		text += ": " + marks[h.Verdict.Style] + Markdown(h.Verdict.Text)
	}
	return strings.TrimSpace(text + "\n\n" + markdownLine(h.Aside))
}

func (c Cell) markdown() string {
	if c.Text != "" && (c.Style == Bold || c.Style == Bad) {
		return "**" + Markdown(c.Text) + "**"
	}
	return markdownLine(c.Text)
}

// bullet has what a program printed as code within it.
func bullet(text string) string {
	const inCode = "\n      "
	prose, printed := quoted(text)
	if printed == nil {
		return "- " + markdownLine(text) + "\n"
	}
	return "- " + markdownLine(prose) + "\n" + inCode + strings.Join(printed, inCode) + "\n"
}

func (l List) markdown() (text string) {
	for _, item := range l {
		text += bullet(item)
	}
	return text
}

func (items Items) markdown() (text string) {
	for _, item := range items {
		text += bullet(item.Label.Text + ": " + item.Text.Text)
	}
	return text
}

func (t Table) markdown() (text string) {
	if len(t.Rows) < 2 {
		return ""
	}
	for i, row := range t.Rows {
		marked := i == 0 // a row has one mark at most, and the headings none
		for _, c := range row {
			cell := Markdown(c.Text)
			if c.Link != "" {
				cell = "[" + cell + "](" + c.Link + ")"
			}
			if !marked && marks[c.Style] != "" {
				cell, marked = marks[c.Style]+cell, true
			}
			text += "| " + cell + " "
		}
		text += "|\n"
		if i == 0 {
			text += "|" + strings.Repeat("---|", t.TextColumns) + strings.Repeat("--:|", len(row)-t.TextColumns) + "\n"
		}
	}
	return text
}

func (c Code) markdown() (text string) {
	for _, line := range c {
		text += "    " + Plain(line) + "\n"
	}
	return text
}

func (f Fold) markdown() string {
	body := f.Body.markdown()
	if f.Title == "" || body == "" {
		return body
	}
	return "<details><summary>" + html.EscapeString(Plain(f.Title)) + "</summary>\n\n" + body + "\n\n</details>"
}

package format

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Plain puts text on one line, and spells out the characters that could steer a terminal or reorder the line.
func Plain(text string) string {
	var plain strings.Builder
	for _, r := range strings.TrimSpace(text) {
		switch {
		case r == '\n' || r == '\r' || r == '\t' || r == '\u2028' || r == '\u2029':
			plain.WriteByte(' ')
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			plain.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// quoted splits off what a program printed, which follows a text as lines indented by four spaces.
func quoted(text string) (before string, lines []string) {
	before, rest, found := strings.Cut(text, "\n    ")
	if !found {
		return text, nil
	}
	for line := range strings.SplitSeq("    "+rest, "\n") {
		line = strings.ReplaceAll(strings.TrimPrefix(line, "    "), "\t", "    ")
		indent := len(line) - len(strings.TrimLeft(line, " "))
		lines = append(lines, line[:indent]+Plain(line))
	}
	return before, lines
}

// Width is the number of a terminal's columns that plain text takes.
func Width(text string) (columns int) {
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

func runeWidth(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.In(r, unicode.Mn, unicode.Cf):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	default:
		return 1
	}
}

// Clip cuts plain text to so many columns, and marks the cut.
func Clip(text string, columns int) string {
	if Width(text) <= columns {
		return text
	}
	used := 0
	for at, r := range text {
		if used += runeWidth(r); used >= columns {
			return text[:at] + "…"
		}
	}
	return text
}

// Wrap breaks plain text into lines at spaces. A longer word stays whole, so that it can be copied.
func Wrap(text string, columns int) []string {
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		switch last := &lines[len(lines)-1]; {
		case *last == "":
			*last = word
		case Width(*last)+1+Width(word) <= columns:
			*last += " " + word
		default:
			lines = append(lines, word)
		}
	}
	return lines
}

// Some joins the first few items, and counts the rest.
func Some(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return strings.Join(items[:most], ", ") + " and " + Count(len(items)-most) + " more"
}

package receiver

import (
	"bytes"
	"regexp"
)

// locator finds values in one header: by a pattern if it has one, or else as
// the words that start with its prefix.
type locator struct {
	header  string
	prefix  []byte
	pattern *regexp.Regexp
}

func newLocator(header, prefix, pattern string) (locator, error) {
	l := locator{header: header, prefix: []byte(prefix)}
	err := validateHeader("header", header)
	switch {
	case err != nil || pattern == "":
	case prefix != "":
		err = problem("value", "give prefix or value, not both")
	default:
		l.pattern, err = oneGroup("value", pattern)
	}
	return l, err
}

func oneGroup(key, pattern string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, problem(key, "%w", err)
	}
	if compiled.NumSubexp() != 1 {
		return nil, problem(key, "the regular expression needs exactly one group, around the value, as in 'v1=([0-9a-f]+)'")
	}
	return compiled, nil
}

// find appends every value in a header's text.
func (l *locator) find(values [][]byte, text []byte) [][]byte {
	if l.pattern != nil {
		for _, match := range l.pattern.FindAllSubmatch(text, -1) {
			values = append(values, match[1])
		}
		return values
	}
	for len(text) > 0 {
		rest, found := bytes.CutPrefix(text, l.prefix)
		end := wordEnd(rest)
		if found && end > 0 {
			values = append(values, rest[:end])
		}
		text = rest[min(end+1, len(rest)):]
	}
	return values
}

func wordEnd(text []byte) int {
	for i, c := range text {
		if c == ' ' || c == ',' || c == ';' || c == '\t' {
			return i
		}
	}
	return len(text)
}

// first returns the first value in a header's text, or nil.
func (l *locator) first(text []byte) []byte {
	if values := l.find(make([][]byte, 0, 2), text); len(values) > 0 {
		return values[0]
	}
	return nil
}

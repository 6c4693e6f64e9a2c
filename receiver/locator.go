package receiver

import (
	"bytes"
	"regexp"
)

// locator finds values in one header: by a pattern if it has one, or else as
// the words that start with its prefix.
type locator struct {
	header     string
	prefix     []byte
	pattern    *regexp.Regexp
	separators string // between words
	stop       []byte // the rest of a word is ignored from here on
}

func newLocator(header, prefix, pattern string) (locator, error) {
	l := locator{header: header, prefix: []byte(prefix), separators: " ,;\t"}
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
		end := bytes.IndexAny(rest, l.separators)
		if end < 0 {
			end = len(rest)
		}
		value := rest[:end]
		if len(l.stop) > 0 {
			value, _, _ = bytes.Cut(value, l.stop)
		}
		if found && len(value) > 0 {
			values = append(values, value)
		}
		text = rest[min(end+1, len(rest)):]
	}
	return values
}

// first returns the first value in a header's text, or nil.
func (l *locator) first(text []byte) []byte {
	if values := l.find(make([][]byte, 0, 2), text); len(values) > 0 {
		return values[0]
	}
	return nil
}

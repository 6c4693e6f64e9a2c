package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// lookalikes are pasted from other places, and break a file where the library
// can no longer tell why. Each pattern's group is what comes before the fault.
var lookalikes = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile("^( *)```"), "a Markdown fence is not YAML: remove this line, and the one that closes it"},
	{regexp.MustCompile(`^(\s*)//`), "a comment starts with #, not //"},
	{regexp.MustCompile(`^( *(?:- +)?(?:-|\w+:)?)\x{a0}`), "a no-break space is not a space to YAML: type it again"},
}

// hints say what people usually did to get each of the library's messages.
var hints = []struct{ message, hint string }{
	{"mapping values are not allowed", `check the indentation, and put quotes around text that holds ": "`},
	{"cannot start any token", "put quotes around text that starts with %, @ or `"},
	{"did not find expected key", "check the indentation"},
	{"did not find expected alphabetic", "put quotes around text that starts with * or &"},
	{"unknown anchor", "define it first, or put quotes around text that starts with *"},
	{"did not find expected ','", "close the bracket, or put quotes around text that holds brackets, braces or commas"},
	{"tag", "put quotes around text that starts with !"},
	{"unknown escape", "put text with backslashes in single quotes"},
}

func syntaxMistake(text []byte, err error) *mistake {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &mistake{node: position(1, 1), cause: err}
	}
	stopped := position(max(syntax.Mark.Line, 1), max(syntax.Mark.Column, 1))
	if strings.Contains(syntax.Message, "max depth") {
		return &mistake{node: stopped, cause: errTooDeep}
	}
	if m := findLookalike(text, stopped); m != nil {
		return m
	}
	cause := fmt.Sprintf("%.200s", syntax.Message)
	if from := syntax.ContextMark.Line; from > 0 && from != stopped.Line {
		cause += fmt.Sprintf(" (%s that begins on line %d)", syntax.ContextMsg, from)
	}
	for _, known := range hints {
		if strings.Contains(syntax.ContextMsg+" "+syntax.Message, known.message) {
			cause += ": " + known.hint
			break
		}
	}
	return &mistake{node: stopped, cause: errors.New(cause)}
}

// findLookalike searches up to where the parser stopped.
func findLookalike(text []byte, stopped *yaml.Node) *mistake {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; number > stopped.Line {
			break
		}
		for _, known := range lookalikes {
			if match := known.pattern.FindSubmatch(line); match != nil {
				return &mistake{node: position(number, utf8.RuneCount(match[1])+1), cause: errors.New(known.cause)}
			}
		}
		if number == stopped.Line && stopped.Column <= len(line) && line[stopped.Column-1] == '\t' {
			return &mistake{node: stopped, cause: errors.New("a tab cannot indent YAML: use spaces")}
		}
	}
	return nil
}

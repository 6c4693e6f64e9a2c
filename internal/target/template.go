package target

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/segmentio/encoding/json"
)

// template is text with variables, parsed once.
type template []part

// part is a literal, or a variable and the way that its value is written.
type part struct {
	literal  string
	variable string
	quoting  quoting
}

type quoting uint8

const (
	verbatim quoting = iota
	inURL            // as one path segment or query value
	inString         // inside a JSON string
	asJSON           // as a whole JSON value, which keeps a number a number
)

var (
	dollar       = regexp.MustCompile(`\$(\$|[A-Za-z_]\w*|\{[A-Za-z_]\w*\}|\{(?:port|link|link_host|link_port|link_url):[\w-]+\}|)`)
	jsonString   = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?`)
	loneVariable = regexp.MustCompile(`^"\$([A-Za-z_]\w*)"$`)
)

// parseText reads $name, ${name} and $$.
func parseText(text string, q quoting) (template, error) {
	var t template
	done := 0
	for _, at := range dollar.FindAllStringIndex(text, -1) {
		t = t.withLiteral(text[done:at[0]])
		done = at[1]
		switch name := strings.Trim(text[at[0]+1:at[1]], "{}"); name {
		case "":
			return nil, errors.New("a $ must be followed by a variable's name, as in $port or ${link:cache}: write $$ for a dollar sign")
		case "$":
			t = t.withLiteral("$")
		default:
			t = append(t, part{variable: name, quoting: q})
		}
	}
	return t.withLiteral(text[done:]), nil
}

// parseURL escapes each value, except one that the text starts with: that is a URL itself.
func parseURL(text string) (template, error) {
	t, err := parseText(text, inURL)
	if len(t) > 0 {
		t[0].quoting = verbatim
	}
	return t, err
}

// parseJSON takes compact JSON. A string that is just one $name stands for that variable's own JSON.
func parseJSON(document string) (template, error) {
	var t template
	done := 0
	for _, at := range jsonString.FindAllStringIndex(document, -1) {
		t = t.withLiteral(document[done:at[0]])
		done = at[1]
		text := document[at[0]:at[1]]
		if lone := loneVariable.FindStringSubmatch(text); lone != nil {
			t = append(t, part{variable: lone[1], quoting: asJSON})
			continue
		}
		inner, err := parseText(text, inString)
		if err != nil {
			return nil, err
		}
		t = append(t, inner...)
	}
	return t.withLiteral(document[done:]), nil
}

func (t template) withLiteral(text string) template {
	if text == "" {
		return t
	}
	return append(t, part{literal: text})
}

// value is a variable's text and, unless it is a string, its JSON.
type value struct{ text, json string }

func text(s string) value   { return value{text: s} }
func number(s string) value { return value{text: s, json: s} }

// scope holds the variables of a run, a topic or an endpoint, over those of its parent.
type scope struct {
	parent *scope
	values map[string]value
}

func (s *scope) child() *scope { return &scope{parent: s, values: map[string]value{}} }

func (s *scope) lookup(name string) value {
	for ; s != nil; s = s.parent {
		if v, found := s.values[name]; found {
			return v
		}
	}
	return value{}
}

// inputs is what one request or command is written from.
type inputs struct {
	*scope
	payload []byte
	id      string // made when it is first used
}

func (in *inputs) lookup(name string) value {
	switch name {
	case varID:
		if in.id == "" {
			in.id = uuid.NewString()
		}
		return text(in.id)
	case varNow:
		return text(time.Now().UTC().Format("2006-01-02T15:04:05.000Z"))
	case varPayload, varPayloadString:
		return text(string(in.payload))
	}
	return in.scope.lookup(name)
}

func (in *inputs) hasAll(t template) bool {
	return !slices.ContainsFunc(t, func(p part) bool { return p.variable != "" && in.lookup(p.variable).text == "" })
}

func (t template) append(dst []byte, in *inputs) []byte {
	for _, p := range t {
		switch {
		case p.variable == "":
			dst = append(dst, p.literal...)
		case p.variable == varPayload && p.quoting == asJSON:
			dst = append(dst, in.payload...)
		default:
			dst = in.lookup(p.variable).append(dst, p.quoting)
		}
	}
	return dst
}

func (t template) expand(in *inputs) string { return string(t.append(nil, in)) }

func (v value) append(dst []byte, q quoting) []byte {
	switch {
	case q == verbatim:
		return append(dst, v.text...)
	case q == inURL:
		return append(dst, strings.ReplaceAll(url.QueryEscape(v.text), "+", "%20")...)
	case q == asJSON && v.json != "":
		return append(dst, v.json...)
	case q == asJSON:
		return json.AppendEscape(dst, v.text, 0)
	}
	quoted := json.AppendEscape(nil, v.text, 0)
	return append(dst, bytes.TrimSuffix(quoted[1:], []byte(`"`))...)
}

// Text is a string in which $name and ${name} are variables, and $$ is a dollar sign.
type Text string

// Validate checks the spelling of the dollars.
func (t Text) Validate() error {
	_, err := parseText(string(t), verbatim)
	return err
}

func (t Text) template() template { return must(parseText(string(t), verbatim)) }

func (t Text) expand(in *inputs) string { return t.template().expand(in) }

// must is for text that has passed validation.
func must(t template, err error) template {
	if err != nil {
		panic(fmt.Sprintf("target: a template was not validated: %v", err))
	}
	return t
}

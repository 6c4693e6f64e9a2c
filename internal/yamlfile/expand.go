package yamlfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

var errTooDeep = fmt.Errorf("values are nested deeper than the limit of %d", MaxDepth)

var standardTags = []string{"!!null", "!!bool", "!!int", "!!float", "!!str", "!!seq", "!!map", "!!merge"}

// expander copies a parsed tree without its aliases and merges, so that a Set
// changes one place only. It counts as it goes: a few lines of aliases can
// stand for billions of values.
type expander struct {
	values, text int
	open         []*yaml.Node // the lists and mappings around the current node
}

func (e *expander) expand(n *yaml.Node, at path) (*yaml.Node, *mistake) {
	written := n
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	e.values++
	e.text += len(n.Value)
	switch {
	case slices.Contains(e.open, n):
		return nil, &mistake{written, at, errors.New("this alias is inside the value that it stands for")}
	case len(e.open) > MaxDepth:
		return nil, &mistake{written, nil, errTooDeep}
	case e.values > MaxValues:
		return nil, &mistake{written, nil, fmt.Errorf("with aliases expanded, the file passes the limit of %d values", MaxValues)}
	case e.text > int(MaxText):
		return nil, &mistake{written, nil, fmt.Errorf("with aliases expanded, the file passes the limit of %s of text", MaxText)}
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains(standardTags, n.ShortTag()):
		return nil, &mistake{written, at, fmt.Errorf("YAML reads %.60s as a tag: put quotes around text that starts with !", n.Tag)} //nolint:staticcheck // the ! is the subject
	}
	e.open = append(e.open, n)
	defer func() { e.open = e.open[:len(e.open)-1] }()

	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: written.Line, Column: written.Column}
	if n.Kind == yaml.MappingNode {
		return out, e.fillMapping(out, n, at)
	}
	for i, item := range n.Content {
		item, m := e.expand(item, at.with(strconv.Itoa(i)))
		if m != nil {
			return nil, m
		}
		out.Content = append(out.Content, item)
	}
	return out, nil
}

func (e *expander) fillMapping(out, n *yaml.Node, at path) *mistake {
	lines := map[string]int{}
	var merges []*yaml.Node
	var previous *yaml.Node
	for key, value := range entries(n) {
		if n.Style&yaml.FlowStyle != 0 && isBlank(value) && splitsNumber(previous, key) {
			return &mistake{previous, at, fmt.Errorf(
				"the comma in %.30s,%.30s is ambiguous: write a thousand as 1000, and a half as 0.5", previous.Value, key.Value)}
		}
		previous = value

		key, m := e.expand(key, at)
		if m != nil {
			return m
		}
		if key.Kind != yaml.ScalarNode {
			return &mistake{key, at, fmt.Errorf("expected a key, found %s", describe(key))}
		}
		if line, repeated := lines[key.Value]; repeated {
			return &mistake{key, at, fmt.Errorf("the key %.60q is already on line %d", key.Value, line)}
		}
		lines[key.Value] = key.Line
		if value, m = e.expand(value, at.with(key.Value)); m != nil {
			return m
		}
		switch {
		case key.ShortTag() != "!!merge":
			out.Content = append(out.Content, key, value)
		case value.Kind == yaml.SequenceNode:
			merges = value.Content
		default:
			merges = []*yaml.Node{value}
		}
	}
	// A mapping's own keys outrank merged ones, and an earlier merge a later one.
	for _, merge := range merges {
		if merge.Kind != yaml.MappingNode {
			return &mistake{merge, at, fmt.Errorf("<< merges keys and values, not %s", describe(merge))}
		}
		for key, value := range entries(merge) {
			if _, taken := lines[key.Value]; !taken {
				lines[key.Value] = key.Line
				out.Content = append(out.Content, key, value)
			}
		}
	}
	return nil
}

// splitsNumber sees that {rate: 1,000/s} was parsed as a value, 1, and a key, 000/s.
func splitsNumber(value, key *yaml.Node) bool {
	const digits = "0123456789"
	return value != nil && value.Line == key.Line && value.Column+len(value.Value)+len(",") == key.Column &&
		strings.TrimRight(value.Value, digits) != value.Value && strings.TrimLeft(key.Value, digits) != key.Value
}

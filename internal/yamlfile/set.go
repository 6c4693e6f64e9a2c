package yamlfile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// Set applies one KEY=VALUE, such as "load.0.rate=500/s".
//
// KEY is keys and indexes joined by dots. An item of a list can also be picked
// by its name, the index after the last adds an item, and missing keys are
// made. VALUE is plain text, or YAML if it starts with a bracket, brace or
// quote. The value null removes the key or item.
func (f *File) Set(assignment string) error {
	key, text, found := strings.Cut(assignment, "=")
	key = strings.TrimSpace(key)
	steps := path(strings.Split(key, "."))
	if !found || slices.Contains(steps, "") || len(steps) > MaxDepth || !utf8.ValidString(assignment) {
		return fmt.Errorf("--set %.60q: write KEY=VALUE, such as load.0.rate=500/s", key)
	}
	f.sets = append(f.sets, key)
	value, err := parseValue(strings.TrimSpace(text))
	if err == nil {
		moveToLine(value, -len(f.sets))
		f.root, err = put(f.root, steps, 0, value)
	}
	if err != nil {
		return fmt.Errorf("%s: --set %s: %w", f.name, key, err)
	}
	return nil
}

func parseValue(text string) (*yaml.Node, error) {
	if text == "" {
		return nil, errors.New("it has no value: write null to remove the key")
	}
	if !strings.ContainsAny(text[:1], `[{"'`) {
		return plainScalar(text), nil
	}
	value, m := parse([]byte(text))
	if m != nil {
		return nil, m.cause
	}
	return value, nil
}

// plainScalar is a number, boolean or null if a file would read text as one.
func plainScalar(text string) *yaml.Node {
	if parsed, m := parse([]byte(text)); m == nil && parsed.Value == text {
		return parsed
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
}

func moveToLine(n *yaml.Node, line int) {
	n.Line = line
	for _, child := range n.Content {
		moveToLine(child, line)
	}
}

// put returns n with value at steps[depth:]. On an error it returns n unchanged.
func put(n *yaml.Node, steps path, depth int, value *yaml.Node) (*yaml.Node, error) {
	if depth == len(steps) {
		return value, nil
	}
	step, parent := steps[depth], n
	index, err := strconv.Atoi(step)
	isIndex := err == nil
	switch {
	case isNull(n) && isIndex:
		parent = &yaml.Node{Kind: yaml.SequenceNode, Line: value.Line}
	case isNull(n):
		parent = &yaml.Node{Kind: yaml.MappingNode, Line: value.Line}
	case n.Kind == yaml.ScalarNode:
		return n, fmt.Errorf("%q is a single value, with no %q in it: set it as a whole", steps[:depth], step)
	}

	i := find(parent, step)
	isList := parent.Kind == yaml.SequenceNode
	switch {
	case i >= 0 && depth == len(steps)-1 && isNull(value):
		first := i
		if !isList {
			first-- // its key
		}
		parent.Content = slices.Delete(parent.Content, first, i+1)
		return parent, nil
	case i >= 0:
		parent.Content[i], err = put(parent.Content[i], steps, depth+1, value)
		return parent, err
	case isNull(value):
		return n, fmt.Errorf("there is no %q to remove", steps[:depth+1])
	case isList && !isIndex:
		return n, fmt.Errorf("%q is a list with no item named %q: pick one by its index, from 0", steps[:depth], step)
	case isList && index != len(parent.Content):
		return n, fmt.Errorf("%q has no item %d: items count from 0, and %d would add one", steps[:depth], index, len(parent.Content))
	}
	child, err := put(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, steps, depth+1, value)
	if err != nil {
		return n, err
	}
	if !isList {
		parent.Content = append(parent.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: step, Line: value.Line})
	}
	parent.Content = append(parent.Content, child)
	return parent, nil
}

package redact

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Document is a scenario or a profile, secrets and all.
type Document struct {
	YAML []byte // without comments or aliases
	// Variables says that $name stands for a value, and so is no secret itself.
	Variables bool
	// Public matches the keys, joined by dots and without indexes, whose values only look like secrets.
	Public *regexp.Regexp
}

// Copy returns a document that still loads, without any secret of the set or of its own.
// It works on values, not on their spelling, so no style of quoting or folding gets past it.
func (s *Secrets) Copy(d Document) ([]byte, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(d.YAML, &root); err != nil {
		return nil, err
	}
	finder{s, d.Variables}.node(&root, "", d.Public)
	return dump(&root)
}

func dump(n *yaml.Node) ([]byte, error) {
	return yaml.Dump(n, yaml.WithV3Defaults(), yaml.WithIndent(2), yaml.WithLineWidth(-1))
}

// node reports whether it changed anything.
func (f finder) node(n *yaml.Node, keys string, public *regexp.Regexp) (changed bool) {
	isPublic := public != nil && public.MatchString(keys)
	switch {
	case n.Kind == yaml.ScalarNode && isPublic:
		return f.show(n, n.Value)
	case n.Kind == yaml.ScalarNode:
		return f.show(n, f.named(keys, n.Value))
	case n.Kind == yaml.MappingNode:
		for i := 0; i < len(n.Content); i += 2 {
			changed = f.node(n.Content[i+1], strings.TrimPrefix(keys+"."+n.Content[i].Value, "."), public) || changed
		}
	case isList(n) && !isPublic && !IsSecretName(keys):
		words := make([]string, len(n.Content))
		for i, item := range n.Content {
			words[i] = item.Value
		}
		for i, shown := range f.command(words) {
			changed = f.show(n.Content[i], shown) || changed
		}
	default:
		for _, item := range n.Content {
			changed = f.node(item, keys, public) || changed
		}
	}
	return changed
}

// isList is true of a list of single values, which may be a command.
func isList(n *yaml.Node) bool {
	for _, item := range n.Content {
		if item.Kind != yaml.ScalarNode {
			return false
		}
	}
	return n.Kind == yaml.SequenceNode
}

func (f finder) show(n *yaml.Node, value string) (changed bool) {
	if value = f.Hide(value); value == n.Value {
		return false
	}
	n.Value, n.Tag, n.Style = value, "!!str", yaml.DoubleQuotedStyle
	return true
}

var listItem = regexp.MustCompile(`\.\d+$`)

// Value returns what a --set or a --sweep gives a key, without secrets. It is YAML if it starts with a bracket, brace or quote.
func (s *Secrets) Value(key, value string) string {
	f := finder{Secrets: s}
	s.mu.RLock()
	shown, known := s.inputs[strings.Trim(value, `"' `)]
	s.mu.RUnlock()
	if known && listItem.MatchString(key) { // one argument, which only those around it show to be a secret
		return shown
	}
	var root yaml.Node
	if strings.IndexAny(strings.TrimSpace(value), `[{"'`) != 0 || yaml.Unmarshal([]byte(value), &root) != nil {
		return s.Hide(f.text(value))
	}
	if !f.node(&root, "", nil) {
		return value
	}
	text, _ := dump(&root) // on an error, nothing is shown
	return strings.TrimSpace(string(text))
}

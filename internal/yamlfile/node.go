package yamlfile

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// path leads from the top of a document to one value, by keys and indexes.
type path []string

func (p path) with(step string) path { return append(slices.Clip(p), step) }

func (p path) String() string { return strings.Join(p, ".") }

func position(line, column int) *yaml.Node { return &yaml.Node{Line: line, Column: column} }

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// isBlank reports whether nothing at all was written.
func isBlank(n *yaml.Node) bool { return isNull(n) && n.Value == "" }

// entries yields a mapping's keys and values, and nothing for any other node.
func entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// find returns where in n.Content a step leads, or -1. An item of a list is
// found by its index or by its name.
func find(n *yaml.Node, step string) int {
	if n.Kind == yaml.MappingNode {
		for i := 0; i < len(n.Content); i += 2 {
			if n.Content[i].Value == step {
				return i + 1
			}
		}
		return -1
	}
	if index, err := strconv.Atoi(step); err == nil {
		if index < 0 || index >= len(n.Content) {
			return -1
		}
		return index
	}
	return slices.IndexFunc(n.Content, func(item *yaml.Node) bool {
		if item.Kind != yaml.MappingNode {
			return false
		}
		name := find(item, "name")
		return name >= 0 && item.Content[name].Value == step
	})
}

// describe names what a node is, for an error.
func describe(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "keys and values"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case isNull(n):
		return "nothing"
	}
	return "a single value"
}

func clone(n *yaml.Node) *yaml.Node {
	copied := *n
	copied.Content = make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		copied.Content[i] = clone(child)
	}
	return &copied
}

package yamlfile

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// At blames err on a key below the value that is being validated, such as
// "rules.2.status". It can be nested, and it returns nil for a nil err.
func At(key string, err error) error {
	if err == nil {
		return nil
	}
	return &keyError{key, err}
}

type keyError struct {
	key   string
	cause error
}

func (e *keyError) Error() string { return e.key + ": " + e.cause.Error() }
func (e *keyError) Unwrap() error { return e.cause }

// Locate gives an error that was found after decoding its place in the file.
// Its At starts from the top of the document. A nil err stays nil.
func (f *File) Locate(err error) error {
	if err == nil {
		return nil
	}
	return f.report(blame(f.root, nil, err))
}

type mistake struct {
	node  *yaml.Node
	path  path
	cause error
}

// blame follows err's At from n, as far as the file has those keys.
func blame(n *yaml.Node, at path, err error) *mistake {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && len(joined.Unwrap()) > 0 {
		if first := joined.Unwrap()[0]; strings.HasPrefix(err.Error()+"\n", first.Error()+"\n") {
			return blame(n, at, first) // of errors.Join, the first is reported
		}
	}
	below, ok := err.(*keyError) //nolint:errorlint // a wrapped one has words around it, which must be kept
	if !ok {
		return &mistake{n, at, err}
	}
	for step := range strings.SplitSeq(below.key, ".") {
		at = at.with(step)
		if i := find(n, step); i >= 0 {
			n = n.Content[i]
		} else {
			n = position(n.Line, n.Column)
		}
	}
	return blame(n, at, below.cause)
}

func (f *File) report(m *mistake) error {
	place := fmt.Sprintf("%s:%d:%d", f.name, m.node.Line, m.node.Column)
	key, set := m.path.String(), f.setIn(m.node)
	// A set is named without its value, which may hold a password.
	switch {
	case m.node.Line < 0:
		place = f.name + ": --set " + set
		if key == set {
			key = ""
		}
	case m.node.Line == 0: // it came from a value, not from a text
		place = f.name
	case set != "" && key != "":
		key += " (with --set " + set + ")"
	}
	if key == "" {
		return fmt.Errorf("%s: %w", place, m.cause)
	}
	return fmt.Errorf("%s: %.200s: %w", place, key, m.cause)
}

// setIn names a Set that wrote n or something in it.
func (f *File) setIn(n *yaml.Node) string {
	if n.Line < 0 {
		return f.sets[-n.Line-1]
	}
	for _, child := range n.Content {
		if set := f.setIn(child); set != "" {
			return set
		}
	}
	return ""
}

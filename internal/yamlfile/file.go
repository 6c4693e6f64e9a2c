// Package yamlfile reads YAML and JSON files strictly into Go values, and
// reports every mistake as "file:line:col: path: cause".
//
// The YAML library only parses. Decoding is done here, so that a type's own
// errors get a position and no value is converted silently.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookforge/hookforge/internal/units"
)

// The limits of one file. The last three apply with its aliases expanded.
const (
	MaxSize   units.Size = 1 << 20
	MaxText   units.Size = 8 << 20
	MaxValues            = 200_000
	MaxDepth             = 64
)

// File is one parsed document, with aliases and merges expanded.
type File struct {
	name string
	root *yaml.Node
	sets []string // the key of each Set; a node from the nth has Line -n
}

// Read parses the file at path.
func Read(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(MaxSize)+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse takes UTF-8, or UTF-16 with a byte-order mark. Errors begin with name.
func Parse(name string, data []byte) (*File, error) {
	if len(data) > int(MaxSize) {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %s", name, MaxSize)
	}
	f := &File{name: name}
	root, mistake := parse(data)
	if mistake != nil {
		return nil, f.report(mistake)
	}
	f.root = withoutExtensions(root)
	return f, nil
}

// withoutExtensions drops the top-level keys that mean nothing to the program:
// "$schema", for editors, and "x-...", a place to keep anchors.
func withoutExtensions(root *yaml.Node) *yaml.Node {
	if root.Kind != yaml.MappingNode {
		return root
	}
	var kept []*yaml.Node
	for key, value := range entries(root) {
		if key.Value != "$schema" && !strings.HasPrefix(key.Value, "x-") {
			kept = append(kept, key, value)
		}
	}
	root.Content = kept
	return root
}

func parse(data []byte) (*yaml.Node, *mistake) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, &mistake{node: position(1, 1), cause: err}
	}
	if m := findUnreadable(text); m != nil {
		return nil, m
	}
	documents := yaml.NewDecoder(bytes.NewReader(joinSurrogates(text)))
	var root *yaml.Node
	for {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, &mistake{node: position(1, 1), cause: errors.New("the file is empty")}
		case errors.Is(err, io.EOF):
			return new(expander).expand(root, nil)
		case err != nil:
			return nil, syntaxMistake(text, err)
		case len(document.Content) == 0 || isBlank(document.Content[0]): // a stray ---
		case root != nil:
			return nil, &mistake{node: &document, cause: errors.New("a second document begins here: a file holds only one")}
		default:
			root = document.Content[0]
		}
	}
}

// findUnreadable gives the position that the YAML library leaves out.
func findUnreadable(text []byte) *mistake {
	line, column := 1, 1
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 || r < ' ' && !strings.ContainsRune("\t\r\n", r) {
			return &mistake{node: position(line, column), cause: fmt.Errorf("byte %#02x is not text: save the file as UTF-8", text[0])}
		}
		if column++; r == '\n' {
			line, column = line+1, 1
		}
		text = text[size:]
	}
	return nil
}

var (
	startsAsJSON  = regexp.MustCompile(`^\s*\{\s*"`)
	surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..`)
)

// joinSurrogates rewrites JSON's escape for an emoji, which YAML lacks.
func joinSurrogates(text []byte) []byte {
	if !startsAsJSON.Match(text) {
		return text
	}
	return surrogatePair.ReplaceAllFunc(text, func(escape []byte) []byte {
		var character string
		if json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &character) != nil || character == `\` {
			return escape
		}
		return []byte(character)
	})
}

// Clone returns a copy that a Set can change alone.
func (f *File) Clone() *File {
	return &File{name: f.name, root: clone(f.root), sets: slices.Clone(f.sets)}
}

// Keys lists the top-level keys, in order.
func (f *File) Keys() []string {
	var keys []string
	for key := range entries(f.root) {
		keys = append(keys, key.Value)
	}
	return keys
}

// YAML is the document as resolved: sets applied, aliases expanded, comments
// left out. It decodes to the same values.
func (f *File) YAML() []byte {
	f.root.Style &^= yaml.FlowStyle // or a JSON file would become one long line
	keepBlanks(f.root)
	text, err := yaml.Dump(f.root, yaml.WithV3Defaults(), yaml.WithIndent(2), yaml.WithLineWidth(-1))
	if err != nil {
		panic(err) // the tree holds only valid text
	}
	return text
}

// keepBlanks takes the braces from around each blank, which within them would
// be written as an empty string. It reports whether there was one.
func keepBlanks(n *yaml.Node) bool {
	found := isBlank(n)
	for _, child := range n.Content {
		found = keepBlanks(child) || found
	}
	if found {
		n.Style &^= yaml.FlowStyle
	}
	return found
}

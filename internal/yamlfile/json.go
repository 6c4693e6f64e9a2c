package yamlfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
	"go.yaml.in/yaml/v4"
)

// JSON receives any YAML structure as compact JSON, with the order of its keys
// and the spelling of its numbers kept.
type JSON []byte

// JSONSchema allows any value.
func (JSON) JSONSchema() *jsonschema.Schema { return &jsonschema.Schema{} }

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

func writeJSON(out *bytes.Buffer, n *yaml.Node, at path) *mistake {
	if n.Kind == yaml.ScalarNode {
		return writeScalar(out, n, at)
	}
	brackets, stride := "[]", 1
	if n.Kind == yaml.MappingNode {
		brackets, stride = "{}", 2
	}
	out.WriteByte(brackets[0])
	for i := 0; i < len(n.Content); i += stride {
		if i > 0 {
			out.WriteByte(',')
		}
		step := strconv.Itoa(i)
		if n.Kind == yaml.MappingNode {
			step = n.Content[i].Value
			writeString(out, step)
			out.WriteByte(':')
		}
		if m := writeJSON(out, n.Content[i+stride-1], at.with(step)); m != nil {
			return m
		}
	}
	out.WriteByte(brackets[1])
	return nil
}

func writeScalar(out *bytes.Buffer, n *yaml.Node, at path) *mistake {
	tag := n.ShortTag()
	numeric := tag == "!!int" || tag == "!!float"
	switch {
	case tag == "!!null":
		out.WriteString("null")
	case tag == "!!bool":
		out.WriteString(strconv.FormatBool(strings.EqualFold(n.Value, "true")))
	case (numeric || n.Style == 0) && jsonNumber.MatchString(n.Value): // YAML takes 1e999 for text
		out.WriteString(n.Value)
	case numeric:
		return &mistake{n, at, fmt.Errorf("%.60s is not a JSON number: write it in plain digits, or in quotes if it is text", n.Value)}
	default:
		writeString(out, n.Value)
	}
	return nil
}

func writeString(out *bytes.Buffer, text string) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	out.Truncate(out.Len() - len("\n"))
}

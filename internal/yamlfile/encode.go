package yamlfile

import (
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// From is the reverse of Decode, for structs, maps, lists and single values: the file that decodes to v.
// It leaves out nil pointers, and the zero fields that are tagged omitempty. A value with a ShortForm is written as that.
func From(name string, v any) *File { return &File{name: name, root: encode(reflect.ValueOf(v))} }

func encode(v reflect.Value) *yaml.Node {
	v = reflect.Indirect(v)
	if marshaler, ok := v.Interface().(encoding.TextMarshaler); ok {
		text, _ := marshaler.MarshalText() // a bad value gives a text that Decode refuses
		if count.Match(text) {
			return &yaml.Node{Kind: yaml.ScalarNode, Value: string(text)}
		}
		return textNode(string(text))
	}
	if short, ok := v.Interface().(interface{ ShortForm() string }); ok && short.ShortForm() != "" {
		return textNode(short.ShortForm())
	}
	n := &yaml.Node{Kind: shapeOf(v.Type())}
	switch v.Kind() {
	case reflect.String:
		return textNode(v.String())
	case reflect.Slice:
		for _, item := range v.Seq2() {
			n.Content = append(n.Content, encode(item))
		}
	case reflect.Map:
		for _, key := range slices.SortedFunc(v.Seq(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
			n.Content = append(n.Content, encode(key), encode(v.MapIndex(key)))
		}
	case reflect.Struct:
		for _, f := range fieldsOf(v.Type()) {
			value := v.FieldByIndex(f.Index)
			if optional := value.Kind() == reflect.Pointer || strings.HasSuffix(f.Tag.Get("yaml"), ",omitempty"); !optional || !value.IsZero() {
				n.Content = append(n.Content, textNode(f.key), encode(value))
			}
		}
	default:
		n.Value = fmt.Sprint(v)
		return n
	}
	if !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return child.Kind != yaml.ScalarNode }) {
		n.Style = yaml.FlowStyle
	}
	return n
}

var count = regexp.MustCompile(`^[1-9]\d{0,8}$`)

// bareText needs no quotes, unless YAML would take it for another type, which the library sees to.
var bareText = regexp.MustCompile(`^[\w./%<>= -]+$`)

// textNode puts all other text in double quotes, the one style that can hold anything.
func textNode(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(text, "\uFFFD")}
	if !bareText.MatchString(text) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

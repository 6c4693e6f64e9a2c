package yamlfile

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hookforge/hookforge/internal/units"
)

// Decode fills the value that v points to. A field whose key is left out, or
// null, keeps what it held, so defaults can be put in first.
//
//   - Struct fields are found by their yaml tags, ",inline" included. Any other
//     key is an error. A whole number can have a tag such as min:"1".
//   - A type with UnmarshalText gets a scalar as it was written. If it is also
//     a struct with tags, a list or a map, it takes that form too.
//   - Each value that the file holds, and that has a Validate() error method,
//     is validated once it is filled: see At.
func (f *File) Decode(v any) error {
	if m := decode(f.root, reflect.ValueOf(v).Elem(), nil); m != nil {
		return f.report(m)
	}
	return nil
}

func decode(n *yaml.Node, v reflect.Value, at path) *mistake {
	if v.Kind() == reflect.Pointer {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return decode(n, v.Elem(), at)
	}
	if m := fill(n, v, at); m != nil {
		return m
	}
	return validate(n, v, at)
}

func validate(n *yaml.Node, v reflect.Value, at path) *mistake {
	if !v.CanInterface() { // an embedded struct of an unexported type
		return nil
	}
	if validator, ok := v.Addr().Interface().(interface{ Validate() error }); ok {
		if err := validator.Validate(); err != nil {
			return blame(n, at, err)
		}
	}
	return nil
}

func fill(n *yaml.Node, v reflect.Value, at path) *mistake {
	if raw, ok := v.Addr().Interface().(*JSON); ok {
		var out bytes.Buffer
		m := writeJSON(&out, n, at)
		*raw = out.Bytes()
		return m
	}
	text, takesText := v.Addr().Interface().(encoding.TextUnmarshaler)
	shape := shapeOf(v.Type())
	var err error
	switch {
	case isBlank(n) && (v.Kind() != reflect.String || takesText):
		err = errors.New("a value is missing")
	case n.Kind == yaml.ScalarNode && takesText:
		err = text.UnmarshalText([]byte(n.Value))
	case n.Kind != shape:
		err = wrongShape(n, shape)
	case v.Kind() == reflect.Struct:
		return fillStruct(n, v, at)
	case v.Kind() == reflect.Map:
		return fillMap(n, v, at)
	case v.Kind() == reflect.Slice:
		return fillSlice(n, v, at)
	default:
		err = fillScalar(n.Value, v)
	}
	if err != nil {
		return &mistake{n, at, err}
	}
	return nil
}

// shapeOf is the kind of node that fills a type, apart from its UnmarshalText.
func shapeOf(t reflect.Type) yaml.Kind {
	switch {
	case t.Kind() == reflect.Pointer:
		return shapeOf(t.Elem())
	case t.Kind() == reflect.Slice:
		return yaml.SequenceNode
	case t.Kind() == reflect.Map, t.Kind() == reflect.Struct && (len(fieldsOf(t)) > 0 || !takesText(t)):
		return yaml.MappingNode
	}
	return yaml.ScalarNode
}

func takesText(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func wrongShape(n *yaml.Node, shape yaml.Kind) error {
	hint := ""
	switch {
	case shape == yaml.SequenceNode:
		hint = `: write [a, b], or start each item's line with "- "`
	case shape == yaml.ScalarNode:
		hint = `: put quotes around text that holds ": " or starts with a bracket`
	case n.Kind == yaml.ScalarNode:
		hint = ": write {key: value}, with a space after the colon"
	}
	return fmt.Errorf("expected %s, found %s%s", describe(&yaml.Node{Kind: shape, Tag: "!!str"}), describe(n), hint)
}

func fillSlice(n *yaml.Node, v reflect.Value, at path) *mistake {
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		if m := decode(item, v.Index(i), at.with(strconv.Itoa(i))); m != nil {
			return m
		}
	}
	return nil
}

func fillMap(n *yaml.Node, v reflect.Value, at path) *mistake {
	v.Set(reflect.MakeMap(v.Type()))
	for key, value := range entries(n) {
		k, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if m := decode(key, k, at); m != nil {
			return m
		}
		if m := decode(value, element, at.with(key.Value)); m != nil {
			return m
		}
		v.SetMapIndex(k, element)
	}
	return nil
}

func fillStruct(n *yaml.Node, v reflect.Value, at path) *mistake {
	fields := fieldsOf(v.Type())
	for key, value := range entries(n) {
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == key.Value })
		switch {
		case i < 0:
			return &mistake{key, at, unknownKey(key.Value, keysOf(v.Type()))}
		case leftOut(value, fields[i].Type):
		default:
			if m := fields[i].fill(value, v.FieldByIndex(fields[i].Index), at.with(key.Value)); m != nil {
				return m
			}
		}
	}
	for inner, value := range v.Fields() {
		if isInline(inner) {
			if m := validate(n, value, at); m != nil {
				return m
			}
		}
	}
	return nil
}

// leftOut counts an empty section, whose lines may all be commented out, as
// absent. Where a single value could stand, a blank is a mistake.
func leftOut(value *yaml.Node, t reflect.Type) bool {
	if isBlank(value) {
		return shapeOf(t) != yaml.ScalarNode && !takesText(t)
	}
	return isNull(value) && t != reflect.TypeFor[JSON]()
}

func unknownKey(key string, keys []string) error {
	if name, _, found := strings.Cut(key, ":"); found && slices.Contains(keys, name) {
		return fmt.Errorf("the colon after %s needs a space after it", name)
	}
	return units.Unknown("key", key, keys)
}

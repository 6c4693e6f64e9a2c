package yamlfile

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// field is a struct field that a file can set.
type field struct {
	reflect.StructField
	key string
}

func (f field) fill(n *yaml.Node, v reflect.Value, at path) *mistake {
	if m := decode(n, v, at); m != nil {
		return m
	}
	if least, err := strconv.ParseInt(f.Tag.Get("min"), 10, 64); err == nil && v.Int() < least {
		return &mistake{n, at, fmt.Errorf("it must be at least %d", least)}
	}
	return nil
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for f := range t.Fields() {
		key, _, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		if isInline(f) {
			for _, inner := range fieldsOf(f.Type) {
				inner.Index = slices.Concat(f.Index, inner.Index)
				fields = append(fields, inner)
			}
		} else if key != "" && key != "-" {
			fields = append(fields, field{f, key})
		}
	}
	return fields
}

func isInline(f reflect.StructField) bool { return f.Tag.Get("yaml") == ",inline" }

func keysOf(t reflect.Type) (keys []string) {
	for _, f := range fieldsOf(t) {
		keys = append(keys, f.key)
	}
	return keys
}

// Fit counts the file's top-level keys that the struct T has, to tell kinds of file apart.
func Fit[T any](f *File) (count int) {
	for _, key := range keysOf(reflect.TypeFor[T]()) {
		if slices.Contains(f.Keys(), key) {
			count++
		}
	}
	return count
}

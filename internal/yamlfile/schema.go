package yamlfile

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"
	"go.yaml.in/yaml/v4"
)

// Schema is a JSON Schema of the files that decode into a T, for editors.
// Besides a type's own JSONSchema or Choices, it reads the tags help, required, enum and min.
func Schema[T any](title string) ([]byte, error) {
	reflector := jsonschema.Reflector{FieldNameTag: "yaml", Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true}
	t := reflect.TypeFor[T]()
	schema := refine(reflector.ReflectFromType(t), t)
	// Draft 7 is the latest that every common editor knows, and it has all that is used here.
	schema.Version, schema.Title = "http://json-schema.org/draft-07/schema#", title
	schema.PatternProperties = map[string]*jsonschema.Schema{`^(x-|\$schema$)`: jsonschema.TrueSchema}
	text, err := json.MarshalIndent(schema, "", "  ")
	return append(text, '\n'), err
}

// refine adds what Decode does beyond the reflector's idea of a type.
func refine(s *jsonschema.Schema, t reflect.Type) *jsonschema.Schema {
	switch shape := shapeOf(t); {
	case t.Kind() == reflect.Pointer:
		return refine(s, t.Elem())
	case t.Implements(reflect.TypeFor[interface{ JSONSchema() *jsonschema.Schema }]()), s.Enum != nil:
		return s
	case shape == yaml.ScalarNode && (takesText(t) || t.Kind() == reflect.String):
		return textSchema(t)
	case t.Kind() == reflect.Slice:
		s.Items = refine(s.Items, t.Elem())
	case t.Kind() == reflect.Map:
		s.AdditionalProperties = refine(s.AdditionalProperties, t.Elem())
	case t.Kind() == reflect.Struct:
		refineFields(s, t)
	}
	if takesText(t) {
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{textSchema(t), s}}
	}
	return s
}

// textSchema allows what YAML would take for a number or a boolean, since Decode reads those as written.
func textSchema(t reflect.Type) *jsonschema.Schema {
	if word, ok := reflect.Zero(t).Interface().(interface{ Choices() []string }); ok {
		return &jsonschema.Schema{Enum: enum(word.Choices())}
	}
	types := []string{"string", "number"}
	if t.Kind() == reflect.String {
		types = append(types, "boolean")
	}
	return &jsonschema.Schema{Extras: map[string]any{"type": types}}
}

func enum(words []string) (values []any) {
	for _, word := range words {
		values = append(values, word)
	}
	return values
}

func refineFields(s *jsonschema.Schema, t reflect.Type) {
	reflected := s.Properties
	s.Properties = jsonschema.NewProperties()
	for _, f := range fieldsOf(t) {
		property := *refine(reflected.Value(f.key), f.Type)
		property.Description = f.Tag.Get("help")
		if least := f.Tag.Get("min"); least != "" {
			property.Minimum = json.Number(least)
		}
		if words := f.Tag.Get("enum"); words != "" {
			property.Enum, property.Extras = enum(strings.Split(words, ",")), nil
		}
		if f.Tag.Get("required") == "true" {
			s.Required = append(s.Required, f.key)
		}
		s.Properties.Set(f.key, &property)
	}
}

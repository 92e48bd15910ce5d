package form

import (
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

// SchemaProvider is a [Value] that has its own JSON Schema. Any other Value is described as text.
type SchemaProvider interface{ Schema() *jsonschema.Schema }

// Document returns the JSON Schema of a file that decodes into T.
func Document[T any](title string) *jsonschema.Schema {
	s := Schema[T]()
	s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", title
	s.PatternProperties = map[string]*jsonschema.Schema{"^" + ignoredKeyPrefix: {}}
	return s
}

// Schema describes the values that decode into T. It lists each key only as its tag spells it.
func Schema[T any]() *jsonschema.Schema { return schema(reflect.TypeFor[T](), "") }

// schema describes the values that decode into t. tag is that of the struct field, or "" for any other value.
func schema(t reflect.Type, tag reflect.StructTag) *jsonschema.Schema {
	switch v := reflect.New(t).Interface().(type) {
	case SchemaProvider:
		return v.Schema()
	case Value:
		return textSchema()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schema(t.Elem(), tag)
	case reflect.Slice: // A single value counts as a list of one.
		list := &jsonschema.Schema{Type: "array", Items: schema(t.Elem(), "")}
		single := schema(t.Elem(), "")
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{list, single}}
	case reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: schema(t.Elem(), "")}
	case reflect.Struct:
		return structSchema(t)
	case reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case reflect.String:
		return textSchema()
	case reflect.Float64:
		return numberSchema("number", tag)
	default:
		return numberSchema("integer", tag)
	}
}

// textSchema allows any scalar, because a number or a boolean is read as the text that was written.
func textSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
}

func numberSchema(kind string, tag reflect.StructTag) *jsonschema.Schema {
	least, most := bounds(tag)
	s := &jsonschema.Schema{Type: kind, Minimum: &least}
	if tag.Get("max") != "" {
		s.Maximum = &most
	}
	return s
}

func structSchema(t reflect.Type) *jsonschema.Schema {
	// Nothing matches the schema {"not": {}}, so unknown keys are refused.
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	for _, f := range fieldsOf(t) {
		for i, key := range f.keys {
			property := schema(f.Type, f.Tag)
			property.Description = f.Tag.Get("doc")
			if i > 0 {
				property.Description = "The same as `" + f.mainKey() + "`."
			}
			s.Properties[key] = property
			s.PropertyOrder = append(s.PropertyOrder, key)
		}
	}
	return s
}

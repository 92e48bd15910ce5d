package tools

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/muster/muster/runtime/core"
)

// schemaFor derives a tool's input schema from its argument's type.
func schemaFor[A any]() *jsonschema.Schema {
	s, err := jsonschema.For[A](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[core.Verdict]():    enum(core.Approved, core.Rejected, core.Escalated),
		reflect.TypeFor[core.TaskKind]():   enum(core.TaskKinds()...),
		reflect.TypeFor[core.WaitMode]():   enum(core.Immediate, core.AfterAll),
		reflect.TypeFor[core.EventType]():  enum(core.Topics...),
		reflect.TypeFor[json.RawMessage](): {Type: "object"},
	}})
	if err != nil {
		panic(err) // only a change to a type can cause this, and the golden test then fails
	}
	refine(s)
	return s
}

func enum[T ~string](values ...T) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "string"}
	for _, v := range values {
		s.Enum = append(s.Enum, string(v))
	}
	return s
}

// refine makes a derived schema one that every provider takes, and adds what Go's types cannot say.
func refine(s *jsonschema.Schema) {
	// Gemini cannot take a union with null. validate accepts null all the same.
	if len(s.Types) > 0 {
		s.Type, s.Types = s.Types[len(s.Types)-1], nil
	}
	if s.Items != nil {
		refine(s.Items)
	}
	// Some models' APIs refuse an object's schema that lacks properties.
	if s.AdditionalProperties != nil && s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{}
	}
	for _, property := range s.Properties {
		refine(property)
	}
	if criteria := s.Properties["acceptance_criteria"]; criteria != nil {
		criteria.MinItems = new(1)
	}
	// A plan may be only questions.
	s.Required = without(s.Required, "tasks")
	// No tool blocks, so only an ACP elicitation holds a turn for its answer.
	s.PropertyOrder = without(s.PropertyOrder, "holds")
	delete(s.Properties, "holds")
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(names, func(n string) bool { return n == name })
}

// definition is the tool as an agent is offered it. The annotations let Codex
// run it unasked, and without alwaysLoad Claude hides its schema.
func (t tool) definition() *mcp.Tool {
	schema, err := json.Marshal(t.schema())
	if err != nil {
		panic(err) // as in schemaFor
	}
	hints := &mcp.ToolAnnotations{ReadOnlyHint: t.readOnly, OpenWorldHint: new(false)}
	if !t.readOnly {
		hints.DestructiveHint = new(false)
	}
	return &mcp.Tool{Name: t.name, Description: t.description, InputSchema: json.RawMessage(schema), Annotations: hints,
		Meta: mcp.Meta{"anthropic/alwaysLoad": true, "muster/version": schemaVersion}}
}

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
		// Only a change to the argument's type can cause this, and the golden test then fails.
		panic(err)
	}
	adjustSchema(s)
	return s
}

func enum[T ~string](values ...T) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "string"}
	for _, v := range values {
		s.Enum = append(s.Enum, string(v))
	}
	return s
}

// adjustSchema changes a derived schema so that every provider accepts it. It also adds the rules that Go's types
// cannot express.
func adjustSchema(s *jsonschema.Schema) {
	// A slice or a pointer has the types "null" and its own, in that order. Gemini does not accept such a union, so only
	// the last type is kept. The function validate still accepts a field that is null.
	if len(s.Types) > 0 {
		s.Type = s.Types[len(s.Types)-1]
		s.Types = nil
	}
	if s.Items != nil {
		adjustSchema(s.Items)
	}
	// Some models' APIs refuse an object's schema that lacks properties.
	if s.AdditionalProperties != nil && s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{}
	}
	for _, property := range s.Properties {
		adjustSchema(property)
	}
	if criteria := s.Properties["acceptance_criteria"]; criteria != nil {
		criteria.MinItems = new(1)
	}
	// The tasks are not required, because a plan may have only questions.
	s.Required = without(s.Required, "tasks")
	// The field "holds" of core.AskHuman makes a turn wait for the answer. It is only for a question that the agent
	// asks through its protocol (an ACP elicitation). No tool blocks, so ask_human has no such argument.
	s.PropertyOrder = without(s.PropertyOrder, "holds")
	delete(s.Properties, "holds")
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(names, func(n string) bool { return n == name })
}

// definition describes the tool to an agent. The annotations let Codex call it without asking. Without alwaysLoad,
// Claude would hide its schema.
func (t tool) definition() *mcp.Tool {
	schema, err := json.Marshal(t.schema())
	if err != nil {
		// Only a change to the argument's type can cause this, and the golden test then fails.
		panic(err)
	}
	hints := &mcp.ToolAnnotations{ReadOnlyHint: t.readOnly, OpenWorldHint: new(false)}
	if !t.readOnly {
		hints.DestructiveHint = new(false)
	}
	return &mcp.Tool{
		Name:        t.name,
		Description: t.description,
		InputSchema: json.RawMessage(schema),
		Annotations: hints,
		Meta:        mcp.Meta{"anthropic/alwaysLoad": true, "muster/version": schemaVersion},
	}
}

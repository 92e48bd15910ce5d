package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// maxProblems is the most faults that one refusal describes.
const maxProblems = 12

// These limit the length of the caller's own text where a refusal repeats it.
const (
	maxQuotedText = 60
	maxQuotedID   = 200
)

// validate checks arguments against a schema, and returns them in a form that encoding/json can read. The library's own
// validator stops at the first fault and names a place in the schema. A model gets few tries, so it needs every fault,
// and its place in the arguments.
func validate(s *jsonschema.Schema, args json.RawMessage) (json.RawMessage, error) {
	if !json.Valid(args) {
		// Unmarshal is called only for its error, which says what is wrong.
		return nil, core.Invalidf("the arguments are not JSON: %v", json.Unmarshal(args, new(struct{})))
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(args))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	var found problems
	found.check(s, value, "")
	if found.count > maxProblems {
		found.messages = append(found.messages, fmt.Sprintf("and %d more", found.count-maxProblems))
	}
	switch {
	case found.count > 0:
		return nil, core.InvalidError(strings.Join(found.messages, "\n"))
	case found.rewroteNumber:
		return json.Marshal(value)
	}
	return args, nil
}

// problems collects the faults in a call's arguments. It counts them all, and keeps the text of the first maxProblems.
type problems struct {
	messages []string
	count    int
	// rewroteNumber says that a number was rewritten, such as 1.0 as 1.
	// JSON Schema counts 1.0 as an integer, and encoding/json does not.
	rewroteNumber bool
}

func (p *problems) add(path, format string, args ...any) {
	p.count++
	if p.count <= maxProblems {
		p.messages = append(p.messages, cmp.Or(path, "the input")+" "+fmt.Sprintf(format, args...))
	}
}

// check adds the ways in which a value breaks a schema. path is the value's path in the arguments, such as "tasks[0]".
func (p *problems) check(s *jsonschema.Schema, value any, path string) {
	if got := jsonTypeOf(value); got != s.Type {
		p.add(path, "must be of type %s, not %s", s.Type, got)
		return
	}
	switch v := value.(type) {
	case string:
		if len(s.Enum) > 0 && !slices.Contains(s.Enum, value) {
			p.add(path, "must be one of %q, not %q", s.Enum, text.Line(v, maxQuotedText))
		}
	case []any:
		if s.MinItems != nil && len(v) < *s.MinItems {
			p.add(path, "needs at least %d entry", *s.MinItems)
		}
		for i, item := range v {
			p.check(s.Items, item, fmt.Sprintf("%s[%d]%s", path, i, idLabel(item)))
		}
	case map[string]any:
		if s.Properties != nil {
			p.checkFields(s, v, path)
		}
	}
}

// checkFields checks the fields of an object. A field that is null counts as left out.
func (p *problems) checkFields(s *jsonschema.Schema, fields map[string]any, path string) {
	pathOf := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	for _, name := range s.PropertyOrder {
		p.rewriteNumber(fields, name)
		if value := fields[name]; value != nil {
			p.check(s.Properties[name], value, pathOf(name))
		} else if slices.Contains(s.Required, name) {
			p.add(pathOf(name), "is missing")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if s.Properties[name] == nil {
			p.add(
				pathOf(text.Line(name, maxQuotedText)),
				"is not a field; the fields are: %s",
				cmp.Or(strings.Join(s.PropertyOrder, ", "), "none"),
			)
		}
	}
}

// rewriteNumber writes a field such as 1.0 or 1e1 in its plainest form, so that a whole number counts as an integer.
func (p *problems) rewriteNumber(fields map[string]any, name string) {
	number, ok := fields[name].(json.Number)
	if !ok || jsonTypeOf(number) == "integer" {
		return
	}
	value, err := number.Float64()
	if err != nil {
		return
	}
	fields[name] = json.Number(strconv.FormatFloat(value, 'f', -1, 64))
	p.rewroteNumber = true
}

// idLabel names a list's entry by its id, if it has one.
func idLabel(item any) string {
	fields, _ := item.(map[string]any)
	if id, ok := fields["id"].(string); ok {
		return fmt.Sprintf("(id %q)", text.Line(id, maxQuotedID))
	}
	return ""
}

// jsonTypeOf returns the name that JSON Schema gives to the type of a decoded value.
func jsonTypeOf(value any) string {
	switch v := value.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	case json.Number:
		if _, err := v.Int64(); err != nil {
			return "number"
		}
		return "integer"
	}
	return "null"
}

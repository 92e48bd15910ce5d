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

const maxProblems = 12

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
		found.first = append(found.first, fmt.Sprintf("and %d more", found.count-maxProblems))
	}
	switch {
	case found.count > 0:
		return nil, core.InvalidError(strings.Join(found.first, "\n"))
	case found.rewroteNumber:
		return json.Marshal(value)
	}
	return args, nil
}

// problems collects the faults in a call's arguments. It counts them all, and keeps the text of the first maxProblems.
type problems struct {
	first []string
	count int
	// rewroteNumber says that an integer such as 1.0 was rewritten as 1.
	// JSON Schema allows the first form, and encoding/json does not.
	rewroteNumber bool
}

func (p *problems) add(place, format string, args ...any) {
	p.count++
	if p.count <= maxProblems {
		p.first = append(p.first, cmp.Or(place, "the input")+" "+fmt.Sprintf(format, args...))
	}
}

// check adds the ways in which a value breaks a schema. place is the value's path in the arguments, such as "tasks[0]".
func (p *problems) check(s *jsonschema.Schema, value any, place string) {
	if got := typeOf(value); got != s.Type {
		p.add(place, "must be of type %s, not %s", s.Type, got)
		return
	}
	switch v := value.(type) {
	case string:
		if len(s.Enum) > 0 && !slices.Contains(s.Enum, value) {
			p.add(place, "must be one of %q, not %q", s.Enum, text.Line(v, 60))
		}
	case []any:
		if s.MinItems != nil && len(v) < *s.MinItems {
			p.add(place, "needs at least %d entry", *s.MinItems)
		}
		for i, item := range v {
			p.check(s.Items, item, fmt.Sprintf("%s[%d]%s", place, i, label(item)))
		}
	case map[string]any:
		if s.Properties != nil {
			p.checkFields(s, v, place)
		}
	}
}

// checkFields checks the fields of an object. A field that is null counts as left out.
func (p *problems) checkFields(s *jsonschema.Schema, fields map[string]any, place string) {
	at := func(name string) string { return strings.TrimPrefix(place+"."+name, ".") }
	for _, name := range s.PropertyOrder {
		if n, ok := fields[name].(json.Number); ok && typeOf(n) == "number" {
			if f, err := n.Float64(); err == nil {
				fields[name], p.rewroteNumber = json.Number(strconv.FormatFloat(f, 'f', -1, 64)), true
			}
		}
		if value := fields[name]; value != nil {
			p.check(s.Properties[name], value, at(name))
		} else if slices.Contains(s.Required, name) {
			p.add(at(name), "is missing")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if s.Properties[name] == nil {
			p.add(
				at(text.Line(name, 60)),
				"is not a field; the fields are: %s",
				cmp.Or(strings.Join(s.PropertyOrder, ", "), "none"),
			)
		}
	}
}

// label names a list's entry by its id, if it has one.
func label(item any) string {
	fields, _ := item.(map[string]any)
	if id, ok := fields["id"].(string); ok {
		return fmt.Sprintf("(id %q)", text.Line(id, 200))
	}
	return ""
}

func typeOf(value any) string {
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

package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"
)

// field is a field of a form that an agent wants filled in.
type field struct {
	name           string
	kind           string   // kind is the field's type in JSON Schema, such as "string".
	text           string   // text is what the person is asked.
	labels, values []string // Each option has a label, which the person sees, and a value, which the agent gets.
	limits         string   // limits is a JSON Schema that holds only the field's bounds.
	required       bool
	// other names the optional text field that follows a choice. Agents use it for an answer that is not listed.
	other string
}

// fieldsOf returns the fields of a form. It leaves out a field of an unknown type, and fails if that field is required.
func fieldsOf(schema gjson.Result) (fields []field, ok bool) {
	for name, property := range schema.Get("properties").ForEach {
		f := field{
			name: name.Str,
			kind: property.Get("type").Str,
			text: cmp.Or(firstString(property, "description", "title"), name.Str),
		}
		f.limits = property.Get("{minimum,maximum,minLength,maxLength,pattern,minItems,maxItems}").Raw
		f.required = slices.ContainsFunc(schema.Get("required").Array(), func(r gjson.Result) bool { return r.Str == f.name })
		for _, path := range []string{"enum", "oneOf", "items.enum", "items.anyOf"} {
			for _, option := range property.Get(path).Array() {
				f.labels = append(f.labels, firstString(option, "title", "const", "@this"))
				f.values = append(f.values, firstString(option, "const", "@this"))
			}
		}
		if f.kind == "boolean" {
			f.labels, f.values = []string{"yes", "no"}, []string{"true", "false"}
		}
		last := len(fields) - 1
		isOptionalText := f.kind == "string" && f.labels == nil && !f.required
		switch {
		case !slices.Contains([]string{"string", "integer", "number", "boolean", "array"}, f.kind):
			if f.required {
				return nil, false
			}
		case isOptionalText && last >= 0 && fields[last].labels != nil && fields[last].other == "":
			fields[last].other = f.name
		default:
			fields = append(fields, f)
		}
	}
	return fields, true
}

// fill returns the values that an answer gives, or nil if it does not fit.
func (f field) fill(answer string) content {
	if value, fits := f.value(answer); fits {
		return content{f.name: value}
	}
	if f.other == "" {
		return nil
	}
	if !f.required {
		return content{f.other: sdk.NewElicitationContentValueString(answer)}
	}
	// A required choice must be on the first line. The other lines go into the text field.
	_, more, _ := strings.Cut(answer, "\n")
	if value, fits := f.value(firstLine(answer)); fits {
		return content{f.name: value, f.other: sdk.NewElicitationContentValueString(strings.TrimSpace(more))}
	}
	return nil
}

// takes describes the answers that fit the field.
func (f field) takes() string {
	what := cmp.Or(strings.Join(f.labels, ", "), "a value of type "+f.kind)
	if f.limits != "{}" {
		what += ", within " + f.limits
	}
	if f.other != "" {
		what += "; anything to add goes on the lines after it"
	}
	return what
}

// value turns an answer into a value of the field, if it is one.
func (f field) value(answer string) (sdk.ElicitationContentValue, bool) {
	value, ok := f.parse(answer)
	encoded, err := json.Marshal(value) // This fails for NaN and infinity, which JSON does not have.
	return value, ok && err == nil && f.withinLimits(gjson.ParseBytes(encoded))
}

func (f field) parse(answer string) (sdk.ElicitationContentValue, bool) {
	chosen, ok := f.option(answer)
	switch f.kind {
	case "boolean":
		return sdk.NewElicitationContentValueBoolean(chosen == "true"), ok
	case "integer":
		n, err := strconv.ParseInt(chosen, 10, 64)
		return sdk.NewElicitationContentValueInteger(n), err == nil
	case "number":
		n, err := strconv.ParseFloat(chosen, 64)
		return sdk.NewElicitationContentValueNumber(n), err == nil
	case "array":
		if !ok {
			// The whole answer is tried as one label first, because a label may hold a comma.
			return f.parseList(answer)
		}
		return sdk.NewElicitationContentValueStringArray(chosen), true
	}
	return sdk.NewElicitationContentValueString(chosen), ok
}

// option returns the value that an answer names. If the field has no options, it returns the answer itself.
func (f field) option(answer string) (string, bool) {
	if f.labels == nil {
		return answer, true
	}
	if i := indexOfLabel(f.labels, answer); i >= 0 {
		return f.values[i], true
	}
	return "", false
}

// parseList reads an answer that names several options, with commas between them.
func (f field) parseList(answer string) (sdk.ElicitationContentValue, bool) {
	var all []string
	for label := range strings.SplitSeq(answer, ",") {
		chosen, ok := f.option(strings.TrimSpace(label))
		if !ok {
			return sdk.ElicitationContentValue{}, false
		}
		if !slices.Contains(all, chosen) {
			all = append(all, chosen)
		}
	}
	return sdk.NewElicitationContentValueStringArray(all...), true
}

// withinLimits checks a value against the field's limits. Limits that Go cannot parse, such as a pattern with a
// look-ahead, are left for the agent to check.
func (f field) withinLimits(value gjson.Result) bool {
	var schema jsonschema.Schema
	if json.Unmarshal([]byte(f.limits), &schema) != nil {
		return true
	}
	limits, err := schema.Resolve(nil)
	return err != nil || limits.Validate(value.Value()) == nil
}

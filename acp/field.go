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
	// freeTextField is the name of an optional text field that directly follows this one, if this one has options. Agents
	// use such a field for an answer that is not among the options. The person is asked one question for both fields.
	freeTextField string
}

// fieldsOf returns the fields of a form. It leaves out a field of an unknown type, and reports false if that field is
// required. A field that becomes another's freeTextField is not listed by itself.
func fieldsOf(schema gjson.Result) (fields []field, ok bool) {
	requiredNames := schema.Get("required").Array()
	for name, property := range schema.Get("properties").ForEach {
		f := parseField(name.Str, property)
		f.required = slices.ContainsFunc(requiredNames, func(r gjson.Result) bool { return r.Str == f.name })
		hasKnownType := slices.Contains([]string{"string", "integer", "number", "boolean", "array"}, f.kind)
		isOptionalText := f.kind == "string" && f.labels == nil && !f.required
		last := len(fields) - 1
		followsOptions := last >= 0 && fields[last].labels != nil && fields[last].freeTextField == ""
		switch {
		case !hasKnownType:
			if f.required {
				return nil, false
			}
		case isOptionalText && followsOptions:
			fields[last].freeTextField = f.name
		default:
			fields = append(fields, f)
		}
	}
	return fields, true
}

// parseField reads one property of a form's JSON Schema.
func parseField(name string, property gjson.Result) field {
	f := field{
		name: name,
		kind: property.Get("type").Str,
		text: cmp.Or(firstString(property, "description", "title"), name),
		// This gjson path makes an object of those keys that the property has.
		limits: property.Get("{minimum,maximum,minLength,maxLength,pattern,minItems,maxItems}").Raw,
	}
	// An option is either a value, or an object with a value in "const" and a label in "title". ACP has only strings as
	// values. Numbers are read too, because JSON Schema allows them.
	for _, path := range []string{"enum", "oneOf", "items.enum", "items.anyOf"} {
		for _, option := range property.Get(path).Array() {
			value := option.String()
			if option.IsObject() {
				value = option.Get("const").String()
			}
			f.labels = append(f.labels, cmp.Or(option.Get("title").Str, value))
			f.values = append(f.values, value)
		}
	}
	if f.kind == "boolean" {
		f.labels = []string{"yes", "no"}
		f.values = []string{"true", "false"}
	}
	return f
}

// valuesFor returns what an answer puts in the field and in its freeTextField. It returns nil if the answer is invalid.
func (f field) valuesFor(answer string) formValues {
	if value, fits := f.value(answer); fits {
		return formValues{f.name: value}
	}
	if f.freeTextField == "" {
		return nil
	}
	if !f.required {
		return formValues{f.freeTextField: sdk.NewElicitationContentValueString(answer)}
	}
	// The field is required, so the first line must be one of its options. The other lines are the free text.
	_, otherLines, _ := strings.Cut(answer, "\n")
	if value, fits := f.value(firstLine(answer)); fits {
		freeText := sdk.NewElicitationContentValueString(strings.TrimSpace(otherLines))
		return formValues{f.name: value, f.freeTextField: freeText}
	}
	return nil
}

// describeValidAnswers tells a person which answers the field accepts.
func (f field) describeValidAnswers() string {
	what := cmp.Or(strings.Join(f.labels, ", "), "a value of type "+f.kind)
	if f.limits != "{}" {
		what += ", within " + f.limits
	}
	if f.freeTextField != "" {
		what += "; anything to add goes on the lines after it"
	}
	return what
}

// value converts an answer to a value of the field. It reports false if the answer is not of the field's type, is not
// one of its options, or is outside its limits.
func (f field) value(answer string) (sdk.ElicitationContentValue, bool) {
	value, ok := f.parse(answer)
	encoded, err := json.Marshal(value) // This fails for NaN and infinity, which JSON does not have.
	return value, ok && err == nil && f.withinLimits(gjson.ParseBytes(encoded))
}

func (f field) parse(answer string) (sdk.ElicitationContentValue, bool) {
	chosen, isOption := f.option(answer)
	switch f.kind {
	case "boolean":
		return sdk.NewElicitationContentValueBoolean(chosen == "true"), isOption
	case "integer":
		n, err := strconv.ParseInt(chosen, 10, 64)
		return sdk.NewElicitationContentValueInteger(n), err == nil
	case "number":
		n, err := strconv.ParseFloat(chosen, 64)
		return sdk.NewElicitationContentValueNumber(n), err == nil
	case "array":
		if isOption { // The whole answer is tried as one label first, because a label may hold a comma.
			return sdk.NewElicitationContentValueStringArray(chosen), true
		}
		return f.parseList(answer)
	}
	return sdk.NewElicitationContentValueString(chosen), isOption
}

// option returns the value of the option whose label is the answer, and reports whether there is one. If the field has
// no options, any answer counts as one, and is its own value.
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
	if err := json.Unmarshal([]byte(f.limits), &schema); err != nil {
		return true
	}
	limits, err := schema.Resolve(nil)
	if err != nil {
		return true
	}
	return limits.Validate(value.Value()) == nil
}

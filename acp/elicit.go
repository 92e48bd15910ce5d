package acp

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// field is a field of a form that an agent wants filled in.
type field struct {
	name, kind, text string
	labels, values   []string // its options
	required         bool
}

// elicit puts a form to the handler as a question for each field.
func (c *Conn) elicit(ctx context.Context, params gjson.Result) sdk.CreateElicitationResponse {
	content, ok := c.fill(ctx, params)
	switch {
	case ctx.Err() != nil:
		return sdk.CreateElicitationResponse{Cancel: &sdk.CreateElicitationCancel{Action: "cancel"}}
	case !ok:
		return sdk.CreateElicitationResponse{Decline: &sdk.CreateElicitationDecline{Action: "decline"}}
	}
	return sdk.CreateElicitationResponse{Accept: &sdk.CreateElicitationAccept{Action: "accept", Content: content}}
}

func (c *Conn) fill(ctx context.Context, params gjson.Result) (map[string]sdk.ElicitationContentValue, bool) {
	if ctx.Err() != nil || cmp.Or(params.Get("mode").Str, "form") != "form" {
		return nil, false
	}
	message, fields := params.Get("message").Str, fieldsOf(params.Get("requestedSchema"))
	if len(fields) == 0 {
		answer, ok := c.handler.Elicit(ctx, Question{Text: message, Options: []string{"yes", "no"}})
		return nil, ok && strings.EqualFold(strings.TrimSpace(answer), "yes")
	}
	content := map[string]sdk.ElicitationContentValue{}
	for len(fields) > 0 {
		f := fields[0]
		fields = fields[1:]
		// An optional text after a choice is where agents take "something else".
		var other *field
		if f.labels != nil && len(fields) > 0 && fields[0].kind == "string" && fields[0].labels == nil && !fields[0].required {
			other, fields = &fields[0], fields[1:]
		}
		if !c.fillField(ctx, content, message, f, other) {
			return nil, false
		}
	}
	return content, true
}

// fillField asks until the answer fits the field, or else goes to other.
func (c *Conn) fillField(ctx context.Context, content map[string]sdk.ElicitationContentValue, message string, f field, other *field) bool {
	text := message
	if !strings.Contains(message, f.text) {
		text = strings.TrimSpace(message + "\n" + f.text)
	}
	const tries = 3
	question := Question{Text: text, Options: f.labels}
	for range tries {
		answer, ok := c.handler.Elicit(ctx, question)
		if !ok || ctx.Err() != nil {
			return false
		}
		if value, fits := f.value(strings.TrimSpace(answer)); fits {
			content[f.name] = value
			return true
		}
		if other != nil {
			content[other.name] = sdk.NewElicitationContentValueString(answer)
			return true
		}
		question.Text = text + "\nThe agent takes only " + cmp.Or(strings.Join(f.labels, ", "), "a value of type "+f.kind) + "."
	}
	return false
}

func fieldsOf(schema gjson.Result) []field {
	var fields []field
	for name, property := range schema.Get("properties").ForEach {
		f := field{name: name.Str, kind: property.Get("type").Str, text: firstString(property, "description", "title")}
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
		fields = append(fields, f)
	}
	return fields
}

// value turns an answer into a value of the field's type, if it is one.
func (f field) value(answer string) (sdk.ElicitationContentValue, bool) {
	if f.labels != nil {
		i := slices.IndexFunc(f.labels, func(label string) bool { return strings.EqualFold(label, answer) })
		if i < 0 {
			return sdk.ElicitationContentValue{}, false
		}
		answer = f.values[i]
	}
	switch f.kind {
	case "boolean":
		return sdk.NewElicitationContentValueBoolean(answer == "true"), true
	case "integer":
		n, err := strconv.ParseInt(answer, 10, 64)
		return sdk.NewElicitationContentValueInteger(n), err == nil
	case "number":
		n, err := strconv.ParseFloat(answer, 64)
		return sdk.NewElicitationContentValueNumber(n), err == nil
	case "array":
		return sdk.NewElicitationContentValueStringArray(answer), true
	}
	return sdk.NewElicitationContentValueString(answer), true
}

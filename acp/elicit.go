package acp

import (
	"context"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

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
	if ctx.Err() != nil {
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
	if f.kind == "array" {
		text += "\nYou may give several, with commas between them."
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
		question.Text = text + "\nThe agent takes only " + f.takes() + "."
	}
	return false
}

package acp

import (
	"context"
	"maps"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// A person may give these answers besides a field's own options.
const (
	decline    = "decline"
	skip       = "skip"
	submit     = "send"
	startAgain = "start again"
)

// triesPerQuestion is how often a question is asked before answers that do not fit count as declining it.
const triesPerQuestion = 3

// content is a form's values, by field.
type content = map[string]sdk.ElicitationContentValue

// elicit puts a form to the handler as a question for each field.
func (c *Conn) elicit(ctx context.Context, params gjson.Result) sdk.CreateElicitationResponse {
	values, ok := form{handler: c.handler, message: params.Get("message").Str}.fill(ctx, params.Get("requestedSchema"))
	switch {
	case ctx.Err() != nil:
		return sdk.CreateElicitationResponse{Cancel: &sdk.CreateElicitationCancel{Action: "cancel"}}
	case !ok:
		return sdk.CreateElicitationResponse{Decline: &sdk.CreateElicitationDecline{Action: "decline"}}
	}
	return sdk.CreateElicitationResponse{Accept: &sdk.CreateElicitationAccept{Action: "accept", Content: values}}
}

// form is an agent's request for input from a person. message is the agent's text above the fields.
type form struct {
	handler Handler
	message string
}

// fill asks for each field of the form. If there are several, the person reviews all the answers before they are sent.
// It reports false if the form is declined.
func (f form) fill(ctx context.Context, schema gjson.Result) (content, bool) {
	fields, ok := fieldsOf(schema)
	if !ok {
		return nil, false
	}
	if len(fields) == 0 {
		return nil, f.choose(ctx, f.message, "yes", "no") == "yes"
	}
	for {
		values, review := content{}, f.message+"\nSend these answers?"
		for _, field := range fields {
			answer, ok := f.fillField(ctx, values, field, len(fields) > 1)
			if !ok {
				return nil, false
			}
			review += "\n" + field.text + " → " + answer
		}
		if len(fields) == 1 {
			return values, true
		}
		choice := f.choose(ctx, review, submit, startAgain, decline)
		if choice != startAgain {
			return values, choice == submit
		}
	}
}

// fillField asks until the answer fits the field, adds it to values, and returns it as the person gave it. It reports
// false if the form is declined. In a form with several fields, an optional one can be skipped.
func (f form) fillField(ctx context.Context, values content, field field, oneOfSeveral bool) (string, bool) {
	text := f.message
	if !strings.Contains(text, field.text) {
		text = strings.TrimSpace(text + "\n" + field.text)
	}
	if field.kind == "array" {
		text += "\nYou may give several, with commas between them."
	}
	// exits are the options with which the person gives no value. A field's own option of the same name comes first.
	exits := []string{decline}
	if oneOfSeveral && !field.required {
		exits = []string{skip, decline}
	}
	exits = slices.DeleteFunc(exits, func(exit string) bool { return indexOfLabel(field.labels, exit) >= 0 })
	question := Question{Text: text, Options: slices.Concat(field.labels, exits)}
	for range triesPerQuestion {
		answer, ok := f.ask(ctx, question)
		if !ok {
			break
		}
		if i := indexOfLabel(exits, firstLine(answer)); i >= 0 {
			return skip, exits[i] == skip
		}
		if filled := field.fill(answer); filled != nil {
			maps.Copy(values, filled)
			return answer, true
		}
		question.Text = text + "\nThe agent takes only " + field.takes() + "."
	}
	return "", false
}

// choose asks until the answer is one of the options. It is empty if none was given.
func (f form) choose(ctx context.Context, text string, options ...string) string {
	for range triesPerQuestion {
		answer, ok := f.ask(ctx, Question{Text: text, Options: options})
		if !ok {
			break
		}
		if i := indexOfLabel(options, firstLine(answer)); i >= 0 {
			return options[i]
		}
	}
	return ""
}

func (f form) ask(ctx context.Context, q Question) (string, bool) {
	if ctx.Err() != nil {
		return "", false
	}
	answer, ok := f.handler.Elicit(ctx, q)
	return strings.TrimSpace(answer), ok && ctx.Err() == nil
}

func firstLine(answer string) string {
	first, _, _ := strings.Cut(answer, "\n")
	return strings.TrimSpace(first)
}

// indexOfLabel returns the index of the label that equals the answer, ignoring case, or -1.
func indexOfLabel(labels []string, answer string) int {
	return slices.IndexFunc(labels, func(label string) bool { return strings.EqualFold(label, answer) })
}

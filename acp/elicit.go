package acp

import (
	"context"
	"maps"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// In ACP, an elicitation is an agent's request that a person fill in a form. muster has no forms, so this file turns a
// form into one [Question] for each field.

// A person may give these answers besides a field's own options.
const (
	answerDecline    = "decline"
	answerSkip       = "skip"
	answerSend       = "send"
	answerStartAgain = "start again"
)

// triesPerQuestion is the most times that a question is asked. If no answer is valid, the form is declined.
const triesPerQuestion = 3

// formValues has the values of a form, by the name of their field.
type formValues = map[string]sdk.ElicitationContentValue

// elicit puts a form to the handler as a question for each field.
func (c *Conn) elicit(ctx context.Context, params gjson.Result) sdk.CreateElicitationResponse {
	f := form{handler: c.handler, message: params.Get("message").Str}
	values, accepted := f.fill(ctx, params.Get("requestedSchema"))
	switch {
	case ctx.Err() != nil:
		return sdk.CreateElicitationResponse{Cancel: &sdk.CreateElicitationCancel{Action: "cancel"}}
	case !accepted:
		return sdk.CreateElicitationResponse{Decline: &sdk.CreateElicitationDecline{Action: "decline"}}
	}
	return sdk.CreateElicitationResponse{Accept: &sdk.CreateElicitationAccept{Action: "accept", Content: values}}
}

// form is an agent's request for input from a person.
type form struct {
	handler Handler
	message string // message is the agent's text above the fields.
}

// fill asks for each field of the form. If there are several, the person reviews all the answers before they are sent.
// It reports false if the form is declined.
func (f form) fill(ctx context.Context, schema gjson.Result) (formValues, bool) {
	fields, ok := fieldsOf(schema)
	if !ok {
		return nil, false
	}
	if len(fields) == 0 {
		choice := f.choose(ctx, f.message, "yes", "no") // A form without fields only asks for a confirmation.
		return nil, choice == "yes"
	}
	hasSeveralFields := len(fields) > 1
	for {
		values := formValues{}
		review := []string{f.message, "Send these answers?"}
		for _, field := range fields {
			answer, ok := f.fillField(ctx, values, field, hasSeveralFields)
			if !ok {
				return nil, false
			}
			review = append(review, field.text+" → "+answer)
		}
		if !hasSeveralFields {
			return values, true
		}
		choice := f.choose(ctx, strings.Join(review, "\n"), answerSend, answerStartAgain, answerDecline)
		if choice != answerStartAgain {
			return values, choice == answerSend
		}
	}
}

// fillField asks until the answer fits the field, adds it to values, and returns it as the person gave it. It reports
// false if the form is declined. In a form with several fields, an optional one can be skipped.
func (f form) fillField(ctx context.Context, values formValues, field field, oneOfSeveral bool) (string, bool) {
	text := f.message
	if !strings.Contains(text, field.text) {
		text = strings.TrimSpace(text + "\n" + field.text)
	}
	if field.kind == "array" {
		text += "\nYou may give several, with commas between them."
	}
	// With these options, the person gives no value. One is left out if the field has an option of the same name.
	noValueOptions := []string{answerDecline}
	if oneOfSeveral && !field.required {
		noValueOptions = []string{answerSkip, answerDecline}
	}
	noValueOptions = slices.DeleteFunc(noValueOptions, func(option string) bool {
		return indexOfLabel(field.labels, option) >= 0
	})
	question := Question{Text: text, Options: slices.Concat(field.labels, noValueOptions)}
	for range triesPerQuestion {
		answer, ok := f.ask(ctx, question)
		if !ok {
			break
		}
		if i := indexOfLabel(noValueOptions, firstLine(answer)); i >= 0 {
			if noValueOptions[i] == answerSkip {
				return answerSkip, true
			}
			return "", false
		}
		if filled := field.valuesFor(answer); filled != nil {
			maps.Copy(values, filled)
			return answer, true
		}
		question.Text = text + "\nThe agent takes only " + field.describeValidAnswers() + "."
	}
	return "", false
}

// choose asks until the answer is one of the options, and returns that option. It returns "" if the person declines, or
// gives no valid answer.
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

// ask puts one question to the handler. It reports false if the person declines to answer, or if ctx ends.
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

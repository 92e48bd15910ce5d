package scriptedmodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A Rule answers a user message that it matches. The first answer is Steps[0]. Once N tool results have come back
// since that message, the answer is Steps[N].
//
// The newest message that matches any rule decides. That need not be the last message, because agents add reminders of
// their own after a prompt.
//
// No rule applies to a request that offers no tools or asks for JSON. See [answerSideRequest].
type Rule struct {
	Match *regexp.Regexp
	Steps []Step
}

// Step is one answer of the model's. Its text and arguments may hold ${1} or
// ${name} for a group of the rule's Match or the step's Capture.
type Step struct {
	Text    string
	Calls   []Call         // The first call whose tool is offered is made. If there is none, the turn ends.
	Capture *regexp.Regexp // Capture is matched against the latest tool result.
	Status  int            // If Status is set, the request fails with this HTTP status and with Text.
	Hang    bool           // The model never answers.
}

// Call is a tool call.
type Call struct {
	Tool string // Tool is a name in the form that [Request.Tool] takes.
	Args string // Args is a JSON object, or a JSON string for a tool that takes free text.
}

// Reply is the script's answer to a request.
type Reply struct {
	Scripted bool // A rule of the script matched the request.
	Text     string
	Tool     *Tool
	Args     json.RawMessage

	status int
	hang   bool
}

// finalText ends the turn when a rule has no more steps, or when no rule matches.
const finalText = "Done."

// chooseReply finds the rule and the step that are due for a request, as [Rule] describes.
func chooseReply(rules []Rule, req Request) Reply {
	if len(req.Tools) == 0 || req.schema.Exists() {
		return answerSideRequest(req)
	}
	var results []string // These are the tool results that follow m, newest first.
	for _, m := range slices.Backward(req.Messages) {
		if m.Result {
			results = append(results, m.Text)
			continue
		}
		i := slices.IndexFunc(rules, func(r Rule) bool { return r.Match.MatchString(m.Text) })
		if i < 0 {
			continue
		}
		if len(results) >= len(rules[i].Steps) {
			return Reply{Scripted: true, Text: finalText}
		}
		step := rules[i].Steps[len(results)]
		groups := map[string]string{}
		if len(results) > 0 && step.Capture != nil {
			capture(groups, step.Capture, results[0])
		}
		capture(groups, rules[i].Match, m.Text)
		return step.reply(req, groups)
	}
	return Reply{Text: finalText}
}

// answerSideRequest answers a request that an agent makes outside the conversation, such as for a title, a choice of
// model or a verdict on safety. It gives the smallest value that fits the request's schema, which usually lets the
// agent go on.
func answerSideRequest(req Request) Reply {
	switch {
	case req.toolRequired:
		return Reply{Tool: &req.Tools[0], Args: toJSON(smallestValue(req.schema))}
	case req.schema.Exists():
		return Reply{Text: string(toJSON(smallestValue(req.schema)))}
	}
	return Reply{Text: "ok"}
}

// reply returns the step's answer to a request. groups holds the values of the placeholders.
func (s Step) reply(req Request, groups map[string]string) Reply {
	reply := Reply{Scripted: true, Text: expand(s.Text, groups), status: s.Status, hang: s.Hang}
	for _, c := range s.Calls {
		reply.Tool = req.Tool(c.Tool)
		if reply.Tool != nil {
			args := expand(cmp.Or(c.Args, "{}"), escapedForJSON(groups))
			reply.Args = json.RawMessage(args)
			return reply
		}
	}
	if len(s.Calls) > 0 {
		reply.Text = fmt.Sprintf("No tool like %s is on offer.", s.Calls[0].Tool)
	}
	return reply
}

// capture stores re's groups by number and by name.
func capture(groups map[string]string, re *regexp.Regexp, text string) {
	for i, group := range re.FindStringSubmatch(text) {
		groups[strconv.Itoa(i)] = group
		groups[re.SubexpNames()[i]] = group
	}
}

var placeholder = regexp.MustCompile(`\$\{\w+\}`)

// expand replaces each ${NAME} in text with that group. It leaves a placeholder as it is if there is no such group.
func expand(text string, groups map[string]string) string {
	return placeholder.ReplaceAllStringFunc(text, func(p string) string {
		name := p[len("${") : len(p)-len("}")]
		if value, ok := groups[name]; ok {
			return value
		}
		return p
	})
}

// escapedForJSON returns the groups with each value escaped for use inside a JSON string.
func escapedForJSON(groups map[string]string) map[string]string {
	escaped := map[string]string{}
	for name, value := range groups {
		quoted := toJSON(value)
		escaped[name] = string(quoted[1 : len(quoted)-1])
	}
	return escaped
}

// smallestValue builds a small value that satisfies a simple JSON schema.
func smallestValue(schema gjson.Result) any {
	if first := schema.Get("enum.0"); first.Exists() {
		return first.Value()
	}
	switch strings.ToLower(schema.Get("type").Str) {
	case "object":
		out := jsonObject{}
		for name, property := range schema.Get("properties").ForEach {
			out[name.Str] = smallestValue(property)
		}
		return out
	case "array":
		return jsonArray{}
	case "boolean":
		return false
	case "integer", "number":
		return 1
	}
	return "ok"
}

package scriptedmodel

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Request is a call to the model, whichever API carried it.
type Request struct {
	Model       string
	Temperature *float64
	Messages    []Message
	Tools       []Tool
	// Body is the request as it was sent.
	Body string

	stream       bool
	schema       gjson.Result // schema is the shape that a JSON answer must have.
	toolRequired bool         // The answer must call the only tool, with arguments that match schema.
}

// Message is a piece of user text or a tool's result.
type Message struct {
	Text   string
	Result bool // The text is a tool's result.
}

// Tool is a tool on offer. Only OpenAI's responses API has namespaces.
type Tool struct {
	Name      string
	Namespace string
	kind      string // kind is the tool's type in the responses API. It is empty for the other APIs.
}

// Tool returns the tool of that name. If there is none, it returns a tool whose full name, _NAMESPACE__NAME, ends with
// an underscore and that name. So "ping" finds "mcp__hub__ping", but "write" does not find "todowrite". It returns nil
// if there is neither.
func (r Request) Tool(name string) *Tool {
	i := slices.IndexFunc(r.Tools, func(t Tool) bool { return t.Name == name })
	if i < 0 {
		i = slices.IndexFunc(r.Tools, func(t Tool) bool {
			fullName := "_" + t.Namespace + "__" + t.Name
			return strings.HasSuffix(fullName, "_"+name)
		})
	}
	if i < 0 {
		return nil
	}
	return &r.Tools[i]
}

// newRequest reads the fields that the vendors' APIs have in common.
func newRequest(body gjson.Result) Request {
	r := Request{Model: body.Get("model").Str, stream: body.Get("stream").Bool()}
	if t := body.Get("temperature"); t.Type == gjson.Number {
		r.Temperature = &t.Num
	}
	return r
}

func (r *Request) addTools(names gjson.Result) {
	for _, name := range names.Array() {
		r.Tools = append(r.Tools, Tool{Name: name.Str})
	}
}

// addText records a message of the user. It ignores the messages of every other role.
func (r *Request) addText(role string, content gjson.Result) {
	if role == "user" {
		r.Messages = append(r.Messages, Message{Text: flattenText(content)})
	}
}

func (r *Request) addResult(content gjson.Result) {
	r.Messages = append(r.Messages, Message{Text: flattenText(content), Result: true})
}

// flattenText returns the text of a string, of a content block, or of a list of blocks.
func flattenText(v gjson.Result) string {
	if v.IsArray() {
		var parts []string
		for _, block := range v.Array() {
			parts = append(parts, flattenText(block))
		}
		return strings.Join(parts, "\n")
	}
	if v.IsObject() && v.Get("text").Exists() {
		return v.Get("text").Str
	}
	return v.String()
}

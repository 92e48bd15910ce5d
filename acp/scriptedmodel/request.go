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

	stream bool
	system string
	schema gjson.Result // schema is the shape that a JSON answer must have.
	forced bool         // The answer must call the only tool, with arguments that match schema.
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

// Tool returns the tool of that name or, failing that, one whose name ends with
// it after an underscore: "ping" finds "mcp__hub__ping", but "write" never
// "todowrite". It returns nil if there is neither.
func (r Request) Tool(name string) *Tool {
	i := slices.IndexFunc(r.Tools, func(t Tool) bool { return t.Name == name })
	if i < 0 {
		i = slices.IndexFunc(r.Tools, func(t Tool) bool { return strings.HasSuffix("_"+t.Namespace+"__"+t.Name, "_"+name) })
	}
	if i < 0 {
		return nil
	}
	return &r.Tools[i]
}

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

func (r *Request) addText(role string, content gjson.Result) {
	switch role {
	case "system", "developer":
		r.system += text(content) + "\n"
	case "user":
		r.Messages = append(r.Messages, Message{Text: text(content)})
	}
}

func (r *Request) addResult(content gjson.Result) {
	r.Messages = append(r.Messages, Message{Text: text(content), Result: true})
}

// text flattens a string, a content block or a list of blocks.
func text(v gjson.Result) string {
	if v.IsArray() {
		var parts []string
		for _, block := range v.Array() {
			parts = append(parts, text(block))
		}
		return strings.Join(parts, "\n")
	}
	if v.IsObject() && v.Get("text").Exists() {
		return v.Get("text").Str
	}
	return v.String()
}

package scriptedmodel

import (
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
)

// parseChat reads a request to OpenAI's chat completions API.
func parseChat(_ string, body gjson.Result) Request {
	r := newRequest(body)
	r.schema = body.Get("response_format.json_schema.schema")
	r.addTools(body.Get("tools.#.function.name"))
	if len(r.Tools) == 1 && body.Get("tool_choice").Str == "required" {
		r.forced, r.schema = true, body.Get("tools.0.function.parameters")
	}
	for _, m := range body.Get("messages").Array() {
		if role := m.Get("role").Str; role == "tool" {
			r.addResult(m.Get("content"))
		} else {
			r.addText(role, m.Get("content"))
		}
	}
	return r
}

func writeChat(w http.ResponseWriter, req Request, reply Reply) {
	message, finish := obj{"role": "assistant", "content": reply.Text}, "stop"
	if reply.Tool != nil {
		finish = "tool_calls"
		message["tool_calls"] = list{obj{"index": 0, "id": newID("call_"), "type": "function",
			"function": obj{"name": reply.Tool.Name, "arguments": string(reply.Args)}}}
	}
	usage := obj{
		"prompt_tokens":     InputTokens,
		"completion_tokens": OutputTokens,
		"total_tokens":      InputTokens + OutputTokens,
	}
	out := obj{"id": newID("chatcmpl-"), "object": "chat.completion", "created": 1, "model": req.Model}
	if !req.stream {
		out["choices"], out["usage"] = list{obj{"index": 0, "message": message, "finish_reason": finish}}, usage
		writeJSON(w, http.StatusOK, out)
		return
	}
	out["object"], out["choices"] = "chat.completion.chunk", list{obj{"index": 0, "delta": message}}
	event(w, "", out)
	out["choices"], out["usage"] = list{obj{"index": 0, "delta": obj{}, "finish_reason": finish}}, usage
	event(w, "", out)
	fmt.Fprint(w, "data: [DONE]\n\n")
}

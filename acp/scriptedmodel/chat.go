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
		r.toolRequired = true
		r.schema = body.Get("tools.0.function.parameters")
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
	message := jsonObject{"role": "assistant", "content": reply.Text}
	finish := "stop"
	if reply.Tool != nil {
		finish = "tool_calls"
		function := jsonObject{"name": reply.Tool.Name, "arguments": string(reply.Args)}
		call := jsonObject{"index": 0, "id": newID("call_"), "type": "function", "function": function}
		message["tool_calls"] = jsonArray{call}
	}
	usage := jsonObject{
		"prompt_tokens":     InputTokens,
		"completion_tokens": OutputTokens,
		"total_tokens":      InputTokens + OutputTokens,
	}
	response := jsonObject{"id": newID("chatcmpl-"), "object": "chat.completion", "created": 1, "model": req.Model}
	if !req.stream {
		response["choices"] = jsonArray{jsonObject{"index": 0, "message": message, "finish_reason": finish}}
		response["usage"] = usage
		writeJSON(w, http.StatusOK, response)
		return
	}
	response["object"] = "chat.completion.chunk"
	response["choices"] = jsonArray{jsonObject{"index": 0, "delta": message}}
	writeEvent(w, "", response)
	response["choices"] = jsonArray{jsonObject{"index": 0, "delta": jsonObject{}, "finish_reason": finish}}
	response["usage"] = usage
	writeEvent(w, "", response)
	fmt.Fprint(w, "data: [DONE]\n\n")
}

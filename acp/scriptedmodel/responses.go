package scriptedmodel

import (
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// parseResponses reads a request to OpenAI's responses API.
func parseResponses(_ string, body gjson.Result) Request {
	r := newRequest(body)
	r.system, r.schema = body.Get("instructions").Str, body.Get("text.format.schema")
	r.addResponsesTools("", body.Get("tools"))
	for _, item := range body.Get("input").Array() {
		r.addResponsesTools("", item.Get("tools")) // Tools can also be declared in the middle of a conversation.
		switch {
		case item.Type == gjson.String:
			r.addText("user", item)
		case strings.HasSuffix(item.Get("type").Str, "_output"):
			r.addResult(item.Get("output"))
		default:
			r.addText(item.Get("role").Str, item.Get("content"))
		}
	}
	return r
}

func (r *Request) addResponsesTools(namespace string, tools gjson.Result) {
	for _, t := range tools.Array() {
		switch kind, name := t.Get("type").Str, t.Get("name").Str; kind {
		case "namespace":
			r.addResponsesTools(name, t.Get("tools"))
		case "function", "custom":
			r.Tools = append(r.Tools, Tool{Name: name, Namespace: namespace, kind: kind})
		case "tool_search":
			r.Tools = append(r.Tools, Tool{Name: kind, kind: kind})
		}
	}
}

func writeResponses(w http.ResponseWriter, req Request, reply Reply) {
	var output []obj
	if reply.Text != "" {
		output = append(output, obj{"type": "message", "id": newID("msg_"), "role": "assistant", "status": "completed",
			"content": list{obj{"type": "output_text", "text": reply.Text, "annotations": list{}}}})
	}
	if t := reply.Tool; t != nil {
		call := obj{"id": newID("fc_"), "call_id": newID("call_"), "name": t.Name, "status": "completed"}
		if t.Namespace != "" {
			call["namespace"] = t.Namespace
		}
		switch t.kind {
		case "custom":
			call["type"], call["input"] = "custom_tool_call", gjson.ParseBytes(reply.Args).String()
		case "tool_search":
			call["type"], call["execution"], call["arguments"] = "tool_search_call", "client", reply.Args
		default:
			call["type"], call["arguments"] = "function_call", string(reply.Args)
		}
		output = append(output, call)
	}
	id := newID("resp_")
	done := obj{
		"id":         id,
		"object":     "response",
		"created_at": 1,
		"model":      req.Model,
		"status":     "completed",
		"output":     output,
		"usage": obj{
			"input_tokens":  InputTokens,
			"output_tokens": OutputTokens,
			"total_tokens":  InputTokens + OutputTokens,
		},
	}
	if !req.stream {
		writeJSON(w, http.StatusOK, done)
		return
	}
	event(w, "response.created", obj{"response": obj{"id": id, "created_at": 1, "model": req.Model}})
	for i, item := range output {
		if item["type"] == "message" {
			empty := obj{"type": "message", "id": item["id"], "role": "assistant", "content": list{}}
			event(w, "response.output_item.added", obj{"output_index": i, "item": empty})
			event(
				w,
				"response.output_text.delta",
				obj{"output_index": i, "content_index": 0, "item_id": item["id"], "delta": reply.Text},
			)
		} else {
			event(w, "response.output_item.added", obj{"output_index": i, "item": item})
		}
		event(w, "response.output_item.done", obj{"output_index": i, "item": item})
	}
	event(w, "response.completed", obj{"response": done})
}

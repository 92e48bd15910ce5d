package scriptedmodel

import (
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// parseResponses reads a request to OpenAI's responses API.
func parseResponses(_ string, body gjson.Result) Request {
	r := newRequest(body)
	r.schema = body.Get("text.format.schema")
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
		kind := t.Get("type").Str
		name := t.Get("name").Str
		switch kind {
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
	var output []jsonObject
	if reply.Text != "" {
		content := jsonObject{"type": "output_text", "text": reply.Text, "annotations": jsonArray{}}
		output = append(output, jsonObject{
			"type":    "message",
			"id":      newID("msg_"),
			"role":    "assistant",
			"status":  "completed",
			"content": jsonArray{content},
		})
	}
	if t := reply.Tool; t != nil {
		call := jsonObject{"id": newID("fc_"), "call_id": newID("call_"), "name": t.Name, "status": "completed"}
		if t.Namespace != "" {
			call["namespace"] = t.Namespace
		}
		switch t.kind {
		case "custom":
			call["type"] = "custom_tool_call"
			call["input"] = gjson.ParseBytes(reply.Args).String()
		case "tool_search":
			call["type"] = "tool_search_call"
			call["execution"] = "client"
			call["arguments"] = reply.Args
		default:
			call["type"] = "function_call"
			call["arguments"] = string(reply.Args)
		}
		output = append(output, call)
	}
	id := newID("resp_")
	response := jsonObject{
		"id":         id,
		"object":     "response",
		"created_at": 1,
		"model":      req.Model,
		"status":     "completed",
		"output":     output,
		"usage": jsonObject{
			"input_tokens":  InputTokens,
			"output_tokens": OutputTokens,
			"total_tokens":  InputTokens + OutputTokens,
		},
	}
	if !req.stream {
		writeJSON(w, http.StatusOK, response)
		return
	}
	writeEvent(w, "response.created", jsonObject{"response": jsonObject{"id": id, "created_at": 1, "model": req.Model}})
	for i, item := range output {
		if item["type"] == "message" {
			empty := jsonObject{"type": "message", "id": item["id"], "role": "assistant", "content": jsonArray{}}
			writeEvent(w, "response.output_item.added", jsonObject{"output_index": i, "item": empty})
			writeEvent(
				w,
				"response.output_text.delta",
				jsonObject{"output_index": i, "content_index": 0, "item_id": item["id"], "delta": reply.Text},
			)
		} else {
			writeEvent(w, "response.output_item.added", jsonObject{"output_index": i, "item": item})
		}
		writeEvent(w, "response.output_item.done", jsonObject{"output_index": i, "item": item})
	}
	writeEvent(w, "response.completed", jsonObject{"response": response})
}

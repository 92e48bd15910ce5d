package scriptedmodel

import (
	"net/http"

	"github.com/tidwall/gjson"
)

// parseAnthropic reads a request to Anthropic's messages API.
func parseAnthropic(_ string, body gjson.Result) Request {
	r := newRequest(body)
	r.system, r.schema = text(body.Get("system")), body.Get("output_config.format.schema")
	r.addTools(body.Get("tools.#.name"))
	for _, m := range body.Get("messages").Array() {
		for _, block := range m.Get("content").Array() {
			switch kind := block.Get("type").Str; {
			case kind == "tool_result":
				r.addResult(block.Get("content"))
			case kind == "text" || block.Type == gjson.String:
				r.addText(m.Get("role").Str, block)
			}
		}
	}
	return r
}

func writeAnthropic(w http.ResponseWriter, req Request, reply Reply) {
	var blocks []obj
	stop := "end_turn"
	if reply.Text != "" {
		blocks = append(blocks, obj{"type": "text", "text": reply.Text})
	}
	if reply.Tool != nil {
		stop = "tool_use"
		blocks = append(blocks, obj{"type": "tool_use", "id": newID("toolu_"), "name": reply.Tool.Name, "input": reply.Args})
	}
	usage := obj{"input_tokens": InputTokens, "output_tokens": OutputTokens}
	message := obj{
		"id":      newID("msg_"),
		"type":    "message",
		"role":    "assistant",
		"model":   req.Model,
		"content": list{},
		"usage":   usage,
	}
	if !req.stream {
		message["content"], message["stop_reason"] = blocks, stop
		writeJSON(w, http.StatusOK, message)
		return
	}
	event(w, "message_start", obj{"message": message})
	for i, block := range blocks {
		var delta obj
		if block["type"] == "text" {
			block["text"], delta = "", obj{"type": "text_delta", "text": reply.Text}
		} else {
			block["input"], delta = obj{}, obj{"type": "input_json_delta", "partial_json": string(reply.Args)}
		}
		event(w, "content_block_start", obj{"index": i, "content_block": block})
		event(w, "content_block_delta", obj{"index": i, "delta": delta})
		event(w, "content_block_stop", obj{"index": i})
	}
	event(w, "message_delta", obj{"delta": obj{"stop_reason": stop}, "usage": usage})
	event(w, "message_stop", obj{})
}

package scriptedmodel

import (
	"net/http"

	"github.com/tidwall/gjson"
)

// parseAnthropic reads a request to Anthropic's messages API.
func parseAnthropic(_ string, body gjson.Result) Request {
	r := newRequest(body)
	r.schema = body.Get("output_config.format.schema")
	r.addTools(body.Get("tools.#.name"))
	for _, m := range body.Get("messages").Array() {
		// The content is a list of blocks, or a string, which Array returns as a list of one.
		for _, block := range m.Get("content").Array() {
			kind := block.Get("type").Str
			switch {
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
	var blocks []jsonObject
	stopReason := "end_turn"
	if reply.Text != "" {
		blocks = append(blocks, jsonObject{"type": "text", "text": reply.Text})
	}
	if reply.Tool != nil {
		stopReason = "tool_use"
		call := jsonObject{"type": "tool_use", "id": newID("toolu_"), "name": reply.Tool.Name, "input": reply.Args}
		blocks = append(blocks, call)
	}
	usage := jsonObject{"input_tokens": InputTokens, "output_tokens": OutputTokens}
	message := jsonObject{
		"id":      newID("msg_"),
		"type":    "message",
		"role":    "assistant",
		"model":   req.Model,
		"content": jsonArray{},
		"usage":   usage,
	}
	if !req.stream {
		message["content"] = blocks
		message["stop_reason"] = stopReason
		writeJSON(w, http.StatusOK, message)
		return
	}
	writeEvent(w, "message_start", jsonObject{"message": message})
	for i, block := range blocks {
		// A streamed block starts empty, and its content follows in a delta.
		var delta jsonObject
		if block["type"] == "text" {
			block["text"] = ""
			delta = jsonObject{"type": "text_delta", "text": reply.Text}
		} else {
			block["input"] = jsonObject{}
			delta = jsonObject{"type": "input_json_delta", "partial_json": string(reply.Args)}
		}
		writeEvent(w, "content_block_start", jsonObject{"index": i, "content_block": block})
		writeEvent(w, "content_block_delta", jsonObject{"index": i, "delta": delta})
		writeEvent(w, "content_block_stop", jsonObject{"index": i})
	}
	writeEvent(w, "message_delta", jsonObject{"delta": jsonObject{"stop_reason": stopReason}, "usage": usage})
	writeEvent(w, "message_stop", jsonObject{})
}

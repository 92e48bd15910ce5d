package scriptedmodel

import (
	"net/http"
	"path"
	"strings"

	"github.com/tidwall/gjson"
)

// parseGemini reads a request to Google's generateContent API.
func parseGemini(urlPath string, body gjson.Result) Request {
	config := body.Get("generationConfig")
	r := newRequest(config)
	// The URL's path ends with MODEL:METHOD.
	model, method, _ := strings.Cut(path.Base(urlPath), ":")
	r.Model = model
	r.stream = method == "streamGenerateContent"
	r.schema = config.Get("[responseJsonSchema,responseSchema].0") // In gjson, [a,b].0 is a if that exists, or else b.
	r.addTools(body.Get("tools.#.functionDeclarations.#.name|@flatten"))
	for _, c := range body.Get("contents").Array() {
		for _, part := range c.Get("parts").Array() {
			if response := part.Get("functionResponse.response"); response.Exists() {
				r.addResult(response.Get("[output,@this].0")) // This is the field output, or else the whole response.
			} else {
				r.addText(c.Get("role").Str, part.Get("text"))
			}
		}
	}
	return r
}

func writeGemini(w http.ResponseWriter, req Request, reply Reply) {
	parts := jsonArray{}
	if reply.Text != "" {
		parts = append(parts, jsonObject{"text": reply.Text})
	}
	if reply.Tool != nil {
		parts = append(parts, jsonObject{"functionCall": jsonObject{"name": reply.Tool.Name, "args": reply.Args}})
	}
	out := jsonObject{
		"responseId":   newID(""),
		"modelVersion": req.Model,
		"candidates": jsonArray{
			jsonObject{"index": 0, "finishReason": "STOP", "content": jsonObject{"role": "model", "parts": parts}},
		},
		"usageMetadata": jsonObject{
			"promptTokenCount":     InputTokens,
			"candidatesTokenCount": OutputTokens,
			"totalTokenCount":      InputTokens + OutputTokens,
		},
	}
	if req.stream {
		writeEvent(w, "", out)
	} else {
		writeJSON(w, http.StatusOK, out)
	}
}

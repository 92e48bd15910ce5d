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
	model, method, _ := strings.Cut(path.Base(urlPath), ":")
	r.Model, r.stream, r.system = model, method == "streamGenerateContent", text(body.Get("systemInstruction.parts"))
	r.schema = config.Get("[responseJsonSchema,responseSchema].0") // In gjson, [a,b].0 is a if that exists, or else b.
	r.addTools(body.Get("tools.#.functionDeclarations.#.name|@flatten"))
	for _, c := range body.Get("contents").Array() {
		for _, part := range c.Get("parts").Array() {
			if response := part.Get("functionResponse.response"); response.Exists() {
				r.addResult(response.Get("[output,@this].0"))
			} else {
				r.addText(c.Get("role").Str, part.Get("text"))
			}
		}
	}
	return r
}

func writeGemini(w http.ResponseWriter, req Request, reply Reply) {
	parts := list{}
	if reply.Text != "" {
		parts = append(parts, obj{"text": reply.Text})
	}
	if reply.Tool != nil {
		parts = append(parts, obj{"functionCall": obj{"name": reply.Tool.Name, "args": reply.Args}})
	}
	out := obj{
		"responseId":   newID(""),
		"modelVersion": req.Model,
		"candidates":   list{obj{"index": 0, "finishReason": "STOP", "content": obj{"role": "model", "parts": parts}}},
		"usageMetadata": obj{
			"promptTokenCount":     InputTokens,
			"candidatesTokenCount": OutputTokens,
			"totalTokenCount":      InputTokens + OutputTokens,
		},
	}
	if req.stream {
		event(w, "", out)
	} else {
		writeJSON(w, http.StatusOK, out)
	}
}

// Package scriptedmodel is a stand-in language model, so that tests can run real
// coding agents with no account and no network.
//
// It serves OpenAI's chat completions and responses, Anthropic's messages and
// Google's generateContent on one address. Unless a [Fault] is set, every answer
// is a function of the request alone, so agents can share a model and retries are harmless.
package scriptedmodel

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// Every answer reports this usage, so that tests can check the totals that an agent reports.
const (
	InputTokens  = 1000
	OutputTokens = 50
)

// Model is an [http.Handler] that answers by its rules.
type Model struct {
	Rules []Rule

	mu        sync.Mutex
	exchanges []Exchange
	fault     Fault
}

// Exchange is a request and its answer. It holds no HTTP header, and therefore no API key.
type Exchange struct {
	Request Request
	Reply   Reply
}

// Exchanges returns all that the model has been asked, in order.
func (m *Model) Exchanges() []Exchange {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.exchanges)
}

// vendorAPI reads the requests and writes the replies of one vendor's API.
type vendorAPI struct {
	suffix string // suffix is how the paths of the API's requests end.
	parse  func(path string, body gjson.Result) Request
	write  func(http.ResponseWriter, Request, Reply)

	// writeUsageLimit sends the vendor's form of the fault [UsedUpPlan].
	writeUsageLimit func(w http.ResponseWriter, reset time.Time)
}

var vendorAPIs = []vendorAPI{
	{suffix: "/chat/completions", parse: parseChat, write: writeChat, writeUsageLimit: writeChatUsageLimit},
	{suffix: "/responses", parse: parseResponses, write: writeResponses, writeUsageLimit: writeResponsesUsageLimit},
	{suffix: "/messages", parse: parseAnthropic, write: writeAnthropic, writeUsageLimit: writeAnthropicUsageLimit},
	{suffix: ":generateContent", parse: parseGemini, write: writeGemini, writeUsageLimit: writeGeminiUsageLimit},
	{suffix: ":streamGenerateContent", parse: parseGemini, write: writeGemini, writeUsageLimit: writeGeminiUsageLimit},
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := r.URL.Path
	i := slices.IndexFunc(vendorAPIs, func(api vendorAPI) bool { return strings.HasSuffix(path, api.suffix) })
	switch {
	case i >= 0:
		m.answer(w, r, vendorAPIs[i])
	case strings.HasSuffix(path, "/count_tokens"), strings.HasSuffix(path, ":countTokens"):
		writeJSON(w, http.StatusOK, jsonObject{"input_tokens": InputTokens, "totalTokens": InputTokens})
	case strings.HasSuffix(path, "/models"):
		writeJSON(w, http.StatusOK, jsonObject{"object": "list", "data": jsonArray{}, "models": jsonArray{}})
	default:
		writeError(w, http.StatusNotFound, "no such endpoint")
	}
}

func (m *Model) answer(w http.ResponseWriter, r *http.Request, api vendorAPI) {
	body, err := io.ReadAll(r.Body)
	if err != nil || !gjson.ValidBytes(body) {
		writeError(w, http.StatusBadRequest, "the request's body is not JSON")
		return
	}
	req := api.parse(r.URL.Path, gjson.ParseBytes(body))
	req.Body = string(body)
	reply := chooseReply(m.Rules, req)
	m.mu.Lock()
	m.exchanges = append(m.exchanges, Exchange{Request: req, Reply: reply})
	fault := m.fault
	m.mu.Unlock()
	switch {
	case fault != "":
		writeFault(w, api, fault)
	case reply.hang:
		<-r.Context().Done()
	case reply.status != 0:
		writeError(w, reply.status, reply.Text)
	default:
		api.write(w, req, reply)
	}
}

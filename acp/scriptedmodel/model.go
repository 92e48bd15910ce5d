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

// Exchange is a request and its answer. It holds no header, and so no key.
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

// dialect translates one vendor's API.
type dialect struct {
	suffix string // suffix is how the paths of the API's requests end.
	parse  func(path string, body gjson.Result) Request
	write  func(http.ResponseWriter, Request, Reply)

	// writeUsedUp sends the vendor's form of the fault [UsedUpPlan].
	writeUsedUp func(w http.ResponseWriter, reset time.Time)
}

var dialects = []dialect{
	{"/chat/completions", parseChat, writeChat, writeChatUsedUp},
	{"/responses", parseResponses, writeResponses, writeResponsesUsedUp},
	{"/messages", parseAnthropic, writeAnthropic, writeAnthropicUsedUp},
	{":generateContent", parseGemini, writeGemini, writeGeminiUsedUp},
	{":streamGenerateContent", parseGemini, writeGemini, writeGeminiUsedUp},
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := r.URL.Path
	switch i := slices.IndexFunc(dialects, func(d dialect) bool { return strings.HasSuffix(path, d.suffix) }); {
	case i >= 0:
		m.answer(w, r, dialects[i])
	case strings.HasSuffix(path, "/count_tokens"), strings.HasSuffix(path, ":countTokens"):
		writeJSON(w, http.StatusOK, obj{"input_tokens": InputTokens, "totalTokens": InputTokens})
	case strings.HasSuffix(path, "/models"):
		writeJSON(w, http.StatusOK, obj{"object": "list", "data": list{}, "models": list{}})
	default:
		writeError(w, http.StatusNotFound, "no such endpoint")
	}
}

func (m *Model) answer(w http.ResponseWriter, r *http.Request, api dialect) {
	body, err := io.ReadAll(r.Body)
	if err != nil || !gjson.ValidBytes(body) {
		writeError(w, http.StatusBadRequest, "the request's body is not JSON")
		return
	}
	req := api.parse(r.URL.Path, gjson.ParseBytes(body))
	req.Body = string(body)
	reply := answer(m.Rules, req)
	m.mu.Lock()
	m.exchanges = append(m.exchanges, Exchange{req, reply})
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

package bridge

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	acp "github.com/coder/acp-go-sdk"
)

// askingAgent starts a remote agent whose only task asks "First?". Every call that answers it fails, but the poll after
// such a call finds the task asking nextQuestion. A client that sends no version gets a card with no interface.
func askingAgent(t *testing.T, nextQuestion string) string {
	mux, question := http.NewServeMux(), make(chan string, 1)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	mux.HandleFunc(cardPath, func(w http.ResponseWriter, r *http.Request) {
		card := a2a.AgentCard{}
		if r.Header.Get("A2A-Version") == "1.0" {
			card.SupportedInterfaces = []*a2a.AgentInterface{a2a.NewAgentInterface(server.URL, a2a.TransportProtocolHTTPJSON)}
		}
		_ = json.NewEncoder(w).Encode(card)
	})
	mux.HandleFunc("/message:send", func(w http.ResponseWriter, _ *http.Request) {
		question <- nextQuestion
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	mux.HandleFunc("/tasks/1", func(w http.ResponseWriter, _ *http.Request) {
		asked := "First?"
		if len(question) > 0 {
			asked = <-question
		}
		fmt.Fprintf(w, `{"id":"1","status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"parts":[{"text":%q}]}}}`, asked)
	})
	return server.URL
}

func TestTheCardIsAskedForByVersion(t *testing.T) {
	const noQuestion, noToken = "", ""
	if _, err := dial(t.Context(), askingAgent(t, noQuestion), noToken); err != nil {
		t.Error(err)
	}
}

func TestAnAnswerThatMovedTheTaskOnWasTaken(t *testing.T) {
	for nextQuestion, taken := range map[string]bool{"First?": false, "Second?": true} {
		turn := &turn{
			session:    &session{},
			agent:      muteAgent(t, askingAgent(t, nextQuestion)),
			savedState: savedState{Task: "1", Open: true},
		}
		if err := turn.delegate(t.Context()); err != nil {
			t.Fatal(err)
		}
		turn.brief = answered(turn.questionTag(), "yes")
		if err := turn.delegate(t.Context()); err != nil {
			t.Fatal(err)
		}
		if q := turn.question().Question; !strings.HasPrefix(q, nextQuestion) || strings.Contains(q, "not taken") == taken {
			t.Errorf("the person is asked %q, want %q with the answer taken: %t", q, nextQuestion, taken)
		}
	}
}

// muteAgent returns a bridge to the remote agent at url, whose updates for muster are discarded.
func muteAgent(t *testing.T, url string) *agent {
	in, end := io.Pipe()
	t.Cleanup(func() { end.Close() })
	rpc := acp.NewConnection(nil, io.Discard, in)
	rpc.SetLogger(slog.New(slog.DiscardHandler))
	return &agent{url: url, rpc: rpc}
}

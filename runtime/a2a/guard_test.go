package a2a

import (
	"context"
	"errors"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

const secret = "a token for a test"

// bareServer is a server with no daemon behind it, for requests that need none.
type bareServer struct{ http.Handler }

func newBareServer() bareServer { return bareServer{Server{TokenHash: hashOf(secret)}.routes()} }

// request sends a POST with the body, or a GET if the body is empty. headers are pairs of a name and a value, which
// override those of a valid request.
func (s bareServer) request(url, body string, headers ...string) *httptest.ResponseRecorder {
	req := httptest.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if body == "" {
		req.Method = http.MethodGet
	}
	validHeaders := []string{"Authorization", "Bearer " + secret, "A2A-Version", "1.0", "Content-Type", "application/json"}
	headers = append(validHeaders, headers...)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	reply := httptest.NewRecorder()
	s.ServeHTTP(reply, req)
	return reply
}

func captureLog(t *testing.T) *strings.Builder {
	var lines strings.Builder
	before := log.Writer()
	log.SetOutput(&lines)
	t.Cleanup(func() { log.SetOutput(before) })
	return &lines
}

func TestRefusalsNameTheirReason(t *testing.T) {
	s := newBareServer()
	for _, c := range []struct {
		url, body string
		headers   []string
		reason    string
	}{
		{"/tasks/1", "", []string{"A2A-Version", "1.0.2"}, "TASK_NOT_FOUND"}, // The patch number is ignored.
		{"/tasks/1", "", []string{"A2A-Version", "1.1"}, "VERSION_NOT_SUPPORTED"},
		{"/tasks/1", "", []string{"A2A-Version", ""}, "VERSION_NOT_SUPPORTED"},
		{"/tasks?status=working", "", nil, "is not a task's state"},
		{"/", `{"jsonrpc":"2.0","id":1,"method":"ListTasks","params":{"status":"working"}}`, nil, "is not a task's state"},
		{"/tasks?status=TASK_STATE_UNSPECIFIED&pageSize=101", "", nil, "pageSize"}, // 101 is over maxPageSize.
		{"/message:send", "{}", []string{"Content-Type", "text/plain"}, `ErrorInfo","reason":"CONTENT_TYPE_NOT_SUPPORTED"`},
	} {
		if got := s.request(c.url, c.body, c.headers...).Body.String(); !strings.Contains(got, c.reason) {
			t.Errorf("%s %s %q gave %s, want %s in it", c.url, c.body, c.headers, got, c.reason)
		}
	}
}

func TestOnlyCallersUseUpTheRate(t *testing.T) {
	lines := captureLog(t)
	synctest.Test(t, func(t *testing.T) {
		s := newBareServer()
		// The task does not exist, so a request that passes the guard gets the status 404.
		for range requestBurst {
			stranger, caller := s.request("/tasks/1", "", "Authorization", "Bearer guess"), s.request("/tasks/1", "")
			if stranger.Code != http.StatusUnauthorized || caller.Code != http.StatusNotFound {
				t.Fatalf("a stranger got %d, and a caller %d, want 401 and 404", stranger.Code, caller.Code)
			}
		}
		if got := s.request("/", "{}"); got.Code != http.StatusTooManyRequests || got.Header().Get("Retry-After") != "1" {
			t.Errorf("past the limit, got %d and %v, want 429 and Retry-After: 1", got.Code, got.Header())
		}
		<-time.After(time.Second)
		if got := s.request("/tasks/1", ""); got.Code != http.StatusNotFound {
			t.Errorf("a second later, got %d, want 404", got.Code)
		}
	})
	const firstWarnings = 10 // The guard logs this many refusals, and then at most one a minute.
	if got := lines.String(); strings.Count(got, "lacks the token") != firstWarnings || strings.Contains(got, "guess") {
		t.Errorf("want only the first %d refusals, without the wrong token, but the log has:\n%s", firstWarnings, got)
	}
}

func TestOnlyTheServersOwnFaultsAreLogged(t *testing.T) {
	lines := captureLog(t)
	ctx, call := a2asrv.NewCallContext(context.Background(), nil)
	for _, err := range []error{nil, sdk.ErrTaskNotFound, errors.New("the disk is full")} {
		if err := (errorLogger{}).After(ctx, call, &a2asrv.Response{Err: err}); err != nil {
			t.Fatal(err)
		}
	}
	if got := lines.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "the disk is full") {
		t.Errorf("want only the line about the disk, but the log has:\n%s", got)
	}
}

func TestHSTSIsSentOverTLSExceptOnLoopback(t *testing.T) {
	for url, want := range map[string]bool{
		"https://agent.invalid": true, "https://localhost": false, "http://localhost": false,
	} {
		got := newBareServer().request(url+a2asrv.WellKnownAgentCardPath, "").Header()
		if hasHSTS := got.Get("Strict-Transport-Security") != ""; hasHSTS != want {
			t.Errorf("%s gave %v, want Strict-Transport-Security: %t", url, got, want)
		}
	}
}

package tools

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/runtime/core"
)

// RoundTrip serves a request without a socket. The test's fake clock would never advance while it waited on a real one.
func (h *harness) RoundTrip(req *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	h.server.ServeHTTP(reply, req)
	return reply.Result(), nil
}

func TestCallsOverTheRateLimitWaitAndDelayNoOtherWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newInProcessHarness(t, planningWorkflow, task("a"), task("b"))
		limited, other := h.register("executor-1", core.Executor), h.register("executor-2", core.Executor)
		began := time.Now()
		for range callBurst {
			limited.callOK("list_notes", "{}")
		}
		if waited := time.Since(began); waited != 0 {
			t.Errorf("a burst waited %s", waited)
		}

		// queue is how many calls can be served within longestWait. Any more are refused.
		const queue = callsPerSecond * int64(longestWait/time.Second)
		const excess = 50
		var calls sync.WaitGroup
		var refused atomic.Int64
		for range queue + excess {
			calls.Go(func() {
				_, result := limited.post("tools/call", `{"name":"list_notes"}`)
				if strings.Contains(string(result), errTooFast.Error()) {
					refused.Add(1)
				}
			})
		}
		synctest.Wait()
		if n := refused.Load(); n != excess {
			t.Errorf("%d calls were refused at once, not %d", n, excess)
		}
		other.callOK("list_notes", "{}")
		limited.callOK("report_to_parent", `{"summary":"Done.","success":true}`)
		if waited := time.Since(began); waited != 0 {
			t.Errorf("the closing call and another agent's waited %s", waited)
		}
		calls.Wait()
		if time.Since(began) != longestWait {
			t.Errorf("the queue took %s, want %s", time.Since(began), longestWait)
		}
	})
}

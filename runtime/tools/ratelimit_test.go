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

func TestAFloodWaitsAndHoldsUpNoOtherWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newRun(t, false, task("a"), task("b"))
		flooder, other := h.admit("executor-1", core.Executor), h.admit("executor-2", core.Executor)
		began := time.Now()
		for range callBurst {
			flooder.ok("list_notes", "{}")
		}
		if waited := time.Since(began); waited != 0 {
			t.Errorf("a burst waited %s", waited)
		}

		const queue, excess = callsPerSecond * int64(longestWait/time.Second), 50
		var calls sync.WaitGroup
		var refused atomic.Int64
		for range queue + excess {
			calls.Go(func() {
				if _, result := flooder.post(
					"tools/call",
					`{"name":"list_notes"}`,
				); strings.Contains(
					string(result),
					errTooFast.Error(),
				) {
					refused.Add(1)
				}
			})
		}
		synctest.Wait()
		if n := refused.Load(); n != excess {
			t.Errorf("%d calls were refused at once, not %d", n, excess)
		}
		other.ok("list_notes", "{}")
		flooder.ok("report_to_parent", `{"summary":"Done.","success":true}`)
		if waited := time.Since(began); waited != 0 {
			t.Errorf("the closing call and another agent's waited %s", waited)
		}
		calls.Wait()
		if time.Since(began) != longestWait {
			t.Errorf("the queue took %s", time.Since(began))
		}
	})
}

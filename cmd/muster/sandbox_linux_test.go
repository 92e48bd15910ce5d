package main

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/muster/muster/runtime/sandbox"
)

func TestTwoAgentsAskOnceAboutAHost(t *testing.T) {
	t.Parallel()
	const sandboxOff = false
	if support, _ := sandbox.Probe(sandboxOff); !support.Full() {
		t.Skip("user namespaces do not work here")
	}
	// The user's own proxy stands in for the internet.
	var requests atomic.Int32
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Host == "docs.test" {
			requests.Add(1)
		}
		w.WriteHeader(http.StatusNotFound)
	}))
	defer upstream.Close()
	h := newHarness(t, "proof: off", planning(task("a"), task("b"))+`
- role: executor
  steps:
    - run: {command: "git ls-remote http://docs.test/manual; true"}
    - write: {path: "${task}.txt", text: read}
      call: {tool: report_to_parent, args: {success: true, summary: Read it.}}
`)
	h.must(h.write("env", "http_proxy="+upstream.URL))

	_, err := h.try("muster", "run", "--yes", "Read the manual.")
	items := h.inbox()
	if err == nil || len(items) != 1 || items[0].Title != "connect to docs.test" || requests.Load() != 0 {
		t.Fatalf("want a blocked run, no request and one item, got %v, %d and %+v", err, requests.Load(), items)
	}
	h.run("muster", "answer", string(items[0].ID), "allow")
	h.run("muster", "wait")
	if requests.Load() != 2 {
		t.Errorf("the host got %d requests, want one from each of the 2 executors", requests.Load())
	}
}

package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
)

func TestTwoAgentsAskOnceAboutAHost(t *testing.T) {
	t.Parallel()
	if support, _ := sandbox.Probe(false); !support.Full() {
		t.Skip("user namespaces do not work here")
	}
	// The user's own proxy stands in for the internet.
	var requests atomic.Int32
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host == "docs.test" {
			requests.Add(1)
		}
		w.WriteHeader(http.StatusNotFound)
	}))
	defer upstream.Close()
	r := newHarness(t, "proof: off", planning(task("a"), task("b"))+`
- role: executor
  steps:
    - run: {command: "git ls-remote http://docs.test/manual; true"}
    - write: {path: "${task}.txt", text: read}
      call: {tool: report_to_parent, args: {success: true, summary: Read it.}}
`)
	r.must(r.write("env", "http_proxy="+upstream.URL))

	_, err := r.try("muster", "run", "--yes", "Read the manual.")
	var items []core.InboxEntry
	r.must(json.Unmarshal([]byte(r.run("muster", "inbox", "--json")), &items))
	if err == nil || len(items) != 1 || items[0].Title != "connect to docs.test" || requests.Load() != 0 {
		t.Fatalf("after %v and %d requests, the inbox holds %+v", err, requests.Load(), items)
	}
	r.run("muster", "answer", string(items[0].ID), "allow")
	r.run("muster", "wait")
	if requests.Load() != 2 {
		t.Errorf("the host got %d requests", requests.Load())
	}
}

package daemon

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// An executor waits for its reviewer, who rejects the first attempt. So the executor's process must end to make room
// for the reviewer's, and must then start again.
func TestOneAgentSlotServesAWholeTeam(t *testing.T) {
	// This step creates $OUT/overlap if the process of an earlier agent is still alive. $PPID is the agent's own.
	const detectOverlap = `{run: {command: 'for pid in $(cat $OUT/pids); do test $pid = $PPID || ! kill -0 $pid || ` +
		`touch $OUT/overlap; done; echo $PPID >> $OUT/pids'}}`
	h := newHarness(t, "machine: {agents: 1, checks: 1}\nchecks: ['true']", `
- role: executor
  steps: [`+detectOverlap+`, {write: {path: "${task}", text: "${attempt}"}}, `+reportStep+`]
- role: reviewer
  attempt: 1
  steps: [{call: {tool: submit_review, args: {verdict: reject, summary: No., findings: [{problem: Again.}]}}}]
- steps: [`+detectOverlap+`, {call: {tool: submit_review, args: {verdict: approve, summary: Yes.}}}]`)
	h.out.Sh("touch pids; ln -s $(command -v cat) bin") // The folder bin is the agents' whole PATH.
	plan := &api.File{Name: "plan.yaml", Data: []byte("[{id: a, title: A}, {id: b, title: B}]")}
	request := api.StartRequest{Goal: "Write files", Plan: plan, Options: core.Options{Workflow: "team", Yes: true}}
	_, err := api.Start.Do(t.Context(), h.client, request)
	h.must(err)
	for _, task := range h.awaitDone().Tasks {
		if task.Attempts != 2 {
			t.Errorf("task %s took %d attempts, want 2", task.ID, task.Attempts)
		}
	}
	if h.hasOutFile("overlap") {
		t.Error("two agents' processes were alive at once")
	}
}

func TestTheManualsNtfyCommandNamesTheRepository(t *testing.T) {
	type message struct{ Topic, Title, Message string }
	received := make(chan message, 1)
	ntfy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var m message
		if json.NewDecoder(r.Body).Decode(&m) != nil || r.Method != http.MethodPost || r.URL.Path != "/" {
			t.Errorf("got %s %s, want a POST of JSON to /", r.Method, r.URL)
		}
		received <- m
	}))
	defer ntfy.Close()
	page, err := os.ReadFile("../../docs/home.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)\n(notify:.*?)```").FindSubmatch(page)[1]
	local := strings.Replace(string(example), "https://ntfy.sh", ntfy.URL, 1)
	if strings.Contains(local, "https://") {
		t.Fatal("the example names a server that this test does not replace")
	}
	h := newHarness(t, local, writeAndReport)
	for _, program := range []string{"jq", "curl"} {
		path, err := exec.LookPath(program)
		if err != nil {
			t.Skip(err)
		}
		h.must(os.Symlink(path, filepath.Join(h.out.Path, "bin", program)))
	}
	h.finishRun()
	h.stop()
	want := message{Topic: "YOUR-SECRET-TOPIC", Title: filepath.Base(h.repo.Path), Message: "The run is done."}
	if len(received) == 0 {
		t.Fatal("nothing was sent")
	}
	if got := <-received; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

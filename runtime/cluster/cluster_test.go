package cluster_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/cluster"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
)

// The pool has only one slot. An executor must give it up while it waits for its check, its reviewer or a person.
//
// The file big.bin and the check's log are each larger than a NATS message. The first attempt at the task "big" fails
// its check, because only the second writes fixed.txt.
func TestOneSlotServesAWholeTeam(t *testing.T) {
	t.Parallel()
	h := newHarness(t, longLease, `
- role: executor
  task: asks
  steps: [{run: {command: "touch asked.txt && echo yes > asked.txt", ask: true}}, `+reportStep+`]
- role: executor
  attempt: 1
  steps:
  - run: {command: "head -c 1500000 /dev/urandom > big.bin; echo $PPID $(readlink /proc/self/ns/pid) > @/first"}
  - call: {tool: put_artifact, args: {name: big, path: big.bin}}
  - call: {tool: put_artifact, args: {name: outside, path: ../../../lock}, refused: true}
  - call: {tool: submit_review, args: {verdict: approve, summary: Mine., criteria: []}, refused: true}
  - call: {tool: get_workspace}
  - say: "My workspace: ${result}"
  - flood: 20000
  - `+reportStep+`
- role: executor
  steps: [{run: {command: "echo $MACHINE > fixed.txt; echo $PPID $(readlink /proc/self/ns/pid) > @/second"}}, `+reportStep+`]`)
	h.addWorker("only", 1)
	h.start("permissions: {default: ask}", `[{id: asks, title: Asks}, {id: big, title: Big,
		verification_commands: ['seq 300000; echo "checked on $MACHINE"; test -e fixed.txt']}]`)

	item := h.awaitItem()
	h.waitUntil("the other task is merged", func() bool { return h.run().Task("big").Merged != nil })
	h.command(core.Answer{Item: item.ID, Option: core.Allow})
	run := h.finish(1)

	equal(t, "files", h.files(run), "asked.txt:yes\nfixed.txt:only")
	equal(t, "the process of the second attempt", h.Read("second"), h.Read("first"))
	for _, a := range run.Agents {
		equal(t, "the host of "+string(a.ID), a.Host, "only")
	}
	for _, attempt := range run.Task("big").Attempts {
		contains(t, h.git("for-each-ref refs/muster"), string(attempt.Work.Commit))
	}
	var flood strings.Builder
	for n := range 20000 {
		fmt.Fprintf(&flood, "chunk %d\n", n)
	}
	transcript := h.transcript()
	contains(t, transcript, "checked on only")
	contains(t, regexp.MustCompile(`(?s)My workspace.{0,900}`).FindString(transcript), "big.bin")
	if got := strings.Join(regexp.MustCompile(`chunk \d+\n`).FindAllString(transcript, -1), ""); got != flood.String() {
		t.Errorf("the flood came as %d bytes, not %d", len(got), flood.Len())
	}
	contains(t, h.artifact(run.Task("big").Attempts[0].Checks[0].Log.ID), "299999\n300000\nchecked on only")
	file := h.git("show " + run.Branch + ":big.bin")
	isFile := func(id core.ArtifactID) bool { return strings.TrimRight(h.artifact(id), "\n") == file }
	equal(t, "the big file is an artifact", slices.ContainsFunc(slices.Collect(maps.Keys(run.Artifacts)), isFile), true)

	members, err := cluster.Members(t.Context(), h.cluster)
	must(t, err)
	if len(members) != 1 || members[0].LastSeen.IsZero() {
		t.Fatalf("the pool is %+v, want one worker with LastSeen set", members)
	}
	equal(t, "the pool", fmt.Sprint(members[0].Name, members[0].Providers, members[0].Slots), "only[scripted] 1")
}

func (h *harness) artifact(id core.ArtifactID) string {
	var content strings.Builder
	must(h.t, api.Artifact.Copy(h.t.Context(), h.client, id, &content))
	return content.String()
}

func TestSteerAndCancel(t *testing.T) {
	t.Parallel()
	h := newHarness(t, longLease, `
- {role: executor, contains: Say so, steps: [{run: {command: "echo steered > a.txt; echo > @/steered"}}, {await: "@/never"}]}
- {role: executor, steps: [{run: {command: "echo $PPID > @/pid"}}, {await: "@/never"}]}`)
	h.addWorker("one", 1)
	h.start(sharedPIDs, "[{id: a, title: A}]")
	h.awaitFile("pid")
	h.command(core.Steer{To: "a", Text: "Say so", Now: true})
	h.awaitFile("steered")
	h.command(core.Cancel{})
	h.awaitAgentGone()
	equal(t, "the cancelled turn's work", h.git("show "+string(h.run().Task("a").Workspace().Files)+":a.txt"), "steered")
}

func TestChecksThatNeedSubmodulesStayOnTheCoordinator(t *testing.T) {
	t.Parallel()
	h := newHarness(t, longLease, `
- {role: executor, steps: [{run: {command: "echo $MACHINE > a.txt"}}, `+reportStep+`]}`)
	commit := " && git add . && git -c user.name=A -c user.email=a@b commit -qm More"
	h.git("init -q lib && cd lib && echo inner > file" + commit + " && cd .. && git submodule -q add ./lib lib" + commit)
	h.addWorker("one", 1)
	h.start("", "[{id: a, title: A, verification_commands: [test -f lib/file]}]")
	equal(t, "the work", h.git("show "+h.finish(0).Branch+":a.txt"), "one")
}

// The worker defines the executor's provider itself, and runs the coordinator's command for the reviewer. Every secret
// in this test starts with "hush-".
func TestSecretsStayOnTheCoordinator(t *testing.T) {
	t.Parallel()
	h := newHarness(t, longLease, `
- {role: executor, steps: [{run: {command: "env | tee a.txt; cat .env"}}, {say: Said aloud.}, `+reportStep+`]}`)
	h.repo.Write(".env", "hush-copied\n")
	h.client.Caller.Env = append(h.client.Caller.Env, "API_KEY=hush-environment")
	h.addWorker("one", 1)
	h.start(fmt.Sprintf(`
workspace: {copy: [.env]}
checks: [test -e .env]
providers:
  scripted: {command: [not-installed-here, --key, hush-argument], env: {KEY: hush-provider}}
  spare: {command: [%q, agent, %q], env: {KEY: hush-spare, OTHER: "${API_KEY}"}}
agents:
  reviewer: {provider: spare}
  exec_code:
    mcp_servers:
      tool: {command: [true], env: {KEY: hush-env, OWN: "${MACHINE}"}}
      web: {url: "http://127.0.0.1:1/", headers: {Key: "hush-header${API_KEY}", Authorization: "Bearer ${WEB_KEY}"}}`,
		testBinary(t), h.Path+"/script.yaml"), "[{id: a, title: A}]")
	run := h.finish(0)
	equal(t, "the reviewer's host", run.Agent("reviewer-1").Host, "one")
	contains(t, h.transcript(), "KEY of tool, Key of web") // These name the MCP servers' values that were withheld.

	traffic := h.broker.allTraffic()
	for _, field := range regexp.MustCompile(`"([A-Za-z0-9+/]+=*)"`).FindAllSubmatch(bytes.Clone(traffic), -1) {
		decoded, _ := base64.StdEncoding.DecodeString(string(field[1])) // A field that is not base64 is searched as it is.
		traffic = append(traffic, decoded...)
	}
	contains(t, string(traffic), "Said aloud.", "MACHINE=one", "Bearer ${WEB_KEY}", "report_to_parent")
	secret := regexp.MustCompile(`hush-\w+|home-coordinator`)
	if found := secret.FindAll(append(traffic, h.files(run)...), -1); found != nil {
		t.Errorf("these must stay on the coordinator, but were sent or committed: %s", found)
	}
}

// The first executor reports that its context is 90% full, so a summarizer shortens its history.
func TestSummarizerGetsTheConversation(t *testing.T) {
	t.Parallel()
	h := newHarness(t, longLease, `
- {role: summarizer, contains: Worth keeping., steps: [{call: {tool: report_to_parent, args: {summary: Condensed., success: true}}}]}
- {role: executor, contains: Condensed., steps: [{write: {path: a.txt, text: a}}, `+reportStep+`]}
- {role: executor, reason: assignment, steps: [{say: Worth keeping.}, {usage: {used: 90, size: 100}}]}`)
	h.addWorker("one", 1)
	h.start("", "[{id: a, title: A}]")
	equal(t, "files", h.files(h.finish(0)), "a.txt:a")
}

func TestAWorkerFollowsPrivateIgnoreRules(t *testing.T) {
	t.Parallel()
	h := newHarness(t, longLease, `
- {role: executor, steps: [{run: {command: "echo $MACHINE | tee a.txt a.local a.global"}}, `+reportStep+`]}`)
	h.Write("ignore", "*.global\n")
	h.repo.Write(".git/info/exclude", "*.local\n")
	h.git("config core.excludesFile " + h.Path + "/ignore")
	h.addWorker("one", 1)
	h.start("", "[{id: a, title: A}]")
	equal(t, "files", h.files(h.finish(0)), "a.txt:one")
}

func TestWorkThatNeedsAFilterStaysOnTheCoordinator(t *testing.T) {
	t.Parallel()
	h := newHarness(t, longLease, `
- {role: executor, steps: [{run: {command: "echo plain > a.secret"}}, `+reportStep+`]}`)
	h.repo.Write(".gitattributes", "*.secret filter=crypt\n")
	h.git("config filter.crypt.clean 'tr a-z n-za-m' && git config filter.crypt.smudge 'tr a-z n-za-m'")
	h.git("add . && git -c user.name=A -c user.email=a@b commit -qm Encrypt")
	h.addWorker("one", 1)
	h.start(
		fmt.Sprintf("providers: {scripted: {command: [%q, agent, %q]}}\nsandbox: off", testBinary(t), h.Path+"/script.yaml"),
		"[{id: a, title: A}]",
	)
	equal(t, "the stored file", h.git("show "+h.finish(0).Branch+":a.secret"), "cynva") // This is "plain" in ROT13.
	contains(t, h.transcript(), "This agent runs on the coordinator")
}

func TestAgentsAndChecksOnAWorkerAreSandboxed(t *testing.T) {
	t.Parallel()
	if support, _ := sandbox.Probe(false); !support.Full() {
		t.Skip("this system has no full sandbox")
	}
	const look = "cat @/home-one/notes.txt 2>/dev/null; touch @/home-one/planted 2>/dev/null; echo $MACHINE"
	h := newHarness(t, longLease, `
- {role: executor, steps: [{run: {command: "(`+look+`) > a.txt", ask: true}}, `+reportStep+`]}`)
	h.Write("home-one/notes.txt", "made-up-secret\n")
	h.addWorker("one", 1)
	verify := `test "$(` + strings.ReplaceAll(look, "@", h.Path) + `)" = one`
	h.start(fmt.Sprintf("sandbox: {read: [%q]}", h.Path+"/script.yaml"),
		fmt.Sprintf("[{id: a, title: A, verification_commands: [%q]}]", verify))
	equal(t, "what the agent saw", h.files(h.finish(0)), "a.txt:one")
	equal(t, "the worker's home", h.Sh("ls home-one"), "notes.txt")
	contains(t, h.transcript(), "You may run any command unasked")
}

package worker

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/wait"
)

const (
	shortLimit = 700 * time.Millisecond
	ample      = time.Minute
)

func TestHowATurnEnds(t *testing.T) {
	const work = "{write: {path: work, text: x}}, "
	for _, c := range []struct {
		name, steps    string
		timeout, stall time.Duration
		want           core.Outcome
	}{
		{"silence is a stall", "{await: never}", ample, shortLimit, core.Stalled},
		{"a silent tool call is not", "{run: {command: sleep 600}}", 2 * shortLimit, shortLimit, core.TimedOut},
		{"a crash", "{exit: 1}", ample, ample, core.Crashed},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := newHarness(t)
			end := h.turn(h.executor(work+c.steps), c.timeout, c.stall)
			if end.Outcome != c.want || end.Snapshot == nil || len(end.Snapshot.Changes) != 1 {
				t.Errorf("want the outcome %v with one change, got %+v", c.want, end)
			}
		})
	}
}

func TestTheClocksStopWhileAPersonIsAsked(t *testing.T) {
	h := newHarness(t)
	h.ask = func(ctx context.Context, _ core.Command) core.Option {
		_ = wait.For(ctx, 2*shortLimit) // The person takes this long to answer.
		return core.Allow
	}
	end := h.turn(h.executor("{write: {path: work, text: x, ask: true}}"), shortLimit, shortLimit)
	if end.Outcome != core.Finished || end.Worked > shortLimit || len(end.Snapshot.Changes) != 1 {
		t.Errorf("want a finished turn with one change and at most %s of work, got %+v", shortLimit, end)
	}
}

func TestAnAgentThatWillNotStopIsStopped(t *testing.T) {
	h := newHarness(t)
	s := h.executor("{run: {command: 'echo $PPID > $OUT/agent; sleep 600'}}")
	s.Provider.Env = map[string]string{"IGNORE_CANCEL": "yes"}
	h.keepRunning(s)
	if end := h.turn(s, shortLimit, ample); end.Outcome != core.TimedOut || h.alive("agent") {
		t.Errorf("want a turn that timed out and whose process has ended, got %+v", end)
	}
}

func TestAWorkspaceThatCannotBeMadeIsNamed(t *testing.T) {
	h := newHarness(t)
	h.workspace.Files = core.Commit(strings.Repeat("1", len(h.workspace.Files))) // No commit has this id.
	end := h.turn(h.executor("{say: Hello}"), ample, ample)
	if end.Outcome != core.MachineFailed || !end.Unsent ||
		!strings.HasPrefix(end.Message, "muster could not prepare its workspace") {
		t.Errorf("want an unsent turn whose machine failure names the workspace, got %+v", end)
	}
}

func TestAProgramThatCannotRunIsNoCrash(t *testing.T) {
	h := newHarness(t)
	h.out.Sh("echo '#!/no/such/node' > agent; chmod +x agent")
	for program, says := range map[string]string{"no-such-agent": "not found on the PATH", h.out.Path + "/agent": "#! line"} {
		s := h.executor("")
		s.Provider.Command = []string{program}
		if end := h.turn(s, ample, ample); end.Outcome != core.Unavailable || !strings.Contains(end.Message, says) {
			t.Errorf("%s: want an unavailable provider and the words %q, got %+v", program, says, end)
		}
	}
}

// A halt for the machine stops every task, and another agent cannot resolve it. None of these failures may cause one.
func TestBadSettingsAreNoFaultOfTheMachine(t *testing.T) {
	h := newHarness(t)
	s := h.executor("")
	s.Provider.Preset, s.Provider.Env = "opencode", map[string]string{"OPENCODE_CONFIG_CONTENT": "{"}
	end := h.turn(s, ample, ample)
	if end.Outcome != core.Unavailable || !strings.Contains(end.Message, "OPENCODE_CONFIG_CONTENT") {
		t.Errorf("want an unavailable provider whose message names the bad variable, got %+v", end)
	}
	prompt := &core.Prompt{Brief: core.Brief{Role: core.Executor, Fresh: true, Template: "{{index .goal 3}}"}}
	end = h.perform(t.Context(), core.Effect{Process: h.executor("{say: Hello}"), Prompt: prompt}).(core.TurnEnded)
	if end.Outcome != core.Crashed || !strings.Contains(end.Message, "template") {
		t.Errorf("want a crash whose message names the template, got %+v", end)
	}
}

func TestRequestsHaveTheirLinksFollowed(t *testing.T) {
	h := newHarness(t)
	h.out.Sh("mkdir deep")
	h.repo.Commit(
		"mkdir sub; ln -s sub inner; ln -s " + h.out.Path + "/deep outer; ln -s ../outer/absent sub/dangling; ln -s knot/../knot knot",
	)
	h.workspace.Head, h.workspace.Files = h.repo.Head(), h.repo.Head()
	var asked []string
	h.ask = func(_ context.Context, c core.Command) core.Option {
		request := c.(core.AskPermission).Request
		asked = append(asked, strings.NewReplacer(request.Root, "ROOT", h.out.Path, "OUT").Replace(request.Paths[0]))
		return core.Deny
	}
	var steps []string
	for _, path := range []string{"inner/a/b", "outer/a", "sub/dangling", "knot"} {
		steps = append(steps, "{write: {ask: true, text: x, path: "+path+"}}")
	}
	h.turn(h.executor(strings.Join(steps, ", ")), ample, ample)
	const want = "ROOT/sub/a/b OUT/deep/a OUT/deep/absent ROOT/knot"
	if got := strings.Join(asked, " "); got != want {
		t.Errorf("asked about %s, want %s", got, want)
	}
	if got := resolveLinks(h.repo.Path + "/outer/../a"); got != h.out.Path+"/a" {
		t.Errorf("the path beside a link's target is %s, want %s/a", got, h.out.Path)
	}
}

func TestAReleaseCanBeRepeated(t *testing.T) {
	h := newHarness(t)
	dir, err := h.openForUser(t.Context())
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "work"), []byte("the only copy"), 0o600))
	first, second := h.release(t.Context()), h.release(t.Context())
	if len(first.Changes) != 1 || second.Tree != first.Tree {
		t.Errorf("want the same tree with one change twice, got %+v and then %+v", first, second)
	}
	if got := h.repo.Sh("git show refs/muster/" + string(trace) + "/release.1:work"); got != "the only copy" {
		t.Errorf("want the pin to hold the file that was written, got %q", got)
	}
}

func TestThoseWhoWaitForAnAgentDoNotWaitForEachOther(t *testing.T) {
	h := newHarness(t)
	h.environment.Teardown = "touch $OUT/torn-down"
	s := h.executor("{write: {path: work, text: x}}")
	stop := h.keepRunning(s)
	h.turn(s, ample, ample)

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	openErrors := make(chan error, 2)
	go func() {
		// The agent and the release are the first two users. Two people then join, and the agent stops once all wait.
		for users := 2; users <= 3; users++ {
			h.until(func() bool { return h.worker.workspaces[h.workspace.Owner].users == users })
			go func() { _, err := h.openForUser(ctx); openErrors <- err }()
		}
		h.until(func() bool { return h.worker.workspaces[h.workspace.Owner].users == 4 })
		stop()
	}()
	if kept := h.release(ctx); len(kept.Changes) != 1 {
		t.Errorf("want the release to keep one change, got %+v", kept)
	}
	must(t, <-openErrors)
	must(t, <-openErrors)
	h.out.Sh("test -f torn-down") // The teardown ran with the run's environment, which a person's visit does not have.
	if slots := h.worker.Pool.List(); len(slots) != 1 || slots[0].Owner != "" {
		t.Errorf("want one free workspace, got %+v", slots)
	}
}

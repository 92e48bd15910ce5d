package engine_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/core/coretest"
	"github.com/muster/muster/runtime/engine"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/storage"
)

// developer is the id of the agent that startSolo creates.
const developer = "developer-1"

// startSolo starts a run in which one developer works alone.
var startSolo = core.Input{
	Command: core.Start{RunStarted: core.RunStarted{Goal: "the goal", Settings: coretest.Settings("solo")}},
}

// waitingWorker is a worker whose turns last until they are cancelled. It sends each turn's environment to envs.
type waitingWorker struct{ envs chan []string }

func (w waitingWorker) Perform(ctx context.Context, env []string, e core.Effect) core.Command {
	switch {
	case e.Job != nil:
		return core.JobEnded{Job: e.Job.ID}
	case e.Prompt == nil:
		<-ctx.Done()
		return nil
	}
	w.envs <- env
	<-ctx.Done()
	return core.TurnEnded{Turn: e.Prompt.Turn, Outcome: core.Interrupted}
}

func (waitingWorker) ReleaseIdle(core.TraceID) {}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func do(t *testing.T, e *engine.Engine, in core.Input, env ...string) {
	t.Helper()
	_, err := e.Do(trace, in, env)
	check(t, err)
}

func realStore(t *testing.T) *storage.Store {
	store, err := storage.Open(filepath.Join(t.TempDir(), "store"))
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	return store
}

// newEngine returns an engine with a waitingWorker. The engine is closed when the test ends.
func newEngine(t *testing.T, store engine.Store) (*engine.Engine, waitingWorker) {
	w := waitingWorker{make(chan []string, 8)}
	e := engine.New(store, w, nil)
	t.Cleanup(func() { _ = e.Close(context.Background()) }) // The test may have closed it already.
	return e, w
}

func TestAFollowerSeesConcurrentCommandsInSequenceAndARestartKeepsThem(t *testing.T) {
	const writers, each = 40, 30 // That is enough events for a snapshot.
	store := realStore(t)
	e, _ := newEngine(t, store)
	do(t, e, startSolo)
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			for n := range each {
				note := core.WriteNote{Name: fmt.Sprint(w, "/", n), Text: "text"}
				if _, err := e.Do(trace, core.Input{Command: note}, nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	var seq uint64
	notes := map[string]bool{}
	for stored, err := range e.Follow(t.Context(), trace, 0, nil) {
		check(t, err)
		seq++
		if stored.Seq != seq {
			t.Fatalf("got event %d, want %d", stored.Seq, seq)
		}
		var event core.Event
		check(t, json.Unmarshal(stored.Data, &event))
		if note, ok := event.Data.(core.NoteWritten); ok {
			notes[note.Name] = true
		}
		if len(notes) == writers*each {
			break
		}
	}
	group.Wait()
	check(t, e.Close(t.Context()))

	e, _ = newEngine(t, store)
	check(t, e.Recover(nil))
	check(t, e.View(trace, func(r *core.Run) error {
		if len(r.Notes) != writers*each || r.Paused != core.ByStop {
			t.Errorf("%d notes, paused by %q, want %d and %q", len(r.Notes), r.Paused, writers*each, core.ByStop)
		}
		return nil
	}))
}

func TestAgentsGetTheEnvironmentOfWhoeverSetTheRunGoing(t *testing.T) {
	e, w := newEngine(t, realStore(t))
	// Each command's environment is one word, which says what the command was.
	do(t, e, startSolo, "start")
	got := <-w.envs
	const soloTask = "main" // A run with no planner has one task, which has this id.
	do(t, e, core.Input{Command: core.Steer{To: soloTask, Text: "stop", Now: true}}, "steer")
	got = append(got, <-w.envs...)
	do(t, e, core.Input{Command: core.Pause{}}, "pause")
	do(t, e, core.Input{Command: core.Resume{}}, "resume")
	got = append(got, <-w.envs...)
	if !slices.Equal(got, []string{"start", "start", "resume"}) {
		t.Errorf("the turns had the environments %v, want start, start and resume", got)
	}
}

func TestARunExistsOnlyOnceItHasStarted(t *testing.T) {
	e, _ := newEngine(t, realStore(t))
	if _, err := e.Do(trace, core.Input{Command: core.Start{}}, nil); err == nil {
		t.Fatal("a run started with no goal")
	}
	if _, err := e.Do(trace, core.Input{Command: core.Pause{}}, nil); !errors.Is(err, storage.ErrNoRun) {
		t.Fatalf("pausing no run gave %v, want %v", err, storage.ErrNoRun)
	}
	do(t, e, startSolo)
	if r, err := e.At(trace, 1); err != nil || r.Goal != "the goal" || len(r.Tasks) > 0 {
		t.Errorf("after the first event: %+v, %v, want the goal and no tasks", r, err)
	}
	if _, err := e.At(trace, 1000); err == nil {
		t.Error("an event that never happened was found")
	}
}

func TestAskWaitsForTheAnswerOrTheWithdrawal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, _ := newEngine(t, diskHandle{disk: &disk{}})
		do(t, e, startSolo)
		answers := make(chan string, 1)
		ask := func(command string) {
			request := policy.Request{Action: policy.Execute, Command: command, Root: "/w"}
			answer, err := e.Ask(t.Context(), trace, core.Input{Agent: developer, Command: core.AskPermission{Request: request}})
			answers <- fmt.Sprint(answer.Option, err)
		}
		for _, c := range []struct {
			command string
			then    core.Command
			want    string
		}{
			// A read-only command is allowed at once, so the note changes nothing. In want, "<nil>" is the error from Ask.
			{"ls", core.WriteNote{Name: "beside", Text: "the point"}, "allow<nil>"},
			// An item's id is the start of the run's trace and the item's number.
			{"deploy", core.Answer{Item: "01234567-1", Option: core.Deny}, "deny<nil>"},
			{"deploy", core.Cancel{}, "the request was withdrawn"},
		} {
			go ask(c.command)
			synctest.Wait()
			do(t, e, core.Input{Command: c.then})
			if got := <-answers; got != c.want {
				t.Errorf("%s: got %q, want %q", c.command, got, c.want)
			}
		}
	})
}

func TestAFullDiskRefusesCommandsAndHoldsResults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{}
		fillDiskAfterPause := func(_ *core.Run, _ []string, events []core.Event) {
			if events[0].Type == "run.paused" {
				d.failNextCommits(1000)
			}
		}
		e := engine.New(diskHandle{disk: d}, waitingWorker{make(chan []string, 8)}, fillDiskAfterPause)
		do(t, e, startSolo)
		idle := func(_ *core.Run, busy bool) bool { return !busy }

		d.failNextCommits(1)
		if _, err := e.Do(trace, core.Input{Command: core.Cancel{}}, nil); !errors.Is(err, errDisk) {
			t.Fatalf("cancelling gave %v, want %v", err, errDisk)
		}
		// With an expired context, Until tests its condition and does not wait. An error means that the run is busy.
		if err := e.Until(expired, trace, idle); !errors.Is(err, context.Canceled) {
			t.Fatalf("the run should go on as it was: %v", err)
		}

		do(t, e, core.Input{Command: core.Pause{}})
		if err := e.Until(t.Context(), trace, idle); !errors.Is(err, errDisk) {
			t.Fatalf("the end of the turn cannot be stored, and waiting gave %v", err)
		}
		fault := e.Fault(trace)
		d.failNextCommits(0)
		time.Sleep(time.Minute) // This is longer than the pause between two tries to store a result.
		if !strings.Contains(fault, errDisk.Error()) || e.Fault(trace) != "" {
			t.Errorf("the fault was %q and is %q, want the disk's error and then none", fault, e.Fault(trace))
		}
		turnEnded := func(r *core.Run, busy bool) bool { return !busy && r.Agent(developer).Turn == nil }
		check(t, e.Until(expired, trace, turnEnded))
		check(t, e.Close(t.Context()))
	})
}

func TestASnapshotOfAnotherVersionIsRebuiltFromTheLog(t *testing.T) {
	stored := &disk{}
	e, _ := newEngine(t, diskHandle{disk: stored})
	do(t, e, startSolo)
	do(t, e, core.Input{Command: core.Cancel{}})
	check(t, e.Until(t.Context(), trace, func(r *core.Run, _ bool) bool { return r.Settled() }))
	check(t, e.Close(t.Context()))

	// A snapshot whose summary differs from the log's shows which of the two a run was read from.
	stored.snapshot.Data = bytes.Replace(stored.snapshot.Data, []byte("Cancelled."), []byte("From the snapshot."), 1)
	summary := func() (summary string) {
		e, _ := newEngine(t, diskHandle{disk: stored})
		check(t, e.View(trace, func(r *core.Run) error {
			summary = r.Summary
			return nil
		}))
		return summary
	}
	if got := summary(); got != "From the snapshot." {
		t.Errorf("with a current snapshot, the summary is %q, want the snapshot's", got)
	}
	stored.snapshot.Data = bytes.Replace(stored.snapshot.Data, []byte(`"version":"`), []byte(`"version":"0`), 1)
	if got := summary(); got != "Cancelled." {
		t.Errorf("with a snapshot of another version, the summary is %q, want the log's", got)
	}
}

package daemon

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/catalog"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/export"
	"github.com/muster/muster/storage"
)

// The first release wrote the store, the repository and the bundles in testdata/halted, and they must not be made anew.
// They hold a run that is done, and a run of three tasks whose second task wrote half.txt and then halted.
func TestTheFirstReleasesStoreAndBundlesOpenWhole(t *testing.T) {
	store, err := storage.Open(unpackStore(t, "testdata/halted/muster.db.gz", t.TempDir()))
	check(t, err)
	defer store.Close()
	addedLines := map[core.RunState]string{core.Done: "+only", core.Paused: "+half"} // Each run's diffs have its line.
	for state, added := range addedLines {
		bundle, err := export.OpenBundle("testdata/halted/" + string(state) + ".muster")
		check(t, err)
		defer bundle.Close()
		var bundled *core.Run
		for e, err := range bundle.Events(t.Context()) {
			check(t, err)
			if bundled == nil {
				bundled = core.New(e.Trace)
			}
			check(t, bundled.Apply(e))
		}
		stored := core.New(bundled.Trace)
		replayFormat1(t, store, stored, map[core.EventType]bool{})
		if stored.State != state || !reflect.DeepEqual(bundled.Status(), stored.Status()) {
			t.Errorf("the bundle gives\n%+v\nand the store\n%+v", bundled.Status(), stored.Status())
		}
		compareOutput(t, store, bundle, stored.Trace)

		var diffs strings.Builder
		for _, task := range bundled.Tasks {
			if span := task.Diff(); span != nil {
				check(t, bundle.Diff(t.Context(), *span, nil, &diffs))
			}
		}
		if !strings.Contains(diffs.String(), added) {
			t.Errorf("the diffs of the run that is %s lack %q:\n%s", state, added, &diffs)
		}
	}
}

// compareOutput checks that a store and a bundle have the same transcripts of a run.
func compareOutput(t *testing.T, store *storage.Store, bundle *export.Bundle, trace core.TraceID) {
	streams, err := store.Streams(string(trace))
	if err != nil || len(streams) == 0 {
		t.Fatalf("the store has the streams %v: %v", streams, err)
	}
	for _, stream := range streams {
		stored, err := store.Read(string(trace), stream.Name, 0, 1<<20)
		check(t, err)
		bundled, err := bundle.Output(t.Context(), api.OutputRequest{Stream: stream.Name, Max: 1 << 20})
		check(t, err)
		if len(stored.Data) == 0 || !bytes.Equal(stored.Data, bundled.Data) {
			t.Errorf("%s is %q in the store, and %q in the bundle", stream.Name, stored.Data, bundled.Data)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestARunThatTheFirstReleaseHaltedGoesOn(t *testing.T) {
	h := newHarnessWithoutDaemon(t, "", "")
	fixture, err := filepath.Abs("testdata/halted")
	h.must(err)
	self, err := os.Executable()
	h.must(err)
	unpackStore(t, filepath.Join(fixture, "muster.db.gz"), h.client.Paths.State)
	h.repo.Sh("git fetch -q -f --update-head-ok " + fixture + "/repo.bundle 'refs/*:refs/*'")
	h.repo.Sh("git checkout -q -f trunk")
	// The stored run names test-agent as its provider's program.
	h.out.Write("bin/test-agent", fmt.Sprintf("#!/bin/sh\nexec %q agent %q\n", self, fixture+"/script.yaml"))
	h.out.Sh("chmod +x bin/test-agent")
	h.serve()

	_, err = h.client.Command(t.Context(), "", core.Resume{})
	h.must(err)
	items, err := api.Inbox.Do(t.Context(), h.client, api.None{})
	if err != nil || len(items) != 1 || items[0].Task != "second" {
		t.Fatalf("want only the halt of the second task in the inbox, got %+v: %v", items, err)
	}
	_, err = h.client.Command(t.Context(), "", core.Answer{Item: items[0].ID, Option: core.Retry})
	h.must(err)
	status := h.awaitDone()
	const want = "README.md first.txt half.txt second.txt third.txt"
	if got := h.repo.Sh("echo $(git ls-tree --name-only " + status.Branch + ")"); got != want {
		t.Errorf("the branch has %s, want %s", got, want)
	}
	if commits := h.repo.Sh("git rev-list --count trunk.." + status.Branch); commits != "3" {
		t.Errorf("the branch has %s new commits, want one for each of the 3 tasks", commits)
	}

	h.stop()
	runs := catalog.Load(t.Context(), h.client.Paths.Home).Repositories[0].Runs
	if len(runs) != 2 || runs[0].Size.Files != 4 || runs[1].State != core.Done {
		t.Errorf("want the resumed run with its 4 new files, and the run that was done; the catalog has %+v", runs)
	}
}

package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/catalog"
	"github.com/muster/muster/runtime/core"
)

// The first release wrote the store and the repository in testdata/halted, and they must not be made anew. They hold a
// run that is done, and a run of three tasks whose second task wrote half.txt and then halted.
func TestARunThatTheFirstReleaseHaltedGoesOn(t *testing.T) {
	w := newHarnessWithoutDaemon(t, "", "")
	fixture, err := filepath.Abs("testdata/halted")
	w.must(err)
	self, err := os.Executable()
	w.must(err)
	unpackStore(t, filepath.Join(fixture, "muster.db.gz"), w.client.Paths.State)
	w.repo.Sh("git fetch -q -f --update-head-ok " + fixture + "/repo.bundle 'refs/*:refs/*' && git checkout -q -f trunk")
	w.out.Write("bin/test-agent", fmt.Sprintf("#!/bin/sh\nexec %q agent %q\n", self, fixture+"/script.yaml"))
	w.out.Sh("chmod +x bin/test-agent")
	w.serve()

	_, err = w.client.Command(t.Context(), "", core.Resume{})
	w.must(err)
	items, err := api.Inbox.Do(t.Context(), w.client, api.None{})
	if err != nil || len(items) != 1 || items[0].Task != "second" {
		t.Fatalf("the inbox is %+v: %v", items, err)
	}
	_, err = w.client.Command(t.Context(), "", core.Answer{Item: items[0].ID, Option: core.Retry})
	w.must(err)
	status := w.awaitDone()
	const want = "README.md first.txt half.txt second.txt third.txt"
	if got := w.repo.Sh("echo $(git ls-tree --name-only " + status.Branch + ")"); got != want {
		t.Errorf("the branch has %s", got)
	}
	if commits := w.repo.Sh("git rev-list --count trunk.." + status.Branch); commits != "3" {
		t.Errorf("the branch has %s new commits", commits)
	}

	w.stop()
	runs := catalog.Load(t.Context(), w.client.Paths.Home).Repositories[0].Runs
	if len(runs) != 2 || runs[0].Size.Files != 4 || runs[1].State != core.Done {
		t.Errorf("the catalog has %+v", runs)
	}
}

func (w *harness) awaitDone() core.Status {
	w.t.Helper()
	status, err := api.Wait.Do(w.t.Context(), w.client, api.RunRequest{})
	w.must(err)
	if status.State != core.Done {
		w.t.Fatalf("the run is %+v", status)
	}
	return status
}

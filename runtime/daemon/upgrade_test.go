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
	h := newHarnessWithoutDaemon(t, "", "")
	fixture, err := filepath.Abs("testdata/halted")
	h.must(err)
	self, err := os.Executable()
	h.must(err)
	unpackStore(t, filepath.Join(fixture, "muster.db.gz"), h.client.Paths.State)
	h.repo.Sh("git fetch -q -f --update-head-ok " + fixture + "/repo.bundle 'refs/*:refs/*' && git checkout -q -f trunk")
	h.out.Write("bin/test-agent", fmt.Sprintf("#!/bin/sh\nexec %q agent %q\n", self, fixture+"/script.yaml"))
	h.out.Sh("chmod +x bin/test-agent")
	h.serve()

	_, err = h.client.Command(t.Context(), "", core.Resume{})
	h.must(err)
	items, err := api.Inbox.Do(t.Context(), h.client, api.None{})
	if err != nil || len(items) != 1 || items[0].Task != "second" {
		t.Fatalf("the inbox is %+v: %v", items, err)
	}
	_, err = h.client.Command(t.Context(), "", core.Answer{Item: items[0].ID, Option: core.Retry})
	h.must(err)
	status := h.awaitDone()
	const want = "README.md first.txt half.txt second.txt third.txt"
	if got := h.repo.Sh("echo $(git ls-tree --name-only " + status.Branch + ")"); got != want {
		t.Errorf("the branch has %s", got)
	}
	if commits := h.repo.Sh("git rev-list --count trunk.." + status.Branch); commits != "3" {
		t.Errorf("the branch has %s new commits", commits)
	}

	h.stop()
	runs := catalog.Load(t.Context(), h.client.Paths.Home).Repositories[0].Runs
	if len(runs) != 2 || runs[0].Size.Files != 4 || runs[1].State != core.Done {
		t.Errorf("the catalog has %+v", runs)
	}
}

func (h *harness) awaitDone() core.Status {
	h.t.Helper()
	status, err := api.Wait.Do(h.t.Context(), h.client, api.RunRequest{})
	h.must(err)
	if status.State != core.Done {
		h.t.Fatalf("the run is %+v", status)
	}
	return status
}

package worker

import (
	"os"
	"testing"

	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/workspace/gittest"
)

func TestOnlyTheInstallOfTheBaseGetsTheTokenForNpm(t *testing.T) {
	const sandboxOff = false
	support, err := sandbox.Probe(sandboxOff)
	if err != nil || !support.Files {
		t.Skip("this machine has no sandbox")
	}
	h := newHarness(t)
	scratchHome := gittest.At(t, os.Getenv("HOME")) // newHarness has set HOME to a temporary folder.
	scratchHome.Write(".npmrc", "//registry.npmjs.org/:_authToken=made-up\n")
	h.repo.Commit("echo tokens > .gitignore; echo 1 > package.json")
	h.environment.Unconfined = false
	h.environment.Base = h.repo.Head()
	h.environment.Install = "grep made-up ~/.npmrc > tokens || true"
	h.passes("test -s tokens")
	h.repo.Commit("echo 2 > package.json")
	h.passes("test ! -s tokens")
}

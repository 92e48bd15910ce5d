package worker

import (
	"os"
	"testing"

	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/workspace/gittest"
)

func TestOnlyTheInstallOfTheBaseGetsTheTokenForNpm(t *testing.T) {
	support, err := sandbox.Probe(false)
	if err != nil || !support.Files {
		t.Skip("this machine has no sandbox")
	}
	r, home := newHarness(t), gittest.Folder(t)
	must(t, os.WriteFile(home.Path+"/.npmrc", []byte("//registry.npmjs.org/:_authToken=made-up\n"), 0o600))
	t.Setenv("HOME", home.Path)
	r.repo.Commit("echo tokens > .gitignore; echo 1 > package.json")
	r.environment.Unconfined, r.environment.Base = false, r.repo.Head()
	r.environment.Install = "grep made-up ~/.npmrc > tokens || true"
	r.passes("test -s tokens")
	r.repo.Commit("echo 2 > package.json")
	r.passes("test ! -s tokens")
}

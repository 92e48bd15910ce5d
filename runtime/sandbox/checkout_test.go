package sandbox

import (
	"os"
	"testing"
)

func TestTheLinksOfAnActiveEnvironmentAreNotCopiedIntoTheWorkspace(t *testing.T) {
	forEachMechanism(t, allMechanisms, func(t *testing.T, f *fixture) {
		venv := f.checkout + "/.venv"
		f.write("src/app/.venv/pyvenv.cfg", "") // The checkout is src/app, so this file is in venv.
		f.write("python/bin/python3", "#!/bin/sh")
		must(t, os.Mkdir(venv+"/bin", 0o755))
		must(t, os.Symlink(f.home+"/python/bin/python3", venv+"/bin/python"))
		f.setenv("VIRTUAL_ENV="+venv, "PATH="+venv+"/bin:"+f.home+"/python/bin:/usr/bin:/bin")
		f.request.Install = "uv sync"
		f.wantFailure("test -e .venv")
		f.setenv("PATH=" + venv + "/bin:/usr/bin:/bin")
		f.wantFailure("test -e .venv")
	})
}

func TestALinkInTheCheckoutStillLeadsToItsPrograms(t *testing.T) {
	forEachMechanism(t, allMechanisms, func(t *testing.T, f *fixture) {
		f.write("envs/app/bin/tool", "#!/bin/sh\necho tool")
		must(t, os.Chmod(f.home+"/envs/app/bin/tool", 0o755))
		must(t, os.Symlink(f.home+"/envs/app", f.checkout+"/.venv"))
		f.setenv("PATH=" + f.checkout + "/.venv/bin:/usr/bin:/bin")
		f.wantOutput("test ! -L .venv && tool", "tool")
	})
}

package worker

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/runtime/core"
)

// onSmallDisk runs the test again in namespaces of its own, where the temporary
// folder is a small disk. It reports whether this is that run.
func onSmallDisk(t *testing.T) bool {
	const marker = "MUSTER_TEST_DISK"
	if disk := os.Getenv(marker); disk != "" {
		if err := syscall.Mount("small", disk, "tmpfs", 0, "size=8m"); err != nil {
			t.Skipf("this system allows no mount: %v", err)
		}
		t.Setenv("TMPDIR", disk)
		return true
	}
	child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), marker+"="+t.TempDir())
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := child.CombinedOutput()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		t.Errorf("%s", output)
	} else if err != nil || bytes.Contains(output, []byte("--- SKIP")) {
		t.Skipf("this system allows no namespace: %v %s", err, output)
	}
	return false
}

func TestAFullDiskIsNobodysFailure(t *testing.T) {
	if !onSmallDisk(t) {
		return
	}
	const fill = "cat /dev/zero > $OUT/filler" // $OUT is h.out, which is on the small disk.
	h := newHarness(t)
	check := &core.CheckJob{At: core.Point{Commit: h.repo.Head()}, Commands: []string{fill}}
	jobEnd := h.perform(t.Context(), core.Effect{Job: &core.Job{ID: "check.1", Check: check}}).(core.JobEnded)
	if !strings.Contains(jobEnd.Error, "disk is full") && !strings.Contains(jobEnd.Error, "no space") {
		t.Errorf("want a check whose error names the full disk, got %+v", jobEnd)
	}
	h.out.Sh("rm filler")
	end := h.turn(h.executor("{run: {command: '"+fill+"'}}, {exit: 1}"), ample, ample)
	if end.Outcome != core.MachineFailed || !strings.Contains(end.Message, "disk is full") {
		t.Errorf("want a turn that fails because of the full disk, got %+v", end)
	}
	h.out.Sh("rm filler")
	end = h.turn(h.executor("{write: {path: work, text: x}}"), ample, ample)
	if end.Outcome != core.Finished || len(end.Snapshot.Changes) != 1 {
		t.Errorf("with room again, want a finished turn with one change, got %+v", end)
	}
}

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/runtime/proc"
)

// These helper programs work only on Linux. "nest" runs a script as root in new user and mount namespaces.
func init() {
	helpers["unmount"] = func(path string) error { return unix.Unmount(path, unix.MNT_DETACH) }
	helpers["remount"] = func(path string) error { return unix.Mount("", path, "", unix.MS_REMOUNT|unix.MS_BIND, "") }
	helpers["tmpfs"] = func(path string) error { return unix.Mount("none", path, "tmpfs", 0, "") }
	helpers["get-untraced"] = func(address string) error {
		return errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), helpers["get"](address))
	}
	helpers["nest"] = func(script string) error {
		cmd := exec.Command("sh", "-c", script)
		cmd.Stdout = os.Stdout
		cmd.Stderr = os.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return cmd.Run()
	}
}

func TestTheSandboxCannotBeUndone(t *testing.T) {
	forEachMechanism(t, confining, func(_ *testing.T, f *fixture) {
		f.write("data/file", "mine")
		f.write("data/private/file", secret)
		f.request.Settings.Read = append(f.request.Settings.Read, "~/data")
		f.workspace.Private = append(f.workspace.Private, f.home+"/data/private")
		f.wantFailure(
			`"$SELF" remount ~/data; echo x >~/data/file`,
			`"$SELF" unmount ~/data/private; cat ~/data/private/file`,
			`"$SELF" nest '"$SELF" remount ~/data; echo x >~/data/file'`,
			`"$SELF" nest '"$SELF" unmount ~/data/private; cat ~/data/private/file'`,
			`ln ~/data/file hard && echo x >hard`,
			fmt.Sprintf(`cat "/proc/%d/root$REAL/data/private/file"`, os.Getpid()),
			"for task in /proc/$PPID/task/*; do (: <$task/mem) && exit; done; false",
		)
	})
}

func TestRootCannotChangeTheKernelsSettings(t *testing.T) {
	f := newFixture(t, proc.Namespace)
	f.wantOutput(`test ! -w /proc/sys/kernel/core_pattern -a ! -w /sys/kernel -a ! -w /etc`, "")
}

func TestAProgramCanStartASandboxOfItsOwn(t *testing.T) {
	newFixture(t, proc.Namespace).wantOutput(`mkdir inner; "$SELF" nest '"$SELF" tmpfs inner'`, "")
}

func TestALinkInThePrivateHomeDoesNotRedirectAMount(t *testing.T) {
	f := newFixture(t, proc.Namespace)
	f.write("Documents/thesis", "mine")
	f.wantOutput(`ln -s "$REAL/Documents" ~/.cargo`, "")
	f.write(".cargo/bin/cargo", "")
	f.wantOutput("true", "") // Starting any command makes the mounts.
	if exists(f.home + "/Documents/bin") {
		t.Error("a mount point was made in the user's folder")
	}
}

func TestAProgramThatForbidsTracingStillConnects(t *testing.T) {
	f := newFixture(t, proc.Landlock)
	service := hostService(t, replyWith("rows"))
	f.request.Settings.Hosts = []string{service}
	f.wantOutput(`"$SELF" get-untraced http://`+service, "rows")
}

func TestTeardownCannotSignalAGroupThatHasLostItsLeader(t *testing.T) {
	f := newFixture(t, proc.Landlock)
	leader := exec.Command("sleep", "60")
	member := exec.Command("sleep", "60")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, leader.Start())
	member.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
	must(t, member.Start())
	kill := func(cmd *exec.Cmd) {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	defer kill(member)
	kill(leader)

	// Teardown may signal what setup has left running. The group above is not part of that.
	f.request.Kind = Setup
	f.startKeepingLeftovers("sleep 60")
	f.request.Kind = Teardown
	f.wantFailure(fmt.Sprint("kill -0 -", leader.Process.Pid))
	f.wantOutput("kill -0 0", "") // Teardown may still signal its own group.
}

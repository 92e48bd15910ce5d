//go:build linux

package proc

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/runtime/proc/internal/supervisor"
)

func init() {
	parts["unmount"] = func(path string) error { return unix.Unmount(path, unix.MNT_DETACH) }
	parts["remount"] = func(path string) error { return unix.Mount("", path, "", unix.MS_REMOUNT|unix.MS_BIND, "") }
	parts["tmpfs"] = func(path string) error { return unix.Mount("none", path, "tmpfs", 0, "") }
	parts["nest"] = func(script string) error {
		cmd := exec.Command("sh", "-c", script)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return cmd.Run()
	}
}

func TestConfinementCannotBeUndone(t *testing.T) {
	underEachMechanism(t, func(t *testing.T, _ string) {
		_, confined := newHome(t)
		other, _ := startAgent(t, confined("cat"))
		for _, script := range []string{
			`"$SELF" unmount ~/src/repo; echo x >~/src/repo/file`,
			`"$SELF" remount ~/src/repo; echo x >~/src/repo/file`,
			`"$SELF" nest '"$SELF" remount ~/src/repo; "$SELF" unmount ~/src/repo; echo x >~/src/repo/file'`,
			fmt.Sprintf(`echo x >"/proc/%d/root$HOME/src/repo/file"`, os.Getpid()),
			fmt.Sprintf("cat /proc/%d/environ >/dev/null", os.Getpid()),
			fmt.Sprintf("cat /proc/%d/environ >/dev/null", other.PID()),
			"for task in /proc/$PPID/task/*; do (: <$task/mem) && exit; done; false",
		} {
			if _, exit := run(t, confined(script)); exit.Success() {
				t.Errorf("allowed: %s", script)
			}
		}
	})
}

func TestASandboxStartsInsideANamespace(t *testing.T) {
	force(t, Namespace)
	_, confined := newHome(t)
	if output, exit := run(t, confined(`"$SELF" nest '"$SELF" tmpfs ~/notes'`)); !exit.Success() {
		t.Error(output)
	}
}

func TestAConfinedChildKeepsItsIdentity(t *testing.T) {
	underEachMechanism(t, func(t *testing.T, _ string) {
		_, confined := newHome(t)
		p, stdout := startAgent(t, confined("echo $$ $(id -u) $(id -g); cat"))
		if got, want := readLine(
			t,
			stdout,
		), fmt.Sprint(
			p.PID(),
			os.Getuid(),
			os.Getgid(),
		); got != want ||
			!Descends(p.PID()) {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestADescendantIsKnownWithoutItsSupervisor(t *testing.T) {
	socket, accept := listen(t)
	daemon, output := startDaemon(
		t,
		os.Args[0],
		`echo $PPID; "$SELF" detach "exec '$SELF' dial `+socket+`"; sleep 60`,
		func() {},
	)
	parent, peer := pidIn(t, readLine(t, output)), accept()
	must(t, daemon.Process.Signal(syscall.SIGSTOP))
	must(t, syscall.Kill(parent, syscall.SIGKILL))
	until(t, "the supervisor to end", func() bool { return !alive(parent) })
	if !Descends(peer) || !alive(peer) {
		t.Errorf("refused: %v; alive: %v", Descends(peer), alive(peer))
	}
	must(t, daemon.Process.Signal(syscall.SIGCONT))
	until(t, "the daemon to end the orphan", func() bool { return !alive(peer) })
}

func TestTheSupervisorStartsBeforeCostlyPackages(t *testing.T) {
	// With no control socket it leaves at once, having traced what ran before it.
	null, err := os.Open(os.DevNull)
	must(t, err)
	defer null.Close()
	cmd := exec.Cmd{
		Path:       "/proc/self/exe",
		Args:       []string{supervisor.Name},
		Env:        []string{"GODEBUG=inittrace=1"},
		ExtraFiles: []*os.File{null},
	}
	trace, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(trace), "init os @") || strings.Contains(string(trace), "chroma") {
		t.Errorf("%v:\n%s", err, trace)
	}
}

func TestIdleAgentsTakeNoThreads(t *testing.T) {
	const agents = 40
	before := status(t, os.Getpid(), "Threads:")
	for range agents {
		startAgent(t, shell("cat"))
	}
	if added := status(t, os.Getpid(), "Threads:") - before; added > agents/2 {
		t.Errorf("%d agents took %d threads", agents, added)
	}
}

func BenchmarkIdleAgent(b *testing.B) {
	var private int
	for b.Loop() {
		p, _ := startAgent(b, shell("cat"))
		private = status(b, p.link.process.Pid, "RssAnon:")
		p.Stop()
		p.Stdout.Close()
	}
	b.ReportMetric(float64(private), "KiB/supervisor")
}

func status(t testing.TB, pid int, label string) int {
	t.Helper()
	figure, ok := readFigure(os.DirFS("/proc"), fmt.Sprint(pid, "/status"), label)
	if !ok {
		t.Fatalf("process %d has no %s", pid, label)
	}
	return int(figure)
}

func TestAvailableMemoryHeedsCgroups(t *testing.T) {
	const v1, v2 = "sys/fs/cgroup/memory/", "sys/fs/cgroup/"
	for name, c := range map[string]struct {
		files map[string]string
		want  uint64
	}{
		"no limit": {map[string]string{v2 + "a/b/memory.max": "max\n", v1 + "memory.limit_in_bytes": "9223372036854771712\n"}, 8 << 10},
		"a limit above, with cache": {map[string]string{
			v2 + "a/memory.max": "1000\n", v2 + "a/memory.current": "900\n", v2 + "a/memory.stat": "anon 600\ninactive_file 300\n",
		}, 400},
		"version 1 in a container": {map[string]string{v1 + "memory.limit_in_bytes": "1000\n", v1 + "memory.usage_in_bytes": "250\n"}, 750},
		"over the limit":           {map[string]string{v2 + "a/b/memory.max": "1000\n", v2 + "a/b/memory.current": "1100\n"}, 0},
	} {
		system := fstest.MapFS{
			"proc/meminfo":     {Data: []byte("MemTotal:   16 kB\nMemAvailable:    8 kB\n")},
			"proc/self/cgroup": {Data: []byte("4:memory:/docker/x\n1:cpu:/\n0::/a/b\n")},
		}
		for path, text := range c.files {
			system[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got, known := availableMemory(system); got != c.want || !known {
			t.Errorf("%s: got %d, %v, want %d", name, got, known, c.want)
		}
	}
}

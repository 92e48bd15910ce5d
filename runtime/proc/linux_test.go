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

	"github.com/muster/muster/runtime/proc/internal/supervisor"
)

func TestADescendantIsKnownWithoutItsSupervisor(t *testing.T) {
	socket, accept := listen(t)
	daemon, output := startDaemon(
		t,
		os.Args[0],
		`echo $PPID; "$SELF" detach "exec '$SELF' dial `+socket+`"; sleep 60`,
		func() {},
	)
	supervisorPID := parsePID(t, readLine(t, output))
	peer := accept()
	// The daemon is stopped, so that it cannot end the orphan before the check below.
	must(t, daemon.Process.Signal(syscall.SIGSTOP))
	must(t, syscall.Kill(supervisorPID, syscall.SIGKILL))
	waitUntil(t, "the supervisor to end", func() bool { return !alive(supervisorPID) })
	if !IsSupervised(peer) || !alive(peer) {
		t.Errorf("supervised: %v; alive: %v; want both", IsSupervised(peer), alive(peer))
	}
	must(t, daemon.Process.Signal(syscall.SIGCONT))
	waitUntil(t, "the daemon to end the orphan", func() bool { return !alive(peer) })
}

func TestTheSupervisorStartsBeforeCostlyPackages(t *testing.T) {
	// Without a control socket, the supervisor exits at once. By then it has traced the initialisation that ran before it.
	null, err := os.Open(os.DevNull)
	must(t, err)
	defer null.Close()
	cmd := exec.Cmd{
		Path:       "/proc/self/exe",
		Args:       []string{supervisor.Name},
		Env:        []string{"GODEBUG=inittrace=1"},
		ExtraFiles: []*os.File{null}, // This takes the place of the control socket.
	}
	trace, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(trace), "init os @") || strings.Contains(string(trace), "chroma") {
		t.Errorf("got %v, want a trace that has package os and not chroma:\n%s", err, trace)
	}
}

func TestIdleAgentsTakeNoThreads(t *testing.T) {
	const agents = 40
	before := statusNumber(t, os.Getpid(), "Threads:")
	for range agents {
		startAgent(t, shell("cat"))
	}
	if added := statusNumber(t, os.Getpid(), "Threads:") - before; added > agents/2 {
		t.Errorf("%d agents took %d threads, want at most %d", agents, added, agents/2)
	}
}

func BenchmarkIdleAgent(b *testing.B) {
	var privateKiB int
	for b.Loop() {
		p, _ := startAgent(b, shell("cat"))
		privateKiB = statusNumber(b, p.supervisor.process.Pid, "RssAnon:")
		p.Stop()
		p.Stdout.Close()
	}
	b.ReportMetric(float64(privateKiB), "KiB/supervisor")
}

// statusNumber returns the number that follows a label in a process's status file.
func statusNumber(t testing.TB, pid int, label string) int {
	t.Helper()
	number, ok := readNumber(os.DirFS("/proc"), fmt.Sprint(pid, "/status"), label)
	if !ok {
		t.Fatalf("process %d has no %s", pid, label)
	}
	return int(number)
}

func TestAvailableMemoryRespectsCgroupLimits(t *testing.T) {
	// The system has 8 KiB available. The process is in the group /a/b of version 2, and in /docker/x of version 1.
	// A group allows its limit less its usage, and the cache "inactive_file" does not count as usage.
	const v1, v2 = "sys/fs/cgroup/memory/", "sys/fs/cgroup/"
	for name, c := range map[string]struct {
		files map[string]string
		want  uint64
	}{
		"no limit": {map[string]string{
			v2 + "a/b/memory.max":        "max\n",
			v1 + "memory.limit_in_bytes": "9223372036854771712\n", // This is how version 1 says "no limit".
		}, 8 << 10},
		"a limit on the parent group, with cache": {map[string]string{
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

package proc

import (
	"net"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"
)

// listen returns a socket's path, and a function that gives the next caller's pid.
func listen(t *testing.T) (string, func() int) {
	t.Helper()
	dir, err := os.MkdirTemp("", "peer") // The path of t.TempDir can be too long for a socket.
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: dir + "/socket"})
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	must(t, listener.SetDeadline(time.Now().Add(testTimeout)))
	return dir + "/socket", func() int {
		conn, err := listener.AcceptUnix()
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		pid, uid, err := PeerPID(conn)
		if err != nil || uid != os.Getuid() {
			t.Fatalf("got uid %d, %v", uid, err)
		}
		return pid
	}
}

func TestAPersonIsNoDescendant(t *testing.T) {
	startAgent(t, shell("cat")) // A supervisor is running, but the person's process is not below it.
	socket, accept := listen(t)
	person := exec.Command(os.Args[0], "dial", socket)
	must(t, person.Start())
	pid := accept()
	if pid != person.Process.Pid || IsSupervised(pid) || IsSupervised(os.Getpid()) {
		t.Errorf("pid %d, want %d; supervised: %v, want false", pid, person.Process.Pid, IsSupervised(pid))
	}
	must(t, person.Process.Kill())
	waitUntil(t, "a dead peer to count as supervised", func() bool { return IsSupervised(pid) })
	_ = person.Wait()
	if !IsSupervised(pid) || !IsSupervised(0) {
		t.Error("a process that does not exist must count as supervised")
	}
}

func TestDescendantsAreKnown(t *testing.T) {
	scripts := map[string]string{"child": `"$SELF" dial $SOCKET & cat`, "orphan": `("$SELF" dial $SOCKET &); cat`}
	if runtime.GOOS == "linux" {
		scripts["detached"] = `"$SELF" detach "exec '$SELF' dial $SOCKET"; cat`
	}
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			socket, accept := listen(t)
			startAgent(t, shell("SOCKET="+socket+"; "+script))
			if pid := accept(); !IsSupervised(pid) || !alive(pid) {
				t.Errorf("supervised: %v; alive: %v; want both", IsSupervised(pid), alive(pid))
			}
		})
	}
}

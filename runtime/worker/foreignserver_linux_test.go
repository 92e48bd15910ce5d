package worker

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
)

func TestACheckIsNotAnsweredByAServerInTheCheckout(t *testing.T) {
	r := newHarness(t)
	defer func(was time.Duration) { foreignServerWait = was }(foreignServerWait)
	foreignServerWait = 0
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			// Closing with input unread would reset the connection, which takes it out of the table of sockets at once.
			_ = conn.CloseWrite()
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	}()
	// A process in the checkout holds the socket too, as the user's own server would.
	socket, err := listener.File()
	must(t, err)
	defer socket.Close()
	holder := exec.Command("sleep", "600")
	holder.Dir, holder.ExtraFiles = r.repo.Path, []*os.File{socket}
	must(t, holder.Start())
	must(t, syscall.SetNonblock(int(socket.Fd()), true)) // Passing the socket on has made it blocking.
	defer func() { _ = holder.Process.Kill(); _ = holder.Wait() }()

	r.passes(fmt.Sprintf("echo %s", listener.Addr()))
	job := &core.CheckJob{At: core.Point{Commit: r.repo.Head()}}
	job.Commands = []string{fmt.Sprintf("git ls-remote git://%s/x; true", listener.Addr())}
	end := r.perform(t.Context(), core.Effect{Job: &core.Job{ID: "check.1", Check: job}}).(core.JobEnded)
	if !strings.Contains(end.Error, fmt.Sprintf("process %d in %s listens", holder.Process.Pid, r.repo.Path)) {
		t.Errorf("%+v", end)
	}
}

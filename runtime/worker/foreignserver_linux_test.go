package worker

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

// TestServerProcess acts as the user's own server when another test starts it as a child process. The variable
// SERVER_ENDS says how it ends each connection: "close" or "reset".
func TestServerProcess(t *testing.T) {
	ending := os.Getenv("SERVER_ENDS")
	if ending == "" {
		t.Skip("it is the child process of another test")
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	fmt.Println(listener.Addr())
	for {
		conn, err := listener.AcceptTCP()
		must(t, err)
		if ending == "reset" {
			_ = conn.SetLinger(0) // This makes Close reset the connection.
		} else {
			_ = conn.CloseWrite()
			_, _ = io.Copy(io.Discard, conn)
		}
		conn.Close()
	}
}

func TestACheckIsNotAnsweredByAServerInTheCheckout(t *testing.T) {
	usualWait := foreignServerWait
	defer func() { foreignServerWait = usualWait }()
	foreignServerWait = 0
	for _, ending := range []string{"close", "reset"} {
		t.Run(ending, func(t *testing.T) {
			h := newHarness(t)
			self, err := os.Executable()
			must(t, err)
			server := exec.Command(self, "-test.run=^TestServerProcess$")
			server.Dir = h.repo.Path
			server.Env = []string{"SERVER_ENDS=" + ending}
			output, err := server.StdoutPipe()
			must(t, err)
			must(t, server.Start())
			defer func() {
				_ = server.Process.Kill()
				_ = server.Wait()
			}()
			address, _, err := bufio.NewReader(output).ReadLine()
			must(t, err)

			// A check that names the port passes as long as it does not connect. The next one connects.
			h.passes(fmt.Sprintf("echo %s", address))
			job := &core.CheckJob{At: core.Point{Commit: h.repo.Head()}}
			h.repo.Write(".env", fmt.Sprintf("SERVER=%s", address))
			h.environment.Copy = []string{".env"}
			job.Commands = []string{". ./.env; git ls-remote git://$SERVER/x; true"}
			end := h.perform(t.Context(), core.Effect{Job: &core.Job{ID: "check.1", Check: job}}).(core.JobEnded)
			if !strings.Contains(end.Error, fmt.Sprintf("process %d in %s listens", server.Process.Pid, h.repo.Path)) {
				t.Errorf("want an error that names the server's process, got %+v", end)
			}
		})
	}
}

package proc

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/alecthomas/chroma/v2/lexers" // The supervisor must start cheaply even with this linked in.
	"go.uber.org/goleak"

	"github.com/muster/muster/runtime/proc/internal/tree"
)

const testTimeout = 20 * time.Second

// subprograms are the programs that this binary acts as when a test starts it as `binary NAME ARG`.
var subprograms = map[string]func(arg string) error{
	// This one waits for a line on stdin, and then runs a script under a supervisor.
	"daemon": func(script string) error {
		fmt.Println("ready")
		if _, err := fmt.Scanln(); err != nil {
			return err
		}
		spec := shell(script)
		spec.Output = os.Stdout
		_, err := Run(context.Background(), spec)
		return err
	},
	// This one connects to a unix socket, and stays until the other side closes it.
	"dial": func(socket string) error {
		conn, err := net.Dial("unix", socket)
		if err == nil {
			_, err = io.Copy(io.Discard, conn)
		}
		return err
	},
	// This one starts a script as an orphan in a new session, and prints its pid.
	"detach": func(script string) error {
		cmd := exec.Command("/bin/sh", "-c", "("+script+") & echo $!")
		cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
		cmd.Stdout, cmd.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
		return cmd.Run()
	},
}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && subprograms[os.Args[1]] != nil {
		if err := subprograms[os.Args[1]](os.Args[2]); err != nil {
			fmt.Println(err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
	// The parallel tests only wait for grace periods, so they can all run at once.
	_ = flag.Set("test.parallel", "10") // The value is valid.
	goleak.VerifyTestMain(m)
}

// shell returns the Spec of a shell script. In the script, $SELF is this binary.
func shell(script string) Spec {
	self, _ := os.Executable()
	return Spec{Argv: []string{"sh", "-c", script}, Dir: "/", Env: []string{"PATH=" + os.Getenv("PATH"), "SELF=" + self}}
}

// run returns a command's output, without the white space around it, and its exit.
func run(t testing.TB, spec Spec) (string, Exit) {
	t.Helper()
	var output strings.Builder
	spec.Output = &output
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	defer cancel()
	exit, err := Run(ctx, spec)
	if err != nil {
		t.Fatalf("%v; output: %s", err, &output)
	}
	return strings.TrimSpace(output.String()), exit
}

func startAgent(t testing.TB, spec Spec) (*Process, *bufio.Reader) {
	t.Helper()
	spec.Agent = true
	p, err := Start(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		p.Stop()
		p.Stdout.Close()
	})
	return p, bufio.NewReader(p.Stdout)
}

func readLine(t testing.TB, r *bufio.Reader) string {
	t.Helper()
	line, err := r.ReadString('\n')
	if err != nil {
		t.Fatalf("read a line: %v after %q", err, line)
	}
	return strings.TrimSpace(line)
}

func parsePID(t testing.TB, text string) int {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func alive(pid int) bool {
	p, ok := tree.Find(pid)
	return ok && !p.Zombie
}

func waitUntil(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.After(testTimeout)
	for tick := time.Tick(time.Millisecond); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startDaemon starts a process that stands in for the daemon, and returns it with its output. Once the process is
// ready, beforeScript is called. The process then runs the script under a supervisor.
func startDaemon(t *testing.T, binary, script string, beforeScript func()) (*exec.Cmd, *bufio.Reader) {
	t.Helper()
	daemon := exec.Command(binary, "daemon", script)
	stdin, err := daemon.StdinPipe()
	must(t, err)
	stdout, err := daemon.StdoutPipe()
	must(t, err)
	must(t, daemon.Start())
	t.Cleanup(func() {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	})
	output := bufio.NewReader(stdout)
	readLine(t, output)
	beforeScript()
	_, err = fmt.Fprintln(stdin)
	must(t, err)
	return daemon, output
}

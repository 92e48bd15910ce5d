package proc

import (
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// stubbornProcessScript returns a script that starts a process and prints its pid. The process ignores SIGTERM and
// SIGHUP. On Linux it has also left the session, lost its parent and cleared its environment.
func stubbornProcessScript() string {
	if runtime.GOOS == "linux" {
		return `"$SELF" detach 'trap "" TERM HUP; exec sleep 60'`
	}
	return `(trap "" TERM HUP; sleep 60 & echo $!)`
}

func TestStopGoesInStages(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script string
		exit   Exit
	}{
		"stdin":   {"echo; cat; exit 3", Exit{Code: 3}},
		"SIGTERM": {"trap 'exit 4' TERM; echo; sleep 60 & wait", Exit{Code: 4}},
		"stopped": {"trap 'exit 5' TERM; echo; kill -STOP $$; sleep 60", Exit{Code: 5}},
		"SIGKILL": {"trap '' TERM; echo; sleep 60", Exit{Code: -1, Signal: syscall.SIGKILL}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, stdout := startAgent(t, shell(c.script))
			readLine(t, stdout) // Each script prints an empty line when it is ready to be stopped.
			p.Stop()
			if exit := p.Wait(); exit != c.exit || alive(p.pid) {
				t.Errorf("got %v, want %v", exit, c.exit)
			}
		})
	}
}

func TestNothingOutlivesItsAgent(t *testing.T) {
	t.Parallel()
	for name, ending := range map[string]string{
		"exits":                     "exit",
		"crashes":                   "kill -9 $$",
		"is stopped":                "sleep 60",
		"terminates its supervisor": "kill $PPID; sleep 60",
		"kills its supervisor":      "kill -9 $PPID; sleep 60",
		"suspends its supervisor":   "kill -STOP $PPID",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// cat holds the ending back until Stop closes the agent's standard input.
			p, stdout := startAgent(t, shell(stubbornProcessScript()+"; cat; "+ending))
			leftover := parsePID(t, readLine(t, stdout))
			if !alive(leftover) {
				t.Fatal("the leftover did not start")
			}
			p.Stop()
			if alive(leftover) || alive(p.pid) {
				t.Error("a process survived")
			}
		})
	}
}

func TestAnAgentMayKillItsSupervisorAtOnce(t *testing.T) {
	for range 20 {
		// This is a race: the process either fails to start or is killed.
		if exit, _ := Run(t.Context(), shell("kill -9 $PPID; sleep 60")); exit.Code != -1 {
			t.Fatalf("got %v, want the code -1", exit)
		}
	}
}

func TestNothingOutlivesTheDaemon(t *testing.T) {
	daemon, output := startDaemon(t, os.Args[0], "echo $PPID; echo $$; "+stubbornProcessScript()+"; sleep 60", func() {})
	supervisorPID := parsePID(t, readLine(t, output))
	agentPID := parsePID(t, readLine(t, output))
	leftoverPID := parsePID(t, readLine(t, output))
	must(t, daemon.Process.Kill())
	for _, pid := range []int{supervisorPID, agentPID, leftoverPID} {
		waitUntil(t, "a process to end", func() bool { return !alive(pid) })
	}
}

func TestRunEndsAServerThatHoldsTheTerminal(t *testing.T) {
	output, exit := run(t, shell(stubbornProcessScript()))
	if !exit.Success() || alive(parsePID(t, output)) {
		t.Errorf("got %v, and the server is alive: %v", exit, alive(parsePID(t, output)))
	}
}

func TestLeftoversCanBeKept(t *testing.T) {
	var output strings.Builder
	// The leftover waits for a line on the FIFO "go". It then prints about 100 KB, and creates the file "spoke".
	spec := shell(
		`mkfifo go; (read x <go; i=0; while [ $i -lt 9000 ]; do echo 0123456789; i=$((i+1)); done; : >spoke; sleep 60) & echo $!`,
	)
	spec.Dir, spec.KeepLeftovers, spec.Output = t.TempDir(), true, &output
	p, err := Start(spec)
	must(t, err)
	defer p.Stop()
	if exit := p.Wait(); !exit.Success() {
		t.Fatal(exit)
	}
	atExit := output.String()
	server := parsePID(t, atExit)
	must(t, os.WriteFile(spec.Dir+"/go", []byte("\n"), 0))
	waitUntil(t, "the server to write more than a terminal holds", func() bool {
		_, err := os.Stat(spec.Dir + "/spoke")
		return err == nil
	})
	p.Stop()
	if alive(server) || output.String() != atExit {
		t.Errorf("alive: %v; %d bytes came after Wait", alive(server), output.Len()-len(atExit))
	}
}

func TestWaitReturnsThoughALeftoverNeverStopsWriting(t *testing.T) {
	spec := shell("while :; do echo more; done & exit 6")
	spec.KeepLeftovers = true
	if _, exit := run(t, spec); exit.Code != 6 {
		t.Errorf("got %v, want exit code 6", exit)
	}
}

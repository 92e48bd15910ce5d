package proc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/muster/muster/runtime/proc/internal/supervisor"
	"github.com/muster/muster/runtime/proc/internal/tree"
)

// stopTimeout is how long a supervisor has to stop its child's processes. After that, the daemon kills the supervisor
// and ends them itself.
const stopTimeout = supervisor.StopGrace + 2*time.Second

// The keys of supervisors are the pids of all supervisors that have not been reaped.
var supervisors sync.Map

// A supervisorConn is the daemon's connection to one supervisor. The daemon waits on its socket,
// because waiting for the process would take a thread.
type supervisorConn struct {
	process *os.Process
	control *os.File
	reports *bufio.Reader
	mark    tree.Mark
}

// childFiles are the descriptors that a child starts with.
type childFiles struct{ stdin, stdout, stderr, terminal *os.File }

// startSupervisor starts a supervisor, which starts the child. It returns once the child runs, with the child's pid.
func startSupervisor(request supervisor.Request, c *Confinement, child childFiles) (*supervisorConn, int, error) {
	ours, theirs, err := socketPair(syscall.SOCK_STREAM)
	if err != nil {
		return nil, 0, err
	}
	request.Mark = tree.NewMark(rand.Uint64())
	// The order of these files gives them the descriptor numbers that package supervisor expects.
	files := []*os.File{child.stdin, child.stdout, child.stderr, theirs, child.terminal}
	process, err := spawnSupervisor(c, request.Mark, files)
	theirs.Close()
	if err != nil {
		ours.Close()
		return nil, 0, err
	}
	supervisors.Store(process.Pid, nil)
	conn := &supervisorConn{process: process, control: ours, reports: bufio.NewReaderSize(ours, 64), mark: request.Mark}
	pid, err := conn.send(request)
	if err != nil {
		conn.close()
		return nil, 0, err
	}
	return conn, pid, nil
}

// spawnSupervisor starts a supervisor's process in the way that the confinement calls for.
func spawnSupervisor(c *Confinement, mark tree.Mark, files []*os.File) (*os.Process, error) {
	if c != nil && c.Mechanism == Namespace {
		return c.Namespaces.startSupervisor(files, c.Sibling)
	}
	if c != nil && (c.Mechanism == Landlock || c.Mechanism == LandlockFiles) {
		ruleset, err := landlockRuleset(c)
		if err != nil {
			return nil, err
		}
		defer ruleset.Close()
		files = append(files, ruleset)
	}
	if c != nil && c.Mechanism == Landlock {
		toGuard, err := startGuard(c, mark)
		if err != nil {
			return nil, err
		}
		defer toGuard.Close()
		files = append(files, toGuard)
	}
	return startSelf(
		supervisor.Name,
		files,
		&syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: supervisor.TerminalFD},
	)
}

// startSelf starts this binary again, with name as its argv[0]. Package supervisor recognises the name, and takes
// the process over.
func startSelf(name string, files []*os.File, attr *syscall.SysProcAttr) (*os.Process, error) {
	path, err := ownBinaryPath()
	if err != nil {
		return nil, fmt.Errorf("find muster's own binary: %w", err)
	}
	return os.StartProcess(path, []string{name}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{"GOMAXPROCS=1"},
		Files: files,
		Sys:   attr,
	})
}

// socketPair returns two connected unix sockets. This process keeps ours, and passes theirs to a child.
func socketPair(kind int) (ours, theirs *os.File, err error) {
	fds, err := closeOnExecPair(func() ([2]int, error) { return syscall.Socketpair(syscall.AF_UNIX, kind, 0) })
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs = os.NewFile(uintptr(fds[1]), "control")
	ours, err = polledFile(fds[0], "control")
	if err != nil {
		theirs.Close()
	}
	return ours, theirs, err
}

// polledFile wraps fd in a non-blocking file, so that a read which waits takes up no thread. It closes fd if it fails.
func polledFile(fd int, name string) (*os.File, error) {
	if err := syscall.SetNonblock(fd, true); err != nil {
		syscall.Close(fd)
		return nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(fd), name), nil
}

// send gives the supervisor its request, and returns the child's pid or the reason why the child did not start.
func (c *supervisorConn) send(request supervisor.Request) (pid int, err error) {
	var report supervisor.Report
	_, err = c.control.Write(request.Encode())
	if err == nil {
		// The child runs before the report is written, and may suspend its supervisor with SIGSTOP. The timer resumes it.
		resumeTimer := time.AfterFunc(time.Second, c.resume)
		report, err = supervisor.ReadReport(c.reports)
		resumeTimer.Stop()
	}
	errno := syscall.Errno(report.Value)
	name := request.Argv[0]
	switch {
	case err != nil:
		return 0, fmt.Errorf("its supervisor ended early: %w", err)
	case !report.Failed():
		return report.Value, nil
	case report.Step == supervisor.StepFind:
		return 0, missingProgram(name)
	case report.Step != supervisor.StepExec:
		return 0, fmt.Errorf("%s: %w", report.Step, errno)
	case errors.Is(errno, syscall.ENOENT), errors.Is(errno, syscall.ENOEXEC):
		const advice = "%v: check that %s is built for this system, or that its #! line names an installed program"
		return 0, notFoundError(fmt.Sprintf(advice, errno, name))
	default:
		return 0, errno
	}
}

// awaitExit returns the child's status, or false if the supervisor died first.
func (c *supervisorConn) awaitExit() (syscall.WaitStatus, bool) {
	report, err := supervisor.ReadReport(c.reports)
	return syscall.WaitStatus(report.Value), err == nil
}

// The next three methods fail only if the supervisor has gone, and close deals with that.

func (c *supervisorConn) resume() { _ = c.process.Signal(syscall.SIGCONT) }

func (c *supervisorConn) kill() { _ = c.process.Kill() }

func (c *supervisorConn) askToStop() {
	_, _ = c.control.Write([]byte{0}) // Any byte after the request asks for a stop.

	c.resume() // The child may have suspended its supervisor with SIGSTOP.
}

// close waits for the supervisor to end. If it died before it had ended the child's processes, the daemon ends them.
func (c *supervisorConn) close() {
	_, err := supervisor.ReadReport(c.reports) // The last report says that all the child's processes have ended.
	if err != nil {
		orphans := tree.New(c.process.Pid, c.mark)
		orphans.End(supervisor.LeftoverGrace, orphans.Empty)
	}
	_, _ = io.Copy(io.Discard, c.reports) // This waits for the supervisor's exit, which closes the socket.
	supervisors.Delete(c.process.Pid)
	_, _ = c.process.Wait() // Its own exit status says nothing that the reports did not.
	c.control.Close()
}

// Package supervisor is the small process between the daemon and each child. It confines the child and starts it.
// It ends the child's descendants when the daemon asks or has gone. It also ends them when the child exits, unless
// the request has KeepLeftovers. The package also holds the process that keeps a workspace's namespaces.
//
// Both processes are the muster binary, started under a special name. This package's init function recognises the name,
// does the process's work, and exits before main is reached.
//
// Go initialises packages in the order of their import paths, once their own imports are ready. This package therefore
// runs before the costly ones, such as the syntax highlighter. That holds only while it imports a few low-level
// packages, and not path/filepath. A test in proc checks this.
package supervisor

import (
	"bufio"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/muster/muster/runtime/proc/internal/tree"
)

// These are the times between SIGTERM and SIGKILL.
const (
	StopGrace     = 2 * time.Second        // StopGrace applies when the daemon asks for a stop.
	LeftoverGrace = 200 * time.Millisecond // LeftoverGrace applies in the other cases, such as when the child exits.
)

func init() {
	if len(os.Args) != 1 {
		return
	}
	switch os.Args[0] {
	case Name:
		supervise()
	case HolderName:
		holdNamespaces()
	default:
		return
	}
	syscall.Exit(0) // os.Exit would run the hooks of the race detector and of coverage.
}

type supervisor struct {
	control *os.File
	tree    *tree.Tree
	child   int                // This is the child's pid. It is zero once the child has been reaped.
	exits   chan os.Signal     // It receives SIGCHLD.
	quit    chan os.Signal     // It receives the signals that ask the supervisor itself to end.
	stop    chan time.Duration // It receives the result of awaitStop.
}

// supervise is the main function of a supervisor.
func supervise() {
	syscall.CloseOnExec(controlFD)
	syscall.CloseOnExec(TerminalFD)
	const noMark = 0
	s := supervisor{
		control: os.NewFile(controlFD, "control"),
		tree:    tree.New(os.Getpid(), noMark),
		exits:   make(chan os.Signal, 1),
		quit:    make(chan os.Signal, 1),
		stop:    make(chan time.Duration, 1),
	}
	fromDaemon := bufio.NewReader(s.control)
	request, err := readRequest(fromDaemon)
	if err != nil {
		return
	}
	signal.Notify(s.exits, syscall.SIGCHLD)
	signal.Notify(s.quit, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)

	started := prepare(request)
	if !started.Failed() {
		// Privileges belong to a thread. Only the thread that forks gives them up,
		// so the child cannot reach into the supervisor.
		started = onOwnThread(func() Report { return startChild(request) })
	}
	s.report(started)
	if !started.Failed() {
		s.child = started.Value
		// The child's pipes must close when the child ends, so the supervisor closes its own copies.
		_ = syscall.Close(syscall.Stdin)
		_ = syscall.Close(syscall.Stdout)
		go func() { s.stop <- awaitStop(fromDaemon) }()
		grace := s.watch(request.KeepLeftovers)
		s.tree.End(grace, s.allEnded)
	}
	if s.child == 0 {
		// The child has been reaped, or never started. If it is still running, this last report is left out, and the
		// daemon then tries to end the child's processes itself.
		s.report(Report{})
	}
}

// watch returns when the child's processes are to be ended. It returns the time that they get to exit.
func (s *supervisor) watch(keepLeftovers bool) time.Duration {
	for {
		select {
		case <-s.exits:
			s.reap()
			if s.child != 0 {
				continue
			}
			if !keepLeftovers || (s.allEnded() && !namespaceIsShared()) {
				return LeftoverGrace
			}
		case <-s.quit:
			return LeftoverGrace
		case grace := <-s.stop:
			return grace
		}
	}
}

// namespaceIsShared reports whether this is the first process of a PID namespace that others still run in.
// Its exit would kill them.
func namespaceIsShared() bool {
	const everyProcess, onlyCheck = -1, 0
	return os.Getpid() == 1 && syscall.Kill(everyProcess, onlyCheck) == nil
}

// awaitStop blocks until the daemon asks for a stop or dies. It returns the time that the processes get to exit.
func awaitStop(fromDaemon *bufio.Reader) time.Duration {
	_, err := fromDaemon.ReadByte()
	if err != nil {
		return LeftoverGrace
	}
	return StopGrace
}

// onOwnThread runs a function on a thread that ends with it.
func onOwnThread(run func() Report) Report {
	result := make(chan Report)
	go func() {
		// The thread is never unlocked, so the runtime ends it with this goroutine.
		runtime.LockOSThread()
		result <- run()
	}()
	return <-result
}

// startChild confines the calling thread and starts the child from it. It reports the child's pid, or the step that
// failed.
func startChild(r Request) Report {
	restricted := restrictThread(r)
	if restricted.Failed() {
		return restricted
	}
	if err := syscall.Chdir(r.Dir); err != nil {
		return reportIfFailed("enter the working folder "+r.Dir, err)
	}
	program, found := firstExecutable(r.Programs)
	if !found {
		return reportIfFailed(StepFind, syscall.ENOENT)
	}
	// The supervisor leads the session, so no process gets SIGHUP when the child exits.
	pid, err := syscall.ForkExec(program, r.Argv, &syscall.ProcAttr{
		Env:   r.Env,
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Foreground: true, Ctty: TerminalFD},
	})
	if err != nil {
		return reportIfFailed(StepExec, err)
	}
	return Report{Value: pid}
}

func firstExecutable(paths []string) (string, bool) {
	const execute = 1
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil && !info.IsDir() && syscall.Access(path, execute) == nil {
			return path, true
		}
	}
	return "", false
}

// reap collects the children that have exited, and reports whether none is left.
func (s *supervisor) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return errors.Is(err, syscall.ECHILD)
		}
		if pid == s.child {
			s.child = 0
			s.report(Report{Value: int(status)})
		}
	}
}

// allEnded reaps the children that have exited, and reports whether all the child's processes have ended.
func (s *supervisor) allEnded() bool {
	return s.reap() && (adoptsOrphans || s.tree.Empty())
}

func (s *supervisor) report(r Report) {
	_, _ = s.control.Write(r.encode()) // If the daemon has gone, awaitStop notices.
}

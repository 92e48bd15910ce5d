// Package supervisor is the small process between the daemon and each child:
// it confines the child, starts it, and ends all that stems from it when the
// child exits, the daemon asks, or the daemon is gone.
//
// It is this same binary, taken over in init. Go initialises ready packages in
// order of import path, so this one runs before the costly ones, such as the
// syntax highlighter's, as long as it keeps to a few low-level imports and
// path/filepath is not among them. A test in proc holds this.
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

// The time between SIGTERM and SIGKILL.
const (
	StopGrace     = 2 * time.Second        // when the daemon asks for a stop
	LeftoverGrace = 200 * time.Millisecond // when the child or the daemon has gone
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == Name {
		supervise()
		syscall.Exit(0) // os.Exit would run the race detector's and coverage's hooks
	}
}

type supervisor struct {
	control     *os.File
	tree        *tree.Tree
	child       int // zero once reaped
	exits, quit chan os.Signal
	stop        chan time.Duration
}

func supervise() {
	syscall.CloseOnExec(controlFD)
	s := supervisor{
		control: os.NewFile(controlFD, "control"),
		tree:    tree.New(os.Getpid(), 0),
		exits:   make(chan os.Signal, 1),
		quit:    make(chan os.Signal, 1),
		stop:    make(chan time.Duration, 1),
	}
	fromDaemon := bufio.NewReader(s.control)
	order, err := readOrder(fromDaemon)
	if err != nil {
		return
	}
	signal.Notify(s.exits, syscall.SIGCHLD)
	signal.Notify(s.quit, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)

	started := start(order)
	s.report(started)
	if started.Step == "" && len(order.Argv) > 0 {
		s.child = started.Value
		// The child's pipes must end with the child. The terminal stays open.
		_, _ = syscall.Close(0), syscall.Close(1)
		go func() { s.stop <- awaitStop(fromDaemon) }()
		s.tree.End(s.watch(order.KeepLeftovers), s.gone)
	}
	if s.child == 0 {
		s.report(Report{})
	}
}

// watch returns when the tree is to be ended, with the grace due.
func (s *supervisor) watch(keepLeftovers bool) time.Duration {
	for {
		select {
		case <-s.exits:
			s.reap()
			if s.child == 0 && (!keepLeftovers || s.gone()) {
				return LeftoverGrace
			}
		case <-s.quit:
			return LeftoverGrace
		case grace := <-s.stop:
			return grace
		}
	}
}

// awaitStop blocks until the daemon asks for a stop or dies, and returns the grace due.
func awaitStop(fromDaemon *bufio.Reader) time.Duration {
	if _, err := fromDaemon.ReadByte(); err != nil {
		return LeftoverGrace
	}
	return StopGrace
}

func start(o Order) Report {
	if r := prepare(o); r.Step != "" {
		return r
	}
	// Privileges belong to a thread. This one gives them up, forks and, never
	// being unlocked, ends, which leaves the supervisor out of its child's reach.
	result := make(chan Report)
	go func() {
		runtime.LockOSThread()
		result <- spawn(o)
	}()
	return <-result
}

func spawn(o Order) Report {
	if r := restrictThread(o); r.Step != "" || len(o.Argv) == 0 {
		return r
	}
	// The supervisor leads the session, so the child's exit hangs up on nobody.
	pid, err := syscall.ForkExec(o.Path, o.Argv, &syscall.ProcAttr{
		Dir:   o.Dir,
		Env:   o.Env,
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Foreground: true, Ctty: 2},
	})
	if err != nil {
		return outcome(StepExec, err)
	}
	return Report{Value: pid}
}

// outcome is the report of a step, which is empty if err is nil.
func outcome(step string, err error) Report {
	if err == nil {
		return Report{}
	}
	errno := syscall.EINVAL
	errors.As(err, &errno)
	return Report{Value: int(errno), Step: step}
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

func (s *supervisor) gone() bool {
	return s.reap() && (adoptsOrphans || s.tree.Empty())
}

func (s *supervisor) report(r Report) {
	_, _ = s.control.Write(r.encode()) // awaitStop notices a daemon that has gone
}

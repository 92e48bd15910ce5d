// Package proc starts, confines and ends the processes of agents and checks, and those of the install, setup, teardown
// and notify commands.
//
// Each child runs under a supervisor, which is this same binary started again. Importing this package is enough to let
// a binary act as one. The supervisor ends all of the child's descendants when the child or the daemon ends. On Linux
// it finds them even if they have detached themselves.
//
// macOS lets no process adopt orphans. There the supervisor ends the processes of its own session, and their
// descendants. It misses a process that has both left the session and lost its parent.
package proc

import (
	"context"
	"fmt"
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Spec says what to start. The child's controlling terminal is a PTY. Unless the child is interactive, that PTY is
// also its stderr, and a read from it gives end of file at once, so that no program waits at a prompt.
type Spec struct {
	// Argv[0] is looked up on Env's PATH or, if it holds a slash, from Dir. All paths are as the child sees them.
	Argv []string
	Dir  string
	// Env is the child's environment, to which nothing of this process's is added. The last value of a name wins. Start
	// sets PWD, and for a command the variables that turn off pagers and git's prompts.
	Env []string
	// Confinement is nil if the child is not confined.
	Confinement *Confinement
	// Output, if it is not nil, gets what is written to the terminal, byte for byte. It gets all of that
	// before Wait returns, and nothing afterwards.
	Output io.Writer

	// Agent connects the child's stdin and stdout to the pipes Process.Stdin and Process.Stdout. Otherwise the child is
	// a command, whose stdout is the terminal and whose pagers are turned off.
	Agent bool
	// Input is what a command reads from its stdin.
	Input []byte

	// Interactive connects the child to this process's own stdin, stdout and stderr, for a person to work with.
	// Output and Input are then ignored.
	Interactive bool

	// KeepLeftovers lets the processes that the child leaves running live until Stop.
	KeepLeftovers bool
}

// An Exit is how a child ended.
type Exit struct {
	Code   int            // Code is -1 if a signal ended the child.
	Signal syscall.Signal // Signal is zero if no signal ended the child.
}

// Success reports whether the child exited with code 0.
func (e Exit) Success() bool { return e == Exit{} }

// String gives "exit code 7" or "signal SIGKILL".
func (e Exit) String() string {
	if e.Signal == 0 {
		return fmt.Sprintf("exit code %d", e.Code)
	}
	name := unix.SignalName(e.Signal)
	if name != "" {
		return "signal " + name
	}
	return fmt.Sprintf("signal %d", int(e.Signal))
}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: -1, Signal: status.Signal()}
	}
	return Exit{Code: status.ExitStatus()}
}

// Run runs a command, and ends whatever it leaves running. A command that fails is not an error. The error says that
// the command could not start, or that ctx ended it.
func Run(ctx context.Context, spec Spec) (Exit, error) {
	if ctx.Err() != nil {
		return Exit{Code: -1}, context.Cause(ctx)
	}
	p, err := Start(spec)
	if err != nil {
		return Exit{Code: -1}, err
	}
	defer p.Stop()
	return p.Await(ctx)
}

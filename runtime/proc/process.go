package proc

import (
	"context"
	"os"
	"sync"
	"syscall"
	"time"
)

// stdinGrace is how long an agent has to exit by itself after its stdin is closed.
const stdinGrace = 500 * time.Millisecond

// A Process is a child with all its descendants. Its methods may be called
// from any goroutine, and more than once.
type Process struct {
	// Stdin and Stdout are an agent's pipes. They are in blocking mode, so the Go runtime's network poller does not watch
	// them. Stdin is closed when the process ends. Stdout may still hold the agent's last output then, so the caller
	// closes it.
	Stdin, Stdout *os.File

	pid        int // pid is counted in the child's own PID namespace, if it has one.
	supervisor *supervisorConn
	terminal   *terminal
	input      *os.File // input is the writing end of a command's stdin, if the command has Input.
	exit       Exit
	exited     chan struct{} // It is closed when exit is set and the output is delivered.
	gone       chan struct{} // It is closed when no process or descriptor is left.
	stopping   sync.Once
}

// AllExited is closed when the child and all that it left running have ended.
func (p *Process) AllExited() <-chan struct{} { return p.gone }

// Done is closed when Wait would return.
func (p *Process) Done() <-chan struct{} { return p.exited }

// Wait returns once the child has exited and its output is delivered. Unless the Spec keeps them, the processes that
// it left running have ended too.
func (p *Process) Wait() Exit {
	<-p.exited
	return p.exit
}

// Await is like Wait. If ctx ends first, it stops the process, and also returns the cause.
func (p *Process) Await(ctx context.Context) (Exit, error) {
	select {
	case <-p.exited:
		return p.exit, nil
	case <-ctx.Done():
		p.Stop()
		return p.exit, context.Cause(ctx)
	}
}

// Stop closes an agent's stdin, then sends SIGTERM to every process in the
// tree, then SIGKILL. It returns as soon as all are gone.
func (p *Process) Stop() {
	p.stopping.Do(func() {
		if p.Stdin != nil {
			p.Stdin.Close()
			if closedWithin(p.gone, stdinGrace) {
				return
			}
		}
		p.supervisor.askToStop()
		if !closedWithin(p.gone, stopTimeout) {
			p.supervisor.kill()
		}
	})
	<-p.gone
}

// watch waits for the child to exit, and cleans up after it. If the leftover processes are kept, it closes p.exited as
// soon as the child's output is delivered. Otherwise it does so after the clean-up.
func (p *Process) watch(keepLeftovers bool) {
	status, reported := p.supervisor.awaitExit()
	if reported {
		p.exit = exitOf(status)
	} else {
		p.exit = Exit{Code: -1, Signal: syscall.SIGKILL} // The supervisor died, so close ends the child.
	}
	if keepLeftovers && reported {
		p.terminal.flush()
		close(p.exited)
	} else {
		defer close(p.exited)
	}
	p.supervisor.close()
	p.terminal.close()
	closeAll(p.Stdin, p.input)
	close(p.gone)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func closedWithin(c <-chan struct{}, limit time.Duration) bool {
	select {
	case <-c:
		return true
	case <-time.After(limit):
		return false
	}
}

// closeAll closes the files. A file may be nil, or closed already.
func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

package proc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/muster/muster/runtime/proc/internal/supervisor"
)

// Start starts a child. If the program is missing or cannot run here, the error is exec.ErrNotFound.
func Start(spec Spec) (*Process, error) {
	if len(spec.Argv) == 0 {
		return nil, errors.New("start a process: the command is empty")
	}
	p, err := start(spec)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Argv[0], err)
	}
	return p, nil
}

func start(spec Spec) (*Process, error) {
	order, err := orderFor(spec)
	if err != nil {
		return nil, err
	}
	box, err := spec.Confinement.sandbox()
	if err != nil {
		return nil, err
	}
	defer box.close()
	return launch(spec, order, box)
}

func orderFor(spec Spec) (order supervisor.Order, err error) {
	if slices.ContainsFunc(
		slices.Concat(spec.Argv, spec.Env),
		func(s string) bool { return strings.Contains(s, "\x00") },
	) {
		return order, errors.New("an argument or environment variable holds a NUL byte")
	}
	dir, err := filepath.Abs(spec.Dir)
	if err == nil {
		_, err = os.Stat(dir + "/")
	}
	if err != nil {
		return order, fmt.Errorf("enter the working folder: %w", err)
	}
	name := spec.Argv[0]
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	path, err := LookPath(name, spec.Env)
	return supervisor.Order{
		Path:          path,
		Dir:           dir,
		Argv:          spec.Argv,
		Env:           environment(spec, dir),
		KeepLeftovers: spec.KeepLeftovers,
	}, err
}

func launch(spec Spec, order supervisor.Order, box sandbox) (*Process, error) {
	term, tty, err := openTerminal(spec.Output)
	if err != nil {
		return nil, fmt.Errorf("open a terminal: %w", err)
	}
	defer tty.Close()
	p := &Process{terminal: term, exited: make(chan struct{}), gone: make(chan struct{})}
	stdin, stdout, err := p.connect(spec, tty)
	defer closeAll(stdin, stdout)
	if err == nil {
		p.link, p.pid, err = startSupervisor(order, box, stdin, stdout, tty)
	}
	if err != nil {
		closeAll(p.Stdin, p.Stdout, p.input)
		term.close()
		return nil, err
	}
	if p.input != nil {
		go func() {
			_, _ = p.input.Write(spec.Input) // a command need not read its input
			p.input.Close()
		}()
	}
	go p.watch(spec.KeepLeftovers)
	return p, nil
}

// connect returns the child's stdin and stdout, and keeps their other ends.
func (p *Process) connect(spec Spec, tty *os.File) (stdin, stdout *os.File, err error) {
	switch {
	case spec.Agent:
		stdin, p.Stdin, err = blockingPipe()
		if err == nil {
			p.Stdout, stdout, err = blockingPipe()
		}
		return stdin, stdout, err
	case len(spec.Input) > 0:
		stdin, p.input, err = os.Pipe()
	default:
		stdin, err = os.Open(os.DevNull)
	}
	return stdin, tty, err
}

// blockingPipe is os.Pipe without the poller, which would wake the daemon for
// every write of every agent.
func blockingPipe() (r, w *os.File, err error) {
	fds, err := privatePair(func() (fds [2]int, err error) {
		err = syscall.Pipe(fds[:])
		return fds, err
	})
	if err != nil {
		return nil, nil, os.NewSyscallError("pipe", err)
	}
	return os.NewFile(uintptr(fds[0]), "pipe"), os.NewFile(uintptr(fds[1]), "pipe"), nil
}

// privatePair opens two descriptors that no child inherits by accident. macOS
// cannot do that in one call, hence the lock.
func privatePair(open func() ([2]int, error)) ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := open()
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	return fds, err
}

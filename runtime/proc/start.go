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
	request, err := supervisorRequest(spec)
	if err != nil {
		return nil, err
	}
	p := &Process{exited: make(chan struct{}), gone: make(chan struct{})}
	var tty *os.File
	p.terminal, tty, err = openTerminal()
	if err != nil {
		return nil, fmt.Errorf("open a terminal: %w", err)
	}
	defer tty.Close()
	if len(request.Mounts) > 0 {
		// The child has a /dev/pts of its own, so its terminal needs another name there.
		console := supervisor.Mount{Kind: supervisor.BindReadOnly, Path: "/dev/console", Source: tty.Name(), Optional: true}
		request.Mounts = append(request.Mounts, console)
	}
	var files childFiles
	if spec.Interactive {
		files, spec.Output = interactiveFiles(tty)
		p.terminal.restore = relayKeyboard(p.terminal.master, tty)
	} else {
		files, err = p.unattendedFiles(spec, tty)
		defer closeAll(files.stdin, files.stdout)
	}
	go p.terminal.copyTo(spec.Output) // This is needed even after an error, because closing the terminal waits for it.
	if err == nil {
		p.supervisor, p.pid, err = startSupervisor(request, spec.Confinement, files)
	}
	if err != nil {
		closeAll(p.Stdin, p.Stdout, p.input)
		p.terminal.close()
		return nil, err
	}
	if p.input != nil {
		go func() {
			_, _ = p.input.Write(spec.Input) // A command need not read its input.
			p.input.Close()
		}()
	}
	go p.watch(spec.KeepLeftovers)
	return p, nil
}

func supervisorRequest(spec Spec) (supervisor.Request, error) {
	texts := slices.Concat(spec.Argv, spec.Env, []string{spec.Dir})
	if strings.Contains(strings.Join(texts, ""), "\x00") {
		return supervisor.Request{}, errors.New("an argument or environment variable holds a NUL byte")
	}
	dir, err := filepath.Abs(spec.Dir)
	if err != nil {
		return supervisor.Request{}, fmt.Errorf("find the working folder: %w", err)
	}
	request := supervisor.Request{
		Programs:      programPaths(spec.Argv[0], spec.Env),
		Dir:           dir,
		Argv:          spec.Argv,
		Env:           environment(spec, dir),
		KeepLeftovers: spec.KeepLeftovers,
	}
	c := spec.Confinement
	if c == nil {
		return request, nil
	}
	switch c.Mechanism {
	case Namespace:
		request.Confined = true
		request.Mounts = namespaceMounts(c.Mounts)
	case Landlock, LandlockFiles:
		request.Confined = true
		request.Landlock = true
		request.NoSockets = c.Offline
		request.Guarded = c.Mechanism == Landlock
		request.InterceptSignals = c.interceptsSignals()
	case Seatbelt:
		request.Programs = []string{sandboxExec}
		request.Argv = append([]string{sandboxExec, "-p", seatbeltProfile(c), "--"}, spec.Argv...)
	default:
		return request, fmt.Errorf("%q is no mechanism of confinement", c.Mechanism)
	}
	return request, c.validate()
}

// unattendedFiles returns the descriptors of a child that nobody types to. It stores the other ends of the child's
// pipes in p. The caller closes the files even if there is an error.
func (p *Process) unattendedFiles(spec Spec, tty *os.File) (files childFiles, err error) {
	files = childFiles{stdout: tty, stderr: tty, terminal: tty}
	if err := makeUnattended(tty); err != nil {
		return files, fmt.Errorf("set up a terminal: %w", err)
	}
	switch {
	case spec.Agent:
		files.stdin, p.Stdin, err = blockingPipe()
		if err != nil {
			return files, err
		}
		p.Stdout, files.stdout, err = blockingPipe()
	case len(spec.Input) > 0:
		files.stdin, p.input, err = os.Pipe()
	default:
		files.stdin, err = os.Open(os.DevNull)
	}
	return files, err
}

// blockingPipe is like os.Pipe, but the Go runtime's network poller does not watch the pipe. The poller would wake the
// daemon for every write of every agent.
func blockingPipe() (r, w *os.File, err error) {
	fds, err := closeOnExecPair(func() (fds [2]int, err error) {
		err = syscall.Pipe(fds[:])
		return fds, err
	})
	if err != nil {
		return nil, nil, os.NewSyscallError("pipe", err)
	}
	return os.NewFile(uintptr(fds[0]), "pipe"), os.NewFile(uintptr(fds[1]), "pipe"), nil
}

// closeOnExecPair opens two descriptors that no child inherits by accident.
// It takes the lock because macOS cannot open them and set close-on-exec in one call.
func closeOnExecPair(open func() ([2]int, error)) ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := open()
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	return fds, err
}

package proc

import (
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// interactiveFiles returns the descriptors of a child that a person works with, and where the output of its PTY
// goes. The child gets this process's pipes and files as they are. It never gets the person's own terminal,
// which it could keep reading from.
func interactiveFiles(tty *os.File) (files childFiles, screen io.Writer) {
	choose := func(own *os.File) *os.File {
		if isTerminal(own) {
			return tty
		}
		return own
	}
	files = childFiles{stdin: choose(os.Stdin), stdout: choose(os.Stdout), stderr: choose(os.Stderr), terminal: tty}
	if isTerminal(os.Stdout) {
		return files, os.Stdout
	}
	return files, os.Stderr
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// relayKeyboard passes the person's keys and the size of their terminal on to a PTY.
// The function that it returns restores their terminal.
func relayKeyboard(master, tty *os.File) (restore func()) {
	if !isTerminal(os.Stdin) {
		return func() {}
	}
	_ = pty.InheritSize(os.Stdin, tty)
	modes, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return func() {}
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		for range resized {
			copySize(master)
		}
	}()
	go func() { _, _ = io.Copy(master, os.Stdin) }()
	return func() {
		signal.Stop(resized)
		close(resized)
		_ = term.Restore(int(os.Stdin.Fd()), modes)
	}
}

// copySize gives a PTY the size of the person's terminal. It does not use pty.InheritSize, because that would make
// reads of the master block a thread.
func copySize(master *os.File) {
	size, err := unix.IoctlGetWinsize(int(os.Stdin.Fd()), unix.TIOCGWINSZ)
	if err != nil {
		return
	}
	raw, err := master.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, size) })
	}
}

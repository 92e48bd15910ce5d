package proc

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

const (
	terminalColumns, terminalRows = 120, 40
	// terminalBacklog is more than a PTY can hold. Reading that much gets all of the child's output,
	// even if a process that the child left behind never stops writing.
	terminalBacklog = 256 << 10
)

// A terminal is the daemon's side of a child's PTY.
type terminal struct {
	master  *os.File
	flushed chan struct{} // It is closed when copyTo has delivered its last output.
	closed  chan struct{} // It is closed when copyTo has returned.
	restore func()        // It gives the person's own terminal back, if the child is interactive.
}

// openTerminal opens a PTY. The caller starts copyTo before it closes the terminal.
func openTerminal() (t *terminal, tty *os.File, err error) {
	blockingMaster, tty, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blockingMaster.Close()
	t = &terminal{flushed: make(chan struct{}), closed: make(chan struct{}), restore: func() {}}
	t.master, err = polledCopy(blockingMaster)
	if err != nil {
		tty.Close()
		return nil, nil, err
	}
	return t, tty, nil
}

// makeUnattended sets a terminal's size, makes every read of it give end of file, and has it pass output on unchanged.
func makeUnattended(tty *os.File) error {
	modes, err := unix.IoctlGetTermios(int(tty.Fd()), getTermios)
	if err != nil {
		return err
	}
	// Outside canonical mode, with VMIN and VTIME at zero, a read returns at once even if there is no input.
	modes.Lflag &^= unix.ICANON
	modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 0, 0
	// A terminal usually turns each LF into CRLF. That makes output five times as slow, so it is left to the reader that
	// needs it, which is the UI's terminal emulator.
	modes.Oflag &^= unix.OPOST
	if err := unix.IoctlSetTermios(int(tty.Fd()), setTermios, modes); err != nil {
		return err
	}
	return pty.Setsize(tty, &pty.Winsize{Cols: terminalColumns, Rows: terminalRows})
}

// polledCopy duplicates a file's descriptor. Reads of the copy can have a deadline, and take up no thread.
func polledCopy(f *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	return polledFile(fd, f.Name())
}

// copyTo passes on what the child writes. It keeps reading even if output fails, because a full terminal would block
// the child.
func (t *terminal) copyTo(output io.Writer) {
	defer close(t.closed)
	if output == nil {
		output = io.Discard
	}
	buffer := make([]byte, 4096)
	for {
		n, err := t.master.Read(buffer)
		if err != nil {
			break
		}
		_, _ = output.Write(buffer[:n])
	}
	// The read failed because flush has set a deadline, or because the terminal has closed. Deliver what is left.
	for left := terminalBacklog; left > 0; {
		n := t.readNow(buffer)
		if n <= 0 {
			break
		}
		_, _ = output.Write(buffer[:n])
		left -= n
	}
	_ = t.master.SetReadDeadline(time.Time{})
	close(t.flushed)
	// Processes that the child left running may go on writing. Their output is dropped.
	for {
		// flush may set a deadline after the last output was delivered. That must not end this loop.
		_, err := io.Copy(io.Discard, t.master)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		_ = t.master.SetReadDeadline(time.Time{})
	}
}

// readNow reads what is there without waiting for more.
func (t *terminal) readNow(buffer []byte) (n int) {
	raw, err := t.master.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
	}
	return n
}

// flush delivers what has been written so far. Later output is dropped.
func (t *terminal) flush() {
	_ = t.master.SetReadDeadline(time.Now())
	<-t.flushed
}

func (t *terminal) close() {
	t.flush()
	t.master.Close()
	<-t.closed
	t.restore()
}

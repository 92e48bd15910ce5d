package acp

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// pipe is the reading end of the pipe that carries an agent's output.
//
// It is not an [os.File], because Go's network poller would then watch it all the time. The poller wakes up for every
// write to a pipe that it watches, even when nobody is waiting to read. So the poller watches this pipe only from a
// call of addToPoller until the next call of removeFromPoller.
type pipe struct {
	mu     sync.Mutex
	fd     int      // fd is -1 once the pipe is closed.
	polled *os.File // polled is the duplicate of fd that the poller watches, or nil.
}

// takePipe duplicates f's descriptor and closes f, so that the poller no longer watches the pipe.
func takePipe(f *os.File) (*pipe, error) {
	defer f.Close()
	fd, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return &pipe{fd: fd}, nil
}

// read never blocks. It returns 0 and no error if the pipe is empty. It returns [io.EOF] if the pipe is empty and its
// writing end is closed.
func (p *pipe) read(buf []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fd < 0 {
		return 0, os.ErrClosed
	}
	n, err := unix.Read(p.fd, buf)
	switch {
	case n > 0:
		return n, nil
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		return 0, nil
	default:
		return 0, cmp.Or(err, io.EOF)
	}
}

// await blocks until there is something to read, or until the pipe is closed. The poller keeps watching the pipe
// afterwards.
func (p *pipe) await() error {
	polled, err := p.addToPoller()
	if err != nil {
		return err
	}
	return polled.Read(isReadable) // Read waits on the poller until isReadable returns true. It takes no bytes itself.
}

// isReadable reports whether a read of fd would return at once. It does not wait.
func isReadable(fd uintptr) bool {
	const timeout = 0
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, timeout)
	return ready != 0
}

// addToPoller has the poller watch a duplicate of the pipe's descriptor, and returns that duplicate.
func (p *pipe) addToPoller() (syscall.RawConn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.polled == nil {
		fd, err := unix.FcntlInt(uintptr(p.fd), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		p.polled = os.NewFile(uintptr(fd), "agent's output")
	}
	return p.polled.SyscallConn()
}

func (p *pipe) removeFromPoller() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.polled != nil {
		p.polled.Close()
		p.polled = nil
	}
}

// close closes the pipe, which also makes await return.
func (p *pipe) close() {
	p.mu.Lock()
	if p.fd >= 0 {
		unix.Close(p.fd)
		p.fd = -1
	}
	p.mu.Unlock()
	p.removeFromPoller()
}

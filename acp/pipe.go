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

// pipe is the reading end of a pipe. Go's network poller watches it only between listen and unlisten, because
// the poller wakes up for every write to a pipe that it watches, even when nobody is waiting to read.
type pipe struct {
	mu       sync.Mutex
	fd       int      // fd is -1 once the pipe is closed.
	listener *os.File // listener is the duplicate of fd that the poller watches, or nil.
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

// read never blocks. It returns 0 and no error if the pipe is empty.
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

// await blocks until there is something to read, or until the pipe is closed.
func (p *pipe) await() error {
	listener, err := p.listen()
	if err != nil {
		return err
	}
	// Read waits on the poller until the function returns true. The function only looks, and takes no bytes.
	return listener.Read(func(fd uintptr) bool {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return ready != 0
	})
}

func (p *pipe) listen() (syscall.RawConn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener == nil {
		fd, err := unix.FcntlInt(uintptr(p.fd), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		p.listener = os.NewFile(uintptr(fd), "agent's output")
	}
	return p.listener.SyscallConn()
}

func (p *pipe) unlisten() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		p.listener.Close()
		p.listener = nil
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
	p.unlisten()
}

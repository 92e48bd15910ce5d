package worker

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/muster/muster/runtime/internal/wait"
)

const portLockPoll = 20 * time.Millisecond

// portLock lets one check run at a time. It is for machines on which workspaces share a network. There, two checks
// could want the same port, and one of them could be answered by the other's server.
type portLock struct {
	semaphore chan struct{} // semaphore has room for one value. It lets this process's checks run in order.
	// file is the path of a file that is locked too, to keep out the checks of other repositories. If the path is empty,
	// no file is locked.
	file string
}

// lock waits until no other check runs. Unless there is an error, the caller calls unlock after its check. rec is told
// of a wait for another check that uses l, and may be nil.
func (l *portLock) lock(ctx context.Context, rec *recorder) (unlock func(), err error) {
	select {
	case l.semaphore <- struct{}{}:
	default:
		if rec != nil {
			rec.notice("Waiting for another check, because workspaces share this machine's ports.")
		}
		select {
		case l.semaphore <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	file, err := l.lockFile(ctx)
	unlock = func() {
		file.Close()
		<-l.semaphore
	}
	if err != nil {
		unlock()
	}
	return unlock, err
}

// lockFile waits for the lock on l.file, which lasts until the file is closed. The caller closes the file even after an
// error. The file may be nil, and closing that does no harm.
func (l *portLock) lockFile(ctx context.Context) (*os.File, error) {
	if l.file == "" {
		return nil, nil
	}
	file, err := os.OpenFile(l.file, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return file, err
		}
		if err := wait.For(ctx, portLockPoll); err != nil {
			return file, err
		}
	}
}

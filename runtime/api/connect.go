package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/muster/muster/runtime/internal/wait"
)

const (
	// connectTimeout is long because a daemon that is exiting has to stop its agents before another can start.
	connectTimeout = 30 * time.Second
	// maxPause is the longest pause between two tries to connect.
	maxPause = 200 * time.Millisecond
)

// BuildID returns a value that changes when this program's file is replaced.
func BuildID() string {
	self, err := os.Executable()
	if err != nil {
		return ""
	}
	info, err := os.Stat(self)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// Connect returns once a daemon is serving, and starts one if there is none. If several clients start one at once, the
// daemon that gets the store's lock stays and the others exit.
func (c *Client) Connect(ctx context.Context) error {
	timeoutCtx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	err := c.connect(timeoutCtx)
	if err != nil && timeoutCtx.Err() != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("no daemon answered in %s; see %s", connectTimeout, c.Paths.Log()))
	}
	return err
}

func (c *Client) connect(ctx context.Context) error {
	var pause time.Duration
	for {
		daemon, err := Hello.Do(ctx, c, HelloRequest{Build: BuildID(), Repo: c.Paths.Repo})
		switch {
		case err == nil && !daemon.Exiting:
			c.firstRelease.Store(!daemon.Strict) // A daemon of any later release is strict.
			return nil
		case err == nil: // The daemon is about to exit. Another is started once it has.
		case errors.Is(err, ErrGone):
			if err := c.startDaemon(ctx); err != nil {
				return err
			}
		default:
			return err
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
		pause = min(2*pause+time.Millisecond, maxPause)
	}
}

// WaitForDaemon returns once a daemon is serving, and starts none.
func (c *Client) WaitForDaemon(ctx context.Context) error {
	for {
		daemon, err := Hello.Do(ctx, c, HelloRequest{})
		if !daemon.Exiting && !errors.Is(err, ErrGone) {
			return err
		}
		if err := wait.For(ctx, time.Second); err != nil {
			return err
		}
	}
}

// Ready is what a new daemon writes to its descriptor 3 once it is serving, or has found another daemon. Any other
// text there says why it cannot serve.
const Ready = "ready"

// daemonProgram returns this program's path, or the muster on PATH if an upgrade has deleted this one.
func daemonProgram() (string, error) {
	self, err := os.Executable()
	if err == nil {
		_, err = os.Stat(self)
	}
	if err != nil {
		return exec.LookPath("muster")
	}
	return self, nil
}

// startDaemon starts `muster daemon serve` in a session of its own, and waits until it is serving or has exited.
func (c *Client) startDaemon(ctx context.Context) error {
	self, err := daemonProgram()
	if err != nil {
		return fmt.Errorf("starting the daemon: %w", err)
	}
	if err := os.MkdirAll(c.Paths.State, 0o700); err != nil {
		return fmt.Errorf("starting the daemon: %w", err)
	}
	log, err := os.OpenFile(c.Paths.Log(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("starting the daemon: %w", err)
	}
	defer log.Close()
	readyReader, readyWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer readyReader.Close()
	stopWatching := context.AfterFunc(ctx, func() { readyReader.Close() }) // Closing the pipe ends the read below.
	defer stopWatching()
	cmd := exec.Command(self, "-C", c.Paths.Repo, "daemon", "serve")
	cmd.Dir = "/"
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{readyWriter} // This is the daemon's descriptor 3.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	readyWriter.Close()
	if err != nil {
		return fmt.Errorf("starting the daemon: %w", err)
	}
	message, err := io.ReadAll(readyReader)
	if len(message) == 0 && err == nil {
		// The daemon ended without a message. If a signal killed it, nil is returned, so that connect starts another.
		// If it exited with a failure, that is an error, because another would only fail in the same way.
		err := cmd.Wait()
		if cmd.ProcessState.ExitCode() > 0 {
			return fmt.Errorf("the daemon ended as it started (%w); see %s", err, c.Paths.Log())
		}
		return nil
	}
	go cmd.Wait() //nolint:errcheck // only to reap it
	if err == nil && string(message) != Ready {
		return errors.New(string(message))
	}
	return err
}

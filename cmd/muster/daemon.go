package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

const (
	// stopTimeout is how long `daemon stop` waits. The daemon first has to stop its agents and commit their work.
	stopTimeout = time.Minute
	// stopPoll is the pause between two tests of whether the daemon has exited.
	stopPoll = 5 * time.Millisecond
)

func daemonCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "daemon",
		Short: "Look at or stop the background process",
		Long: `Each repository has one background process, which drives its runs. It starts by itself
and exits after five idle minutes.`,
		Example: "  muster daemon status\n  muster daemon stop",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return core.Invalidf("say which: `muster daemon status` or `muster daemon stop`")
		},
	}
	status := a.withJSON(&cobra.Command{
		Use:               "status",
		Short:             "Say whether the daemon is running, without starting it",
		Example:           "  muster daemon status --json",
		Args:              between(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return daemonStatus(cmd.Context(), a) },
	})
	stop := a.withJSON(&cobra.Command{
		Use:   "stop",
		Short: "Pause every run and end the daemon",
		Long: `Pause every run and end the daemon, and wait until it has exited. Each run stays paused
until you resume it. A conversation that waits for your message is not paused.`,
		Example:           "  muster daemon stop",
		Args:              between(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return daemonStop(cmd.Context(), a) },
	})
	cmd.AddCommand(status, stop, serveCommand(a))
	return cmd
}

// describeDaemon asks the daemon about itself. If none is running, it returns the zero value.
func describeDaemon(ctx context.Context, c *api.Client) (api.Daemon, error) {
	daemon, err := api.Hello.Do(ctx, c, api.HelloRequest{})
	if errors.Is(err, api.ErrGone) {
		return api.Daemon{}, nil
	}
	return daemon, err
}

func daemonStatus(ctx context.Context, a *app) error {
	c, err := a.client()
	if err != nil {
		return err
	}
	daemon, err := describeDaemon(ctx, c)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(daemon)
	case daemon.Running:
		a.say("The daemon is running.")
		a.table([][]string{
			{"  pid", fmt.Sprint(daemon.PID)},
			{"  live runs", fmt.Sprint(daemon.Runs)},
			{"  confinement", daemon.Confinement},
			{"  log", shellWord(c.Paths.Log())},
		})
	default:
		a.say("The daemon is not running. It starts when a command needs it.")
	}
	return nil
}

func daemonStop(ctx context.Context, a *app) error {
	c, err := a.client()
	if err != nil {
		return err
	}
	daemon, err := stopDaemon(ctx, c)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(api.Daemon{Running: false})
	case !daemon.Running:
		a.say("The daemon is not running.")
	case daemon.Runs > 0:
		a.say(
			"Stopped the daemon, and paused %s. `%s` continues one.",
			text.Count(daemon.Runs, "run"),
			a.command("resume", "RUN"),
		)
	default:
		a.say("Stopped the daemon.")
	}
	return nil
}

// stopDaemon stops the daemon, and waits until its process has exited and so has released the store. It returns the
// daemon's description from before the stop.
func stopDaemon(ctx context.Context, c *api.Client) (api.Daemon, error) {
	daemon, err := describeDaemon(ctx, c)
	if err != nil || !daemon.Running {
		return daemon, err
	}
	if _, err := api.Stop.Do(ctx, c, api.None{}); err != nil && !errors.Is(err, api.ErrGone) {
		return daemon, err
	}
	deadline := time.Now().Add(stopTimeout)
	for !exited(daemon.PID) {
		if time.Now().After(deadline) {
			return daemon, fmt.Errorf(
				"the daemon, process %d, has not ended in %s; see %s",
				daemon.PID,
				stopTimeout,
				c.Paths.Log(),
			)
		}
		time.Sleep(stopPoll)
	}
	return daemon, nil
}

// exited reports whether a process has exited. A zombie counts, since a container with no init may never reap it.
func exited(pid int) bool {
	if syscall.Kill(pid, 0) != nil { // Signal 0 only tests whether the process exists.
		return true
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // A system without /proc always reaps.
	isZombie := bytes.Contains(status, []byte("\nState:\tZ"))
	// The main thread can be a zombie while other threads are still running.
	hasOneThread := bytes.Contains(status, []byte("\nThreads:\t1\n"))
	return isZombie && hasOneThread
}

package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/daemon"
	"github.com/muster/muster/runtime/footprint"
)

// readyFD is the descriptor on which the client that started the daemon waits to hear whether it is serving.
const readyFD = 3

// serveCommand returns the hidden command `muster daemon serve`, with which a client starts the daemon.
func serveCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:    "serve",
		Short:  "Be the daemon",
		Hidden: true,
		Args:   between(0, 0),
		RunE:   func(cmd *cobra.Command, _ []string) error { return serveDaemon(cmd.Context(), a, readyPipe()) },
	}
}

// serveDaemon runs the daemon in this process. It calls ready once, with nil or with the reason why it cannot serve.
func serveDaemon(ctx context.Context, a *app, ready func(error)) error {
	c, err := a.client()
	if err == nil {
		err = daemon.Detach(c.Paths)
	}
	if err != nil {
		ready(err)
		return err
	}
	footprint.KeepSmall()
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return daemon.Serve(ctx, c.Paths, buildVersion(), ready)
}

// readyPipe returns the function that tells the waiting client whether the daemon is serving. A daemon that was started
// by hand has no such client, and the descriptor may then belong to Go's runtime.
func readyPipe() func(error) {
	var info syscall.Stat_t
	err := syscall.Fstat(readyFD, &info)
	isPipe := err == nil && info.Mode&syscall.S_IFMT == syscall.S_IFIFO
	if !isPipe {
		return func(error) {}
	}
	// Without close-on-exec, daemon.Detach would close the pipe. The flag also keeps it from child processes.
	syscall.CloseOnExec(readyFD)
	pipe := os.NewFile(readyFD, "ready")
	return func(err error) {
		if err != nil {
			fmt.Fprint(pipe, err)
		} else {
			fmt.Fprint(pipe, api.Ready)
		}
		pipe.Close()
	}
}

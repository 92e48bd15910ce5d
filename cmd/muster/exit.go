package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// exitCode is the process's exit code. A command returns one as its error when it has already printed its message.
type exitCode int

const (
	exitOK          exitCode = 0
	exitFailed      exitCode = 1
	exitUsage       exitCode = 2
	exitNeedsPerson exitCode = 3
	exitInterrupted exitCode = 130 // Shells report a command that SIGINT ended with this code.
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// exitFor returns the exit code for a run's state, as an error. It is nil if the run is done or still at work.
func exitFor(state core.RunState) error {
	switch {
	case state.NeedsPerson():
		return exitNeedsPerson
	case state == core.Failed || state == core.Cancelled:
		return exitFailed
	}
	return nil
}

// execute runs a command line and returns the exit code.
func (a *app) execute(ctx context.Context, args []string) int {
	root := rootCommand(a)
	root.SetArgs(args)
	root.SetOut(a.out)
	root.SetErr(a.stderr)
	refuseUnknownWords(root, args)
	root.SilenceErrors, root.SilenceUsage = true, true // The error is printed by reportError.
	// An error that comes before the command line is accepted is a usage error.
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		if err := missingFlag(cmd); err != nil {
			return err
		}
		parsed = true
		return a.switchToRepositoryOfID(cmd, args)
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !parsed {
		err = core.Invalidf("%v\nSee `%s --help`.", err, cmd.CommandPath())
	}
	flushErr := a.out.Flush()
	code := a.reportError(cmp.Or(flushErr, err))
	return int(code)
}

// reportError prints an error, if there is one, and returns the exit code for it.
func (a *app) reportError(err error) exitCode {
	if err == nil {
		return exitOK
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return code
	}
	fmt.Fprintln(a.stderr, "muster:", text.Clean(err.Error()))
	if _, ok := errors.AsType[core.InvalidError](err); ok {
		return exitUsage
	}
	return exitFailed
}

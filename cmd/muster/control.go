package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.control(core.Pause{}, &cobra.Command{
		Use:     "pause [RUN]",
		Short:   "Stop a run from starting and spending",
		Long:    "Stop a run from starting and spending. Turns in progress are cancelled, and their work\nis committed.",
		Example: "  muster pause\n  muster pause 3f2a",
	})
}

func (a *app) resumeCommand() *cobra.Command {
	return a.control(core.Resume{}, &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Let a paused run go on",
		Long: `Let a run go on that was paused: by you, by a stop of the daemon, by a crash or by a
restart of the machine. Its agents get this command's environment.`,
		Example: "  muster resume && muster wait\n  muster resume 3f2a",
	})
}

func (a *app) cancelCommand() *cobra.Command {
	return a.control(core.Cancel{}, &cobra.Command{
		Use:     "cancel [RUN]",
		Short:   "End a run and keep its work",
		Long:    "End a run. What was merged stays on its branch, and all other work under refs/muster/.",
		Example: "  muster cancel\n  muster cancel 3f2a",
	})
}

// control completes a command that does nothing but give a run one order.
func (a *app) control(order core.Command, cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = between(0, 1), positions(a.runIDs)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.do(cmd.Context(), api.DoRequest{Run: runArg(args).Run, Input: core.Input{Command: order}}, "")
	}
	return a.withJSON(cmd)
}

// do gives a run a person's command, and says how the run then stands.
func (a *app) do(ctx context.Context, req api.DoRequest, done string) error {
	s, err := call(ctx, a, api.Do, req)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(s)
	}
	a.say("%s%s", done, headline(s))
	if s.State.Ended() {
		a.printKept(s)
	}
	a.printSteps(s)
	return nil
}

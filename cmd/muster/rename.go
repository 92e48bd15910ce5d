package main

import (
	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
)

func renameCommand(a *app) *cobra.Command {
	var req api.RenameRequest
	cmd := &cobra.Command{
		Use:   "rename NAME",
		Short: "Rename a run's branch",
		Long: `Give a run's branch a new name, while the run works or after it has ended.
"git branch -m" does the same, and the run follows it.`,
		Example: "  muster rename rate-limits\n  muster rename fix/login --run 3f2a",
		Args:    between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Name = args[0]
			status, err := call(cmd.Context(), a, api.Rename, req)
			if err == nil {
				a.say("The branch of run %s is now %s.", status.Trace.Short(), status.Branch)
			}
			return err
		},
	}
	runFlag(a, cmd, &req.Run)
	return cmd
}

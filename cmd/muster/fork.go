package main

import (
	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
)

func forkCommand(a *app) *cobra.Command {
	var req api.ForkRequest
	follower := &runFollower{app: a}
	cmd := &cobra.Command{
		Use:   "fork RUN --at SEQ",
		Short: "Start a new run from an earlier point of another",
		Long: `Start a new run from the moment after event SEQ of RUN, as log numbers them. It has
that run's options, its approved plan and what was merged by then, under today's
configuration.

` + followHelp,
		Example: `  muster fork 3f2a --at 120
  muster fork 3f2a --at 120 --provider codex --detach`,
		Args:              between(1, 1),
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Run = args[0]
			c, err := a.connectTrusted(cmd.Context())
			if err != nil {
				return err
			}
			status, err := api.Fork.Do(cmd.Context(), c, req)
			if err != nil {
				return err
			}
			return follower.followRun(cmd.Context(), c, status, noEventsSeen)
		},
	}
	cmd.Flags().Uint64Var((*uint64)(&req.At), "at", 0, "the `SEQ` of the last event to keep")
	cmd.Flags().StringVar(&req.Provider, "provider", "", "the `NAME` of another default provider")
	cmd.Flags().StringVar(&req.Model, "model", "", "another `MODEL` for the agents on the default provider")
	cmd.Flags().StringVar(&req.Effort, "effort", "", "another `LEVEL` of effort for those agents")
	must(cmd.MarkFlagRequired("at"))
	completeFlag(cmd, "provider", presetNames)
	return follower.withFlags(cmd)
}

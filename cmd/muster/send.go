package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func (a *app) sendCommand() *cobra.Command {
	var (
		steer core.Steer
		run   string
	)
	cmd := &cobra.Command{
		Use:   "send TO TEXT",
		Short: "Send a message to an agent",
		Long: `Send a message to an agent, named by its id, by its task's id or as planner. It is
delivered when the agent's turn ends, and amends the task: the reviewer and the
guardian see it too. With - as TEXT, it is read from standard input.`,
		Example: `  muster send limiter "Use a monotonic clock"
  muster send planner "Leave the admin routes alone" --now --run 3f2a`,
		Args: between(2, 2),
		ValidArgsFunction: positions(func(cmd *cobra.Command, _ []string) []cobra.Completion {
			return append(a.taskIDs(cmd, []string{run}), string(core.Planner))
		}),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			steer.To = args[0]
			steer.Text, err = a.readText("the message", args[1])
			if err != nil {
				return err
			}
			return a.do(cmd.Context(), api.DoRequest{Run: run, Input: core.Input{Command: steer}}, "Sent. ")
		},
	}
	cmd.Flags().BoolVar(&steer.Now, "now", false, "interrupt the agent's turn to deliver it")
	a.runFlag(cmd, &run)
	return a.withJSON(cmd)
}

// runFlag adds --run to a command whose arguments leave no place for RUN.
func (a *app) runFlag(cmd *cobra.Command, run *string) {
	cmd.Flags().Var((*runValue)(run), "run", "the `RUN`, if not the newest")
	completeFlag(cmd, "run", a.runIDs)
}

// runValue is the value of --run. It cannot be set to nothing, which is most likely a script's unset variable.
type runValue string

func (v *runValue) Type() string   { return "run" }
func (v *runValue) String() string { return string(*v) }

func (v *runValue) Set(value string) error {
	if value == "" {
		return errors.New("name a run, or leave the flag out for the newest")
	}
	*v = runValue(value)
	return nil
}

package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func sendCommand(a *app) *cobra.Command {
	var (
		req    api.SayRequest
		attach []string
	)
	cmd := &cobra.Command{
		Use:   "send TO TEXT",
		Short: "Send a message to an agent",
		Long: `Send a message to an agent, named by its id, by its task's id or as planner. It
joins the agent's turn if the provider can be steered and the agent is on this machine.
Otherwise it is delivered when that turn ends. It amends the task: the reviewer and the
guardian see it too. One of the provider's own slash commands is sent as it is, and
amends nothing.
With - as TEXT, it is read from standard input.`,
		Example: `  muster send limiter "Use a monotonic clock"
  muster send planner "Leave the admin routes alone" --now --run 3f2a`,
		Args: between(2, 2),
		ValidArgsFunction: completeArgs(func(cmd *cobra.Command, _ []string) []cobra.Completion {
			tasks := a.complete().taskIDs(cmd, []string{req.Run})
			return append(tasks, string(core.Planner))
		}),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if args[0] == "" {
				return core.Invalidf("TO is empty: name an agent, a task or planner")
			}
			req.To = args[0]
			req.Text, err = readText(a, "the message", args[1])
			if err != nil {
				return err
			}
			req.Attachments, err = readAttachments(a, attach)
			if err != nil {
				return err
			}
			status, err := call(cmd.Context(), a, api.Say, req)
			if err != nil {
				return err
			}
			return printRunState(a, status, "Sent. ")
		},
	}
	cmd.Flags().BoolVar(&req.Now, "now", false, "interrupt the agent's turn to deliver it")
	attachFlag(cmd, &attach)
	runFlag(a, cmd, &req.Run)
	return a.withJSON(cmd)
}

// runFlag adds --run to a command whose arguments leave no place for RUN.
func runFlag(a *app, cmd *cobra.Command, run *string) {
	cmd.Flags().Var((*runValue)(run), "run", "the `RUN`, if not the newest")
	completeFlag(cmd, "run", a.complete().runIDs)
}

// runValue is the value of --run. It refuses an empty value, which is most likely a script's unset variable.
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

package main

import (
	"context"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func answerCommand(a *app) *cobra.Command {
	var (
		answer   core.Answer
		planPath string
		attach   []string
	)
	cmd := &cobra.Command{
		Use:   "answer ID OPTION",
		Short: "Answer an inbox item",
		Long: `Answer an inbox item with one of the options that inbox lists for it. The first
answer wins, and the log says who gave it.

--text is the reply to a question, the change wanted in a plan, advice for a retry,
the reason for a denial, the patterns for always (one a line), the new total for
raise, or for edit the new checks, scope, criteria or setup as YAML.`,
		Example: `  muster answer 3f2a9c1d-1 approve
  muster answer 3f2a9c1d-2 reply --text "Ten requests a second"
  muster answer 3f2a9c1d-3 always --text "go get *" --save
  muster answer 3f2a9c1d-4 retry --agent codex --text - < advice.md
  muster answer 3f2a9c1d-5 edit --text "checks: [go test ./limit/]"`,
		Args:              between(2, math.MaxInt),
		ValidArgsFunction: completeArgs(a.complete().itemIDs, a.complete().itemOptions),
		RunE: func(cmd *cobra.Command, args []string) error {
			answer.Item = core.ItemID(args[0])
			// An answer that an agent has offered may have several words.
			answer.Option = core.Option(strings.Join(args[1:], " "))
			return sendAnswer(cmd.Context(), a, answer, planPath, attach)
		},
	}
	cmd.Flags().StringVarP(&answer.Text, "text", "t", "", "the `TEXT` that goes with the option; - reads standard input")
	cmd.Flags().StringVar(&answer.Agent, "agent", "", "with retry: the `NAME` of another agent or provider")
	cmd.Flags().StringVar(&answer.Model, "model", "", "with --agent: the `MODEL` to use")
	cmd.Flags().StringVar(&answer.Effort, "effort", "", "with --agent: the `EFFORT` to use")
	cmd.Flags().BoolVar(&answer.Save, "save", false, "with always: keep the patterns for later runs in this repository")
	cmd.Flags().StringVar(&planPath, "plan", "", "with approve: approve the plan in this `FILE` instead")
	attachFlag(cmd, &attach)
	return a.withJSON(cmd)
}

// sendAnswer sends an answer with its files. planPath is the value of --plan, and attach holds those of --attach.
func sendAnswer(ctx context.Context, a *app, answer core.Answer, planPath string, attach []string) (err error) {
	switch {
	case answer.Agent != "" && answer.Option != core.Retry:
		return core.Invalidf("--agent goes only with retry")
	case answer.Save && answer.Option != core.Always:
		return core.Invalidf("--save goes only with always")
	case planPath != "" && answer.Option != core.Approve:
		return core.Invalidf("--plan goes only with approve")
	}
	answer.Text, err = readText(a, "the text", answer.Text)
	if err != nil {
		return err
	}
	plan, err := readPlan(a, planPath)
	if err != nil {
		return err
	}
	req := api.CommandRequest{Input: core.Input{Command: answer}, Plan: plan}
	req.Attachments, err = readAttachments(a, attach)
	if err != nil {
		return err
	}
	return sendControl(ctx, a, req, "Answered. ")
}

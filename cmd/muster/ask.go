package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

func askCommand(a *app) *cobra.Command {
	var attach []string
	cmd := &cobra.Command{
		Use:   "ask ITEM TEXT",
		Short: "Ask an inbox item's agent a question before you answer",
		Long: `Ask the agent that an inbox item is about a question, and print its answer. The item
stays open. Neither the question nor the answer changes the goal or the task, and no
other agent sees them. With - as TEXT, it is read from standard input.`,
		Example:           `  muster ask 3f2a9c1e-1 "Why not extend the existing middleware?"`,
		Args:              between(2, 2),
		ValidArgsFunction: completeArgs(a.complete().itemIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			question, err := readText(a, "the question", args[1])
			if err != nil {
				return err
			}
			files, err := readAttachments(a, attach)
			if err != nil {
				return err
			}
			return askAgent(cmd.Context(), a, api.AskRequest{Item: core.ItemID(args[0]), Text: question, Attachments: files})
		},
	}
	attachFlag(cmd, &attach)
	return a.withJSON(cmd)
}

func askAgent(ctx context.Context, a *app, question api.AskRequest) error {
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	exchange, err := api.Ask.Do(ctx, c, question)
	switch {
	case err != nil:
		return err
	case exchange.Answer == "":
		return errors.New("the item was closed or the run was stopped before the agent had answered")
	case a.json:
		return a.printJSON(exchange)
	}
	a.say("%s", text.Clean(exchange.Answer))
	return nil
}

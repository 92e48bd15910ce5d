package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// diffResult is what diff --json prints.
type diffResult struct {
	Files []core.Change `json:"files"`
	Patch string        `json:"patch,omitempty"`
}

func diffCommand(a *app) *cobra.Command {
	var (
		req  api.DiffRequest
		stat bool
	)
	cmd := &cobra.Command{
		Use:   "diff [RUN]",
		Short: "Show what a run changed",
		Long:  "Show what a run has merged, as a patch against its base. With --task, show that task's\nwork, merged or not.",
		Example: `  muster diff --stat
  muster diff 3f2a --task limiter`,
		Args:              between(0, 1),
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Run = runArg(args).Run
			return showDiff(cmd.Context(), a, req, stat)
		},
	}
	taskFlag(a, cmd, &req.Task)
	cmd.Flags().BoolVar(&stat, "stat", false, "list the files, with the lines added and removed")
	return a.withJSON(cmd)
}

// taskFlag adds --task to a command that can show one task in place of the whole run.
func taskFlag(a *app, cmd *cobra.Command, task *core.TaskID) {
	cmd.Flags().StringVar((*string)(task), "task", "", "only the task with this `ID`")
	completeFlag(cmd, "task", a.complete().taskIDs)
}

// showDiff prints the patch, or with stat only the list of files. With --json it always prints the list, and adds
// the patch unless stat is set.
func showDiff(ctx context.Context, a *app, req api.DiffRequest, stat bool) error {
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	req.Binary = !isTerminal(a.stdout) // A patch that goes to a file or a pipe must be fit for git apply.
	if !stat && !a.json {
		return api.Diff.Copy(ctx, c, req, a.rawOutput())
	}
	files, err := api.Changes.Do(ctx, c, req)
	if err != nil {
		return err
	}
	var patch strings.Builder
	if !stat {
		if err := api.Diff.Copy(ctx, c, req, &patch); err != nil {
			return err
		}
	}
	if a.json {
		return a.printJSON(diffResult{Files: orEmpty(files), Patch: patch.String()})
	}
	printStat(a, files)
	return nil
}

func printStat(a *app, files []core.Change) {
	var (
		rows           [][]string
		added, removed int
	)
	for _, f := range files {
		rows = append(rows, []string{fmt.Sprintf("+%d", f.Added), fmt.Sprintf("-%d", f.Removed), shellWord(f.Path)})
		added += f.Added
		removed += f.Removed
	}
	total := []string{fmt.Sprintf("+%d", added), fmt.Sprintf("-%d", removed), "in " + text.Count(len(files), "file")}
	a.table(append(rows, total))
}

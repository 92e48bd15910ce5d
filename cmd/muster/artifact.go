package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
)

func artifactCommand(a *app) *cobra.Command {
	var run api.RunRequest
	cmd := &cobra.Command{
		Use:   "artifact [NAME]",
		Short: "List the reports and files that agents stored, or print one",
		Long: `List a run's artifacts: the reports and files that agents stored, and long check logs.
With a NAME, or a unique prefix of an id, print that one.`,
		Example: `  muster artifact
  muster artifact survey.md --run 3f2a > survey.md`,
		Args: between(0, 1),
		ValidArgsFunction: completeArgs(func(cmd *cobra.Command, _ []string) (ids []cobra.Completion) {
			if state := queryQuietly(cmd, a, api.State, run); state != nil {
				for _, artifact := range state.ArtifactsByName() {
					ids = append(ids, completion(artifact.ID.Short(), artifact.Name))
				}
			}
			return ids
		}),
		RunE: func(cmd *cobra.Command, args []string) error { return showArtifact(cmd.Context(), a, run, args) },
	}
	runFlag(a, cmd, &run.Run)
	return a.withJSON(cmd)
}

// showArtifact prints the artifact that args names. Without an argument, it lists all of the run's artifacts.
// With --json, it lists the artifacts that match, and prints no content.
func showArtifact(ctx context.Context, a *app, run api.RunRequest, args []string) error {
	state, err := call(ctx, a, api.State, run)
	if err != nil {
		return err
	}
	found := state.ArtifactsByName()
	if len(args) == 0 {
		return listArtifacts(a, found)
	}
	found = artifactsNamed(found, args[0])
	switch {
	case len(found) == 0:
		return core.Invalidf(
			"run %s has no artifact %q; `%s` lists them",
			state.Trace.Short(),
			args[0],
			a.command("artifact", "--run", state.Trace.Short()),
		)
	case a.json:
		return listArtifacts(a, found)
	case len(found) > 1:
		return core.Invalidf("%q matches %d artifacts: give an id, such as %s", args[0], len(found), found[0].ID.Short())
	}
	c, err := a.client()
	if err != nil {
		return err
	}
	return api.Artifact.Copy(ctx, c, found[0].ID, a.rawOutput())
}

// artifactsNamed returns the artifacts whose name is word. If there is none, it returns those whose id starts with it.
func artifactsNamed(all []core.Artifact, word string) []core.Artifact {
	var named, withPrefix []core.Artifact
	for _, artifact := range all {
		if artifact.Name == word {
			named = append(named, artifact)
		}
		if strings.HasPrefix(string(artifact.ID), word) {
			withPrefix = append(withPrefix, artifact)
		}
	}
	if len(named) > 0 || word == "" { // An empty word would be a prefix of every id.
		return named
	}
	return withPrefix
}

func listArtifacts(a *app, artifacts []core.Artifact) error {
	if a.json {
		return a.printJSON(orEmpty(artifacts))
	}
	if len(artifacts) == 0 {
		a.say("The run has no artifacts.")
		return nil
	}
	rows := [][]string{{"ID", "SIZE", "NAME"}}
	for _, artifact := range artifacts {
		rows = append(rows, []string{artifact.ID.Short(), draw.Size(artifact.Size), cleanLine(artifact.Name)})
	}
	a.table(rows)
	return nil
}

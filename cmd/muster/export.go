package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

var exportFormats = []string{"bundle", "markdown", "otlp", "agent-trace"}

// exportResult is what `export --json` prints: the report's text, or the path of the file that it wrote.
type exportResult struct {
	Text string `json:"text,omitempty"`
	Path string `json:"path,omitempty"`
}

func exportCommand(a *app) *cobra.Command {
	var (
		req  api.ExportRequest
		file string
	)
	cmd := &cobra.Command{
		Use:   "export [RUN] --format FORMAT",
		Short: "Write a run out as a bundle, a report or traces",
		Long: `Write a run out, with secrets masked. A bundle is a file that replay opens anywhere;
markdown is a report fit for a pull request; otlp is OpenTelemetry spans;
agent-trace says which agent wrote which lines. The last two are JSON already, and
--json changes them only with -o.`,
		Example: `  muster export --format markdown
  muster export 3f2a --format bundle -o limiter.muster`,
		Args:              between(0, 1),
		ValidArgsFunction: completeArgs(a.complete().runIDs),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Run = runArg(args).Run
			return exportRun(cmd.Context(), a, req, file)
		},
	}
	cmd.Flags().StringVar(&req.Format, "format", "", "the `FORMAT`: "+joined(exportFormats))
	cmd.Flags().StringVarP(&file, "output", "o", "", "write to this `FILE` and not to standard output")
	must(cmd.MarkFlagRequired("format"))
	completeFlag(cmd, "format", oneOf(exportFormats...))
	return a.withJSON(cmd)
}

// exportRun writes an export to file, or to standard output if file is empty or "-".
func exportRun(ctx context.Context, a *app, req api.ExportRequest, file string) error {
	toStdout := file == "" || file == "-"
	switch {
	case !slices.Contains(exportFormats, req.Format):
		return core.Invalidf("there is no format %q; choose from %s", req.Format, joined(exportFormats))
	case req.Format == "bundle" && toStdout && (a.json || isTerminal(a.stdout)):
		return core.Invalidf("a bundle is not text: name a file for it with -o")
	}
	c, err := a.connect(ctx)
	if err != nil {
		return err
	}
	// The daemon is asked before the file is created, so that a refusal leaves an existing file untouched.
	content, err := api.Export.Open(ctx, c, req)
	if err != nil {
		return err
	}
	defer content.Close()
	switch {
	case !toStdout:
		return saveFile(a, file, content)
	case a.json && req.Format == "markdown":
		report, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return a.printJSON(exportResult{Text: string(report)})
	}
	_, err = io.Copy(a.rawOutput(), content)
	return err
}

func saveFile(a *app, name string, content io.Reader) error {
	path, err := a.absPath(name)
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return core.Invalidf("writing the export: %v", err)
	}
	_, err = io.Copy(file, content)
	err = errors.Join(err, file.Close())
	if err != nil {
		return fmt.Errorf("%s is incomplete: %w", name, err)
	}
	if a.json {
		return a.printJSON(exportResult{Path: path})
	}
	a.note("Wrote %s.", cleanLine(name))
	return nil
}

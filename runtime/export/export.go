// Package export writes a run out for others to read, with its secrets masked,
// and opens the bundles that it wrote.
package export

import (
	"context"
	"fmt"
	"io"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/storage"
)

// Source names the run to export, and says where its data is. The run may still be going on.
type Source struct {
	Trace core.TraceID
	Store *storage.Store
	Repo  *workspace.Repo
	// Env is the environment of whoever asks. The secrets in it are masked.
	Env []string
	// Version is muster's version.
	Version string
}

var formats = map[string]func(*exporter, context.Context, io.Writer) error{
	"bundle":      (*exporter).bundle,
	"markdown":    (*exporter).markdown,
	"otlp":        (*exporter).otlp,
	"agent-trace": (*exporter).agentTrace,
}

// Write writes a run in a format: bundle, markdown, otlp or agent-trace.
func Write(ctx context.Context, w io.Writer, format string, from Source) error {
	write, ok := formats[format]
	if !ok {
		return core.Invalidf("there is no format %q; choose from bundle, markdown, otlp and agent-trace", format)
	}
	return write(newExporter(from), ctx, w)
}

// An exporter holds the state of one export.
type exporter struct {
	Source
	run  *core.Run // run starts empty. replayLog fills it.
	mask *masker
}

func newExporter(from Source) *exporter {
	return &exporter{Source: from, run: core.New(from.Trace), mask: newMasker(from.Env)}
}

// replayLog masks each event of the log, applies it to ex.run and then visits it. Every format reads the log in this
// way, so none sees an event's secrets.
func (ex *exporter) replayLog(ctx context.Context, visit func(core.Event) error) error {
	unreadable := func(err error) error { return fmt.Errorf("reading run %s: %w", ex.Trace.Short(), err) }
	for stored, err := range ex.Store.Events(string(ex.Trace), 0) {
		if err != nil {
			return unreadable(err)
		}
		var e core.Event
		if err := e.UnmarshalJSON(stored.Data); err != nil {
			return unreadable(err)
		}
		ex.mask.event(&e)
		if err := ex.run.Apply(e); err != nil {
			return unreadable(err)
		}
		if err := visit(e); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// Package tui is muster's terminal UI: a run's panes, inbox, diffs and timeline, live or in replay.
package tui

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

// Options say what the UI opens on.
type Options struct {
	Run  string // a prefix; empty for the newest run, or the list if there is none
	Demo bool   // label the agents as scripted
}

// Archive is what replay reads: a daemon's run or a bundle.
type Archive interface {
	Events(ctx context.Context) iter.Seq2[core.Event, error]
	Output(ctx context.Context, req api.OutputRequest) (api.Part, error)
	Changes(ctx context.Context, span core.Span) ([]core.Change, error)
	Diff(ctx context.Context, span core.Span, paths []string, w io.Writer) error
}

var errNoUI = errors.New("this build has no terminal UI")

// Run shows live runs until the person leaves, and returns the run then in view.
func Run(context.Context, *api.Client, Options) (core.TraceID, error) { return "", errNoUI }

// Replay shows a bundle.
func Replay(context.Context, Archive) error { return errNoUI }

// ReplayRun shows a daemon's run, which can be forked from any moment.
func ReplayRun(context.Context, *api.Client, string) error { return errNoUI }

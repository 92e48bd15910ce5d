// Package tui is muster's terminal UI: a run's panes, inbox, diffs and timeline, live or in replay.
//
// There is one model, and only Update touches it. Work that waits runs beside it and
// posts its result back as a function (mail.go). Each Update ends by drawing the frame,
// and what that frame shows decides which transcripts are read and when to wake next.
package tui

import (
	"context"
	"errors"
	"io"
	"iter"
	"os/signal"
	"runtime"
	"syscall"

	tea "charm.land/bubbletea/v2"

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
	Artifact(ctx context.Context, id core.ArtifactID, w io.Writer) error
}

// Run shows live runs until the person leaves, and returns the run then in view, if any.
// The client is already connected.
func Run(ctx context.Context, client *api.Client, opts Options) (core.TraceID, error) {
	m := newModel(ctx, client)
	defer m.close()
	if err := m.openLive(opts); err != nil {
		return "", err
	}
	err := m.takeTerminal()
	if m.run == nil {
		return "", err
	}
	return m.run.Trace, err
}

// Replay shows a bundle, at its last moment.
func Replay(ctx context.Context, archive Archive) error {
	m := newModel(ctx, nil)
	defer m.close()
	if err := m.openArchive(archive); err != nil {
		return err
	}
	return m.takeTerminal()
}

// ReplayRun shows a daemon's run, at its last moment. A fork made there is then shown live.
func ReplayRun(ctx context.Context, client *api.Client, run string) error {
	status, err := api.Status.Do(ctx, client, api.RunRequest{Run: run})
	if err != nil {
		return err
	}
	m := newModel(ctx, client)
	defer m.close()
	if err := m.openArchive(daemonRun{client, string(status.Trace)}); err != nil {
		return err
	}
	m.attach()
	return m.takeTerminal()
}

func (m *model) openLive(opts Options) error {
	m.demo = opts.Demo
	newest, err := api.Runs.Do(m.ctx, m.client, api.RunsRequest{Limit: 1})
	if err != nil {
		return err
	}
	m.attach()
	if len(newest) == 0 && opts.Run == "" {
		m.showRuns()
		return nil
	}
	run, err := api.State.Do(m.ctx, m.client, api.RunRequest{Run: opts.Run})
	if err == nil {
		m.watch(run)
	}
	return err
}

func (m *model) openArchive(archive Archive) error {
	log := newHistory()
	for e, err := range archive.Events(m.ctx) {
		if err != nil {
			return err
		}
		log.add(e)
	}
	return m.replay(archive, log)
}

// takeTerminal shows the UI on the process's own terminal, on one processor: a
// frame passes through several goroutines, and waking a thread for each costs more than drawing it.
func (m *model) takeTerminal() error {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	return m.show()
}

// framesPerSecond lets a key be painted within 20 ms. A still screen is not drawn at all.
const framesPerSecond = 64

// show runs the program. A signal is a way to leave, and no failure.
func (m *model) show(opts ...tea.ProgramOption) error {
	ctx, stop := signal.NotifyContext(m.ctx, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	_, err := tea.NewProgram(m, append(opts, tea.WithContext(ctx), tea.WithFPS(framesPerSecond))...).Run()
	if ctx.Err() != nil || errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// daemonRun is a daemon's run as an [Archive].
type daemonRun struct {
	client *api.Client
	run    string
}

func (d daemonRun) Events(ctx context.Context) iter.Seq2[core.Event, error] {
	return d.client.Events(ctx, api.LogRequest{Run: d.run})
}

func (d daemonRun) Output(ctx context.Context, req api.OutputRequest) (api.Part, error) {
	return api.Output.Do(ctx, d.client, req)
}

func (d daemonRun) Changes(ctx context.Context, span core.Span) ([]core.Change, error) {
	return api.Changes.Do(ctx, d.client, api.DiffRequest{Run: d.run, Span: &span})
}

func (d daemonRun) Diff(ctx context.Context, span core.Span, paths []string, w io.Writer) error {
	return api.Diff.Copy(ctx, d.client, api.DiffRequest{Run: d.run, Span: &span, Paths: paths}, w)
}

func (d daemonRun) Artifact(ctx context.Context, id core.ArtifactID, w io.Writer) error {
	return api.Artifact.Copy(ctx, d.client, id, w)
}

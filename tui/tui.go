// Package tui is muster's terminal UI. This package is the root: it routes events to the screens, which are the
// packages below it, and draws the status bar and the footer around them. Package ui says what a screen is.
package tui

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/footprint"
	"github.com/muster/muster/tui/paint"
	"github.com/muster/muster/tui/watch"
)

// Options say what the UI opens on.
type Options struct {
	// Run is a prefix of the run's id. If it is empty, the UI opens the newest run. If there is no run yet, it shows a
	// welcome page.
	Run string
	// Demo labels the agents as scripted.
	Demo bool
}

// Run shows live runs until the person leaves. The client must already be connected. Run returns the id of the run that
// was last in view. The id is empty if there was none, or if that run belongs to another repository.
func Run(ctx context.Context, client *api.Client, opts Options) (core.TraceID, error) {
	a := newApp(ctx)
	defer a.close()
	if err := a.startLive(client, opts); err != nil {
		return "", err
	}
	err := a.takeTerminal()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.run == nil || a.repo.Client.Paths.Repo != client.Paths.Repo {
		return "", err
	}
	return a.run.Trace, err
}

// Home shows the runs of every repository whose state is in the folder stateHome. It starts no daemon until the person
// opens a repository.
func Home(ctx context.Context, stateHome string) error {
	a := newApp(ctx)
	defer a.close()
	a.watchMachine(stateHome)
	a.show(a.machine.home)
	return a.takeTerminal()
}

// Replay shows a run that was exported as a bundle. It starts at the run's last moment.
func Replay(ctx context.Context, archive watch.Archive) error {
	a := newApp(ctx)
	defer a.close()
	if err := a.startReplay(archive); err != nil {
		return err
	}
	return a.takeTerminal()
}

// ReplayRun shows a daemon's run, at its last moment. A fork that is made there is shown live.
func ReplayRun(ctx context.Context, client *api.Client, trace core.TraceID) error {
	a := newApp(ctx)
	defer a.close()
	a.useRepository(client)
	if err := a.startReplay(watch.DaemonArchive(client, trace)); err != nil {
		return err
	}
	return a.takeTerminal()
}

func (a *app) startLive(client *api.Client, opts Options) error {
	a.demo = opts.Demo
	newest, err := api.Runs.Do(a.host.Context, client, api.RunsRequest{Limit: 1})
	if err != nil {
		return err
	}
	a.useRepository(client)
	if !opts.Demo {
		a.watchMachine(client.Paths.Home)
		a.machine.configs = map[string]string{client.Paths.Repo: client.Caller.Config}
	}
	if len(newest) == 0 && opts.Run == "" {
		a.showRuns()
		return nil
	}
	loaded, err := watch.Load(a.host.Context, client, opts.Run)
	if err != nil {
		return err
	}
	a.showRun(a.repo.Follow(loaded))
	return nil
}

func (a *app) startReplay(archive watch.Archive) error {
	history, err := watch.ReadHistory(a.host.Context, archive)
	if err != nil {
		return err
	}
	return a.showReplay(archive, history)
}

// takeTerminal shows the UI on the process's own terminal. It uses one processor, because a frame passes through
// several goroutines, and waking a thread for each costs more than drawing the frame.
func (a *app) takeTerminal() error {
	processors := runtime.GOMAXPROCS(1)
	defer runtime.GOMAXPROCS(processors)
	footprint.KeepSmall()
	return a.runProgram(os.Stdout)
}

// framesPerSecond is the pace of Bubble Tea's renderer. The first frame waits for its first tick.
const framesPerSecond = 64

// runProgram returns when the person leaves. A signal is a way to leave, and is not a failure.
func (a *app) runProgram(output *os.File, opts ...tea.ProgramOption) error {
	a.terminal = paint.New(output)
	a.host.Terminal = output
	ctx, stop := signal.NotifyContext(a.host.Context, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	opts = append(opts, tea.WithOutput(a.terminal), tea.WithContext(ctx), tea.WithFPS(framesPerSecond))
	_, err := tea.NewProgram(a, opts...).Run()
	if ctx.Err() != nil || errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

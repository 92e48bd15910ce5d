package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/acp/failure"
	"github.com/muster/muster/runtime/core"
)

const (
	probeTimeout = time.Minute
	// commandsTimeout is how long a provider that has opened its session may take to list its slash commands.
	commandsTimeout = 3 * time.Second
)

// Probed is what starting a provider showed.
type Probed struct {
	Agent    acp.Agent
	LoggedIn *bool // LoggedIn is nil if it is unknown.
	Tools    bool  // Tools says that the provider listed muster's tools, or its preset gets them as a command.
	Notices  []string
	Err      error
}

// Probe starts a provider as a run would, in a workspace at a commit. It sends a short prompt only to a preset that
// opens a session even when it is logged out.
func (w *Worker) Probe(
	ctx context.Context,
	env []string,
	environment core.Environment,
	spec core.Process,
	at core.Commit,
) Probed {
	s, err := w.startProbe(ctx, env, environment, spec, at)
	defer w.releaseSession(s)
	found := Probed{Agent: s.agentInfo, Err: err}
	preset := s.preset()
	if err == nil {
		select {
		case <-s.process.toolAccess.Listed:
			found.Tools = true
		default:
			found.Tools = preset.IgnoresMCP
		}
		found.Notices = s.process.notices
		if preset.LogsInLate {
			found.Err = s.process.sendTestPrompt(ctx)
		}
	}
	switch {
	case errors.Is(found.Err, failure.ErrLoggedOut):
		found.LoggedIn = new(false)
	case found.Err == nil && preset.Name != "":
		// A start without an error proves a log-in only for a preset, because only a preset's behaviour is known.
		found.LoggedIn = new(true)
	}
	return found
}

// Offer is what a provider lets a person choose from.
type Offer struct {
	Model, Effort acp.Option
	Commands      []core.SlashCommand
}

// ReadOffer starts a provider as Probe does, and returns what it offers. It sends no prompt.
func (w *Worker) ReadOffer(
	ctx context.Context,
	env []string,
	environment core.Environment,
	spec core.Process,
	at core.Commit,
	withCommands bool,
) (Offer, error) {
	s, err := w.startProbe(ctx, env, environment, spec, at)
	defer w.releaseSession(s)
	if err != nil {
		return Offer{}, err
	}
	offer := Offer{Model: s.process.opened.Model, Effort: s.process.opened.Effort}
	if withCommands {
		offer.Commands = s.commands.await(ctx, commandsTimeout)
	}
	return offer, ctx.Err()
}

// startProbe starts an agent outside any run. The caller calls releaseSession, even if there is an error.
func (w *Worker) startProbe(
	ctx context.Context,
	env []string,
	environment core.Environment,
	spec core.Process,
	at core.Commit,
) (*session, error) {
	// The key is also the workspace's owner. An owner is a run's id, a space and a name, and a probe has no run.
	spec.Key = " probe-" + rand.Text()
	spec.Workspace = core.WorkspaceSpec{Owner: spec.Key, Head: at, Files: at}
	e := request{Effect: core.Effect{Environment: environment, Process: &spec}, env: env}
	s := w.useSession(e)
	s.isProbe = true
	const runSetup = false // A probe runs none of the repository's commands.
	return s, s.prepare(ctx, e, runSetup)
}

func (p *process) sendTestPrompt(ctx context.Context) error {
	tooSlow := fmt.Errorf("its model did not answer within %s", probeTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, tooSlow)
	defer cancel()
	_, err := p.conn.Prompt(ctx, "This is a connection test. Use no tool, and answer with the one word: ready")
	return errors.Join(err, context.Cause(ctx))
}

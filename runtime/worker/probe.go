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

const probeTimeout = time.Minute

// Probed is how far a provider got.
type Probed struct {
	Agent    acp.Agent
	LoggedIn *bool // nil: unknown
	Tools    bool  // it listed muster's tools
	Notices  []string
	Err      error
}

// Probe starts a provider as a run would, in a workspace at a commit, outside
// any run. It is prompted, with a few words, only if nothing else shows whether it is logged in.
func (w *Worker) Probe(
	ctx context.Context,
	env []string,
	site core.Environment,
	spec core.Process,
	at core.Commit,
) (found Probed) {
	spec.Key = " probe-" + rand.Text()
	spec.Workspace = core.WorkspaceSpec{Owner: spec.Key, Head: at, Files: at}
	e := request{core.Effect{Environment: site, Process: &spec}, env}
	s := w.join(e)
	defer w.leave(s)
	found.Err = s.prepare(ctx, e, false)
	found.Agent = s.greeted
	preset, known := acp.Lookup(spec.Provider.Preset)
	if p := s.process; found.Err == nil {
		select {
		case <-p.pass.Listed:
			found.Tools = true
		default:
		}
		found.Notices = p.notices
		if preset.LogsInLate {
			found.Err = p.greet(ctx)
		}
	}
	if out := errors.Is(found.Err, failure.ErrLoggedOut); out || (found.Err == nil && known) {
		found.LoggedIn = new(!out)
	}
	return found
}

func (p *process) greet(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(
		ctx,
		probeTimeout,
		fmt.Errorf("its model did not answer within %s", probeTimeout),
	)
	defer cancel()
	_, err := p.conn.Prompt(ctx, "This is a connection test. Use no tool, and answer with the one word: ready")
	return errors.Join(err, context.Cause(ctx))
}

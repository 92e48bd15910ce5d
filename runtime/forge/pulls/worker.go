// Package pulls performs the effects on a run's pull request: it fetches, compares, pushes, posts and polls. It reports
// what it found, and the core decides what follows.
package pulls

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/forge"
	"github.com/muster/muster/runtime/internal/panics"
	"github.com/muster/muster/runtime/internal/wait"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/workspace"
)

// maxError limits the bytes of an error that go into the run's log.
const maxError = 4 << 10

// Worker performs the pull request jobs of one repository. It is safe for concurrent use.
type Worker struct {
	Repo *workspace.Repo
	// Report returns a run's title, and its evidence report in Markdown.
	Report func(ctx context.Context, trace core.TraceID, env []string) (title, report string, err error)
}

// connection is access to one repository on a forge. It holds the token, and lasts for one job or one request.
type connection struct {
	token  string
	remote *workspace.Remote
	forge  forge.Forge // forge is nil for GitLab, whose API muster does not use.
}

func (w *Worker) connect(ctx context.Context, target core.PullTarget, env []string) (connection, error) {
	token, err := forge.Token(ctx, target.Repo, env)
	if err != nil {
		return connection{}, err
	}
	access := workspace.RemoteAccess{Env: env, Token: token, Origin: forge.Origin(target.Repo.URL)}
	c := connection{token: token, remote: workspace.OpenRemote(w.Repo, target.Remote, access)}
	if target.Repo.Kind != core.GitLab {
		c.forge, err = forge.Connect(target.Repo, token)
	}
	return c, err
}

// mask removes the token from text that is going to be stored or posted.
func (c connection) mask(s string) string {
	if c.token == "" {
		return s
	}
	return strings.ReplaceAll(s, c.token, "[token]")
}

// job is a [core.PullJob] in progress.
type job struct {
	core.PullJob
	connection
	*Worker
	trace core.TraceID
	env   []string
}

// Perform does a job and returns its result. It returns nil if the job is cut short because ctx ends.
func (w *Worker) Perform(ctx context.Context, env []string, trace core.TraceID, spec core.PullJob) core.Command {
	j := &job{PullJob: spec, Worker: w, trace: trace, env: env}
	var result core.Command
	err := panics.Catch(func() (err error) {
		result, err = j.perform(ctx)
		return err
	})
	if err == nil {
		return result
	}
	if ctx.Err() != nil {
		return nil
	}
	message := text.Clean(j.mask(err.Error()))
	failed := core.PullJobFailed{Job: spec.ID, Error: text.Shorten(message, maxError)}
	failed.Temporary = errors.Is(err, workspace.ErrUnreachable) || errors.Is(err, workspace.ErrRemoteMoved) ||
		errors.Is(err, context.DeadlineExceeded)
	if temporary, ok := errors.AsType[*forge.TemporaryError](err); ok {
		failed.Temporary, failed.RetryAt = true, temporary.RetryAt
	}
	return failed
}

func (j *job) perform(ctx context.Context) (_ core.Command, err error) {
	if err := wait.For(ctx, time.Until(j.NotBefore)); err != nil {
		return nil, err
	}
	j.connection, err = j.connect(ctx, j.Target, j.env)
	switch {
	case err != nil:
		return nil, err
	case j.Update != nil:
		return j.updateBranch(ctx)
	case j.Compare != nil:
		return j.compare(ctx)
	case j.Publish != nil:
		return j.publish(ctx)
	}
	return newWatcher(j).watch(ctx)
}

package pulls

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/forge"
	"github.com/muster/muster/runtime/workspace"
)

// This file has what the daemon asks of a Worker outside any job: a pull request's target, its preview, and an issue.

// TargetHints holds what the person and the configuration have said about a pull request's target. Any of it may be
// empty.
type TargetHints struct {
	Forge  forge.Hint
	Remote string // Remote is the name of a git remote.
	Base   string // Base is a branch of the remote.
	// StartedFrom is the branch that the run began on.
	StartedFrom string
}

// locate finds the remote and its forge. It leaves the target's base empty.
func (w *Worker) locate(ctx context.Context, where TargetHints) (core.PullTarget, workspace.RemoteConfig, error) {
	remote, err := workspace.FindRemote(ctx, w.Repo, where.Remote, where.StartedFrom)
	if err != nil {
		return core.PullTarget{}, remote, err
	}
	repo, err := forge.Locate(ctx, remote.Address, where.Forge)
	return core.PullTarget{Repo: repo, Remote: remote.Name}, remote, err
}

// FindTarget works out where a pull request would go, and checks that there is a token for it.
//
// The base is the branch that the person has named. Otherwise it is the remote's counterpart of the branch that the run
// began on, if the remote has that. Otherwise it is the remote's default branch.
func (w *Worker) FindTarget(ctx context.Context, env []string, where TargetHints) (core.PullTarget, error) {
	target, remote, err := w.locate(ctx, where)
	if err != nil {
		return target, err
	}
	c, err := w.connect(ctx, target, env)
	if err != nil {
		return target, err
	}
	target.Base = cmp.Or(where.Base, remote.Upstream, strings.TrimPrefix(where.StartedFrom, remote.Name+"/"))
	if target.Base != "" {
		head, err := c.remote.BranchHead(ctx, target.Base)
		if exists := head != ""; exists || err != nil {
			return target, err
		}
	}
	if where.Base != "" {
		return target, core.Invalidf("%s has no branch %q", remote.Name, where.Base)
	}
	target.Base, err = c.remote.DefaultBranch(ctx)
	if err == nil && target.Base == "" {
		err = core.Invalidf("%s has no branch to merge into: push your main branch first", remote.Name)
	}
	return target, err
}

// ReadIssue reads an issue, which is given by its number or its address.
func (w *Worker) ReadIssue(
	ctx context.Context,
	env []string,
	where TargetHints,
	reference string,
) (forge.Issue, error) {
	target, _, err := w.locate(ctx, where)
	if err != nil {
		return forge.Issue{}, err
	}
	if target.Repo.Kind == core.GitLab {
		return forge.Issue{}, core.Invalidf("muster cannot read issues on GitLab: give the issue's text as the goal")
	}
	var number int
	target.Repo, number, err = forge.ParseIssue(reference, target.Repo)
	if err != nil {
		return forge.Issue{}, err
	}
	c, err := w.connect(ctx, target, env)
	if err != nil {
		return forge.Issue{}, err
	}
	issue, err := c.forge.Issue(ctx, number)
	if err != nil {
		return issue, fmt.Errorf("reading issue %d of %s: %w", number, target.Repo, err)
	}
	return issue, nil
}

// Preview is what a person should see before a push.
type Preview struct {
	Description
	// CIFiles are CI's own files that the branch changes.
	CIFiles []string
	// OtherCommits counts the commits that the run began with and that the base branch lacks. They are pushed too.
	OtherCommits int
}

// Preview describes the pull request for a run's change. It writes nothing to the forge. issue is the address of the
// issue that the run resolves, or empty.
func (w *Worker) Preview(
	ctx context.Context, env []string, trace core.TraceID, target core.PullTarget, change core.Span, issue string,
) (preview Preview, err error) {
	// No job is performed. This one only gives access to the methods that fetch and compare branches.
	j := &job{PullJob: core.PullJob{Target: target, Base: change.From}, Worker: w, trace: trace}
	j.connection, err = w.connect(ctx, target, env)
	if err != nil {
		return preview, err
	}
	base, err := j.fetchBase(ctx, target.Base)
	if err != nil {
		return preview, err
	}
	preview.OtherCommits, err = w.Repo.CountCommits(ctx, base.Commit, change.From)
	if err != nil {
		return preview, err
	}
	published, err := j.publishedBase(ctx, base.Commit, change.To)
	if err != nil {
		return preview, err
	}
	preview.CIFiles, err = changedCIFiles(ctx, w.Repo, published, change.To)
	if err != nil {
		return preview, err
	}
	preview.Description, err = w.describe(ctx, trace, env, change.From, issue)
	return preview, err
}

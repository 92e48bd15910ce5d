package daemon

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/engine"
	"github.com/muster/muster/runtime/export"
	"github.com/muster/muster/runtime/forge"
	"github.com/muster/muster/runtime/forge/pulls"
	"github.com/muster/muster/runtime/text"
)

// Text from the user, the repository or the forge is cut to these lengths.
const (
	maxTitleLength    = 200
	maxActionLength   = 400
	maxFileListLength = 600
	maxBranchLength   = 100
	maxURLLength      = 300
)

// pullHandlers preview and open a run's pull request. They also serve the flags --issue and --pr of a new run.
type pullHandlers struct{ *daemon }

func (h pullHandlers) register(mux *http.ServeMux) {
	api.PreviewPull.Serve(mux, h.preview)
	api.OpenPull.Serve(mux, h.open)
	api.StopFollowing.Serve(mux, h.stopFollowing)
}

// pulls returns the worker that talks to the forge, which is GitHub, Gitea or GitLab.
func (h pullHandlers) pulls() *pulls.Worker { return &pulls.Worker{Repo: h.repo, Report: h.report} }

// report returns the title and the body of a run's pull request.
func (h pullHandlers) report(ctx context.Context, trace core.TraceID, env []string) (title, report string, err error) {
	return export.PullText(ctx, export.Source{Trace: trace, Store: h.store, Repo: h.repo, Env: env, Version: h.version})
}

// pullRouter performs the effects on pull requests in the daemon itself, so that the forge's token never goes to a
// remote worker. It passes all other effects on.
type pullRouter struct {
	engine.Worker
	pulls *pulls.Worker
}

func (r pullRouter) Perform(ctx context.Context, env []string, e core.Effect) core.Command {
	if e.Pull != nil {
		return r.pulls.Perform(ctx, env, e.Trace, *e.Pull)
	}
	return r.Worker.Perform(ctx, env, e)
}

// readConfig reads the keys under `pr` afresh, so that a person can correct them for a run that has already ended. It
// returns where pull requests go, and the kinds of feedback that are acted on without asking.
func (h pullHandlers) readConfig(
	caller api.Caller,
	options core.Options,
) (pulls.TargetHints, []core.FeedbackKind, error) {
	cfg, err := config.Load(h.configSource(caller, options))
	where := pulls.TargetHints{Forge: forge.Hint{Kind: cfg.PR.Forge, URL: cfg.PR.URL}, Remote: cfg.PR.Remote}
	return where, cfg.PR.Auto, err
}

// pullRun is what a pull request endpoint needs to know of a run.
type pullRun struct {
	status  core.Status
	options core.Options
	baseRef string // baseRef is the branch or other ref that the run started from, if any.
	// existing is the run's pull request, or the zero value if it has none. If the pull request is closed, or has not
	// been opened yet, only Head is set. That is the branch's name on the remote.
	existing core.PullRequest
}

// resolvePull finds the run that a request is for, and works out where its pull request goes.
func (h pullHandlers) resolvePull(
	ctx context.Context, caller api.Caller, req api.OpenPullParams,
) (run pullRun, options core.PullOptions, err error) {
	status, err := branchHandlers(h).syncBranch(ctx, req.Run, noCheckedCommit)
	if err != nil {
		return run, options, err
	}
	var refusal error
	run, err = read(h.daemon, string(status.Trace), func(r *core.Run) pullRun {
		refusal = core.CanRequestPull(r)
		return pullRun{status: r.Status(), options: r.Options, baseRef: r.Base.Ref, existing: existingPull(r)}
	})
	if err := cmp.Or(err, refusal); err != nil {
		return run, options, err
	}
	where, auto, err := h.readConfig(caller, run.options)
	if err != nil {
		return run, options, err
	}
	title := text.Line(req.Title, maxTitleLength)
	options = core.PullOptions{Target: run.existing.Target, Title: title, Draft: req.Draft, Auto: auto}
	switch {
	case run.existing.Number == 0: // A new pull request will be opened.
		where.Base, where.StartedFrom = req.Base, run.baseRef
		options.Target, err = h.pulls().FindTarget(ctx, caller.Env, where)
	case req.Base != "" && req.Base != options.Target.Base:
		err = core.Invalidf(
			"pull request #%d goes into %s; change that on the forge",
			run.existing.Number,
			options.Target.Base,
		)
	}
	return run, options, err
}

// existingPull returns the value for pullRun.existing.
func existingPull(r *core.Run) core.PullRequest {
	pr := r.PR
	switch {
	case pr == nil:
		return core.PullRequest{}
	case pr.Number == 0 || pr.Seen.State == core.PullClosed:
		return core.PullRequest{Head: pr.Head}
	}
	return core.PullRequest{PullOptions: pr.PullOptions, Number: pr.Number, Head: pr.Head}
}

// preview describes what open would push and post, and changes nothing on the forge.
func (h pullHandlers) preview(ctx context.Context, caller api.Caller, req api.OpenPullParams) (api.PullPreview, error) {
	run, options, err := h.resolvePull(ctx, caller, req)
	if err != nil {
		return api.PullPreview{}, err
	}
	change := core.Span{From: run.status.Base, To: run.status.Tip}
	found, err := h.pulls().Preview(ctx, caller.Env, run.status.Trace, options.Target, change, run.options.Issue)
	if err != nil {
		return api.PullPreview{}, err
	}
	preview := api.PullPreview{
		Trace:  run.status.Trace,
		Target: options.Target,
		Branch: cmp.Or(run.existing.Head, run.status.Branch),
		Commit: run.status.Tip,
		Number: run.existing.Number,
		Title:  cmp.Or(options.Title, found.Title),
		Report: found.Report,
		Notes:  pullNotes(run, options.Target, found),
	}
	nextStep := "open a pull request into " + options.Target.Base
	if preview.Number != 0 {
		nextStep = fmt.Sprintf("update pull request #%d", preview.Number)
	}
	action := fmt.Sprintf("Push %s to %s, and %s.", preview.Branch, options.Target.Repo, nextStep)
	preview.Action = text.Line(action, maxActionLength)
	return preview, nil
}

// pullNotes returns the warnings that a person should read before they open a pull request.
func pullNotes(run pullRun, target core.PullTarget, found pulls.Preview) []string {
	var notes []string
	if len(found.CIFiles) > 0 {
		files := text.Line(strings.Join(found.CIFiles, ", "), maxFileListLength)
		notes = append(notes, "The branch changes CI's own files, which run with the repository's secrets: "+files+".")
	}
	if found.OtherCommits > 0 {
		base := text.Line(target.Base, maxBranchLength)
		notes = append(notes, fmt.Sprintf("The run began from commits that are not in %s on %s, %d in all. "+
			"They become part of the pull request.", base, target.Remote, found.OtherCommits))
	}
	if run.status.State != core.Done {
		notes = append(notes, fmt.Sprintf("The run is %s, so its work may be incomplete.", run.status.State))
	}
	return notes
}

// open has the run push its branch, and open or update its pull request. req.Commit is the commit that the person saw
// in the preview.
func (h pullHandlers) open(ctx context.Context, caller api.Caller, req api.OpenPullParams) (core.Status, error) {
	run, options, err := h.resolvePull(ctx, caller, req)
	if err != nil {
		return core.Status{}, err
	}
	if req.Commit != run.status.Tip {
		return core.Status{}, fmt.Errorf("%s has moved since it was shown, so nothing was pushed", run.status.Branch)
	}
	return h.command(run.status.Trace, caller, core.RequestPull{PullOptions: options, Commit: req.Commit})
}

func (h pullHandlers) stopFollowing(_ context.Context, caller api.Caller, req api.RunRequest) (core.Status, error) {
	trace, err := h.resolve(req.Run)
	if err != nil {
		return core.Status{}, err
	}
	return h.command(trace, caller, core.StopFollowing{})
}

// readIssue makes an issue the goal of a run that is about to start.
func (h pullHandlers) readIssue(ctx context.Context, caller api.Caller, reference string, run *core.RunStarted) error {
	where, _, err := h.readConfig(caller, run.Options)
	if err != nil {
		return err
	}
	issue, err := h.pulls().ReadIssue(ctx, caller.Env, where, reference)
	if err != nil {
		return err
	}
	run.Goal = issue.Goal(run.Goal)
	run.Options.Issue = text.Line(issue.URL, maxURLLength)
	return nil
}

// planDraft arranges for a run that is about to start to open a draft pull request when it is done. A missing remote or
// token is reported now, and not after the work.
func (h pullHandlers) planDraft(ctx context.Context, caller api.Caller, start *core.Start) error {
	if start.Base.Dirty {
		return core.Invalidf("--pr would publish your uncommitted work: commit it, or leave out --dirty")
	}
	where, auto, err := h.readConfig(caller, start.Options)
	if err != nil {
		return err
	}
	where.StartedFrom = start.Base.Ref
	target, err := h.pulls().FindTarget(ctx, caller.Env, where)
	start.PR = &core.PullOptions{Target: target, Draft: true, Auto: auto}
	return err
}

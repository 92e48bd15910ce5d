package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
	"github.com/muster/muster/storage"
)

// startHandlers start new runs and forks.
type startHandlers struct{ *daemon }

func (h startHandlers) register(mux *http.ServeMux) {
	api.Start.Serve(mux, h.start)
	api.Fork.Serve(mux, h.fork)
}

func (h startHandlers) start(ctx context.Context, caller api.Caller, req api.StartRequest) (_ core.Status, err error) {
	start := core.Start{RunStarted: core.RunStarted{Goal: req.Goal, Branch: req.Branch, Options: req.Options}}
	start.Chat = req.Chat
	start.Plan, err = parsePlan(req.Plan)
	if err != nil {
		return core.Status{}, err
	}
	if err := h.configure(caller, &start.RunStarted); err != nil {
		return core.Status{}, err
	}
	if req.Issue != "" {
		if err := pullHandlers(h).readIssue(ctx, caller, req.Issue, &start.RunStarted); err != nil {
			return core.Status{}, err
		}
	}
	start.Attachments, err = storeAttachments(h.daemon, req.Attachments)
	if err != nil {
		return core.Status{}, err
	}
	if err := start.Validate(); err != nil {
		return core.Status{}, err
	}
	from, err := h.repo.Start(ctx, req.Base, req.Dirty)
	if errors.Is(err, workspace.ErrUnknownRevision) {
		err = core.Invalidf("--base: %v", err)
	}
	if err != nil {
		return core.Status{}, err
	}
	start.Base = core.Base{Point: from.Point, Ref: baseRef(from, req.Base), Dirty: from.Dirty, LeftOut: from.LeftOut}
	start.Checkout.Folder = req.Folder
	if req.PR {
		if err := pullHandlers(h).planDraft(ctx, caller, &start); err != nil {
			return core.Status{}, err
		}
	}
	return h.createRun(ctx, caller, start, from.Commit)
}

// baseRef returns the name of what a run starts from. That is the local branch, or else the value of --base, such as
// origin/release. A commit's id is not a name, so the result is empty for one.
func baseRef(from workspace.Start, baseFlag string) string {
	isCommitID := strings.HasPrefix(string(from.Commit), baseFlag)
	if from.Branch != "" || isCommitID {
		return from.Branch
	}
	return baseFlag
}

// parsePlan parses a plan file. It returns nil if file is nil.
func parsePlan(file *api.File) (*core.Plan, error) {
	if file == nil {
		return nil, nil
	}
	plan, err := config.ParsePlan(file.Name, file.Data)
	return &plan, err
}

// createRun makes a run's branch at a commit, and starts the run.
func (d *daemon) createRun(
	ctx context.Context,
	caller api.Caller,
	start core.Start,
	at core.Commit,
) (_ core.Status, err error) {
	var id [16]byte
	rand.Read(id[:])
	trace := core.TraceID(hex.EncodeToString(id[:]))
	ctx = context.WithoutCancel(ctx) // A client that goes away must not leave a branch without its run.
	// These steps run in parallel to save time, since each of them only waits for git.
	var (
		steps    errgroup.Group
		checkout core.Checkout
		branch   string
	)
	steps.Go(func() (err error) {
		checkout, err = describeCheckout(ctx, d.repo, start.RunStarted)
		return err
	})
	steps.Go(func() error { return d.repo.Pins().Set(ctx, trace, "start", at) })
	steps.Go(func() (err error) {
		branch, err = createBranch(ctx, d.repo, trace, start.Branch, at)
		return err
	})
	undo := func() error {
		if branch == "" {
			return d.repo.Pins().Drop(ctx, trace)
		}
		return errors.Join(d.repo.Branches().Delete(ctx, branch, at), d.repo.Pins().Drop(ctx, trace))
	}
	err = steps.Wait()
	if err != nil {
		return core.Status{}, errors.Join(err, undo())
	}
	start.Checkout, start.Branch = checkout, branch
	status, err := d.command(trace, caller, start)
	// A run that was stored in spite of the error keeps its branch and its pins.
	if err != nil && d.isUnknownRun(trace) {
		err = errors.Join(err, undo())
	}
	return status, err
}

// isUnknownRun reports whether the store says that it has no such run.
func (d *daemon) isUnknownRun(trace core.TraceID) bool {
	err := d.engine.View(trace, func(*core.Run) error { return nil })
	return errors.Is(err, storage.ErrNoRun)
}

// createBranch makes a run's branch, under the name that the person gave if there is one. It returns the branch's name.
func createBranch(
	ctx context.Context,
	repo *workspace.Repo,
	trace core.TraceID,
	name string,
	at core.Commit,
) (string, error) {
	if name == "" {
		return repo.Branches().Create(ctx, trace, at)
	}
	err := repo.Branches().CreateNamed(ctx, name, at)
	if err != nil {
		return "", err
	}
	return name, nil
}

// fork starts a new run from the state that another had after one of its events, with the configuration as it is now.
func (h startHandlers) fork(ctx context.Context, caller api.Caller, req api.ForkRequest) (core.Status, error) {
	trace, err := h.resolve(req.Run)
	if err != nil {
		return core.Status{}, err
	}
	original, err := h.engine.At(trace, req.At)
	if err != nil {
		return core.Status{}, err
	}
	fresh := core.RunStarted{Options: original.Options}
	if req.Provider != "" && req.Provider != original.Options.Provider {
		// The earlier model and effort were another provider's.
		fresh.Options.Model, fresh.Options.Effort = "", ""
		fresh.Options.Provider = req.Provider
	}
	fresh.Options.Model = cmp.Or(req.Model, fresh.Options.Model)
	fresh.Options.Effort = cmp.Or(req.Effort, fresh.Options.Effort)
	if err := h.configure(caller, &fresh); err != nil {
		return core.Status{}, err
	}
	start := core.Start{RunStarted: original.Fork(fresh.Options, fresh.Settings)}
	start.Confinement = fresh.Confinement
	start.Checkout.Folder = original.Checkout.Folder
	if err := start.Validate(); err != nil {
		return core.Status{}, err
	}
	return h.createRun(ctx, caller, start, original.Tip.Commit)
}

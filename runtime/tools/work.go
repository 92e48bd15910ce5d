package tools

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/core"
)

const (
	// maxFiles is the most files in each list that get_workspace returns to a model.
	maxFiles          = 200
	awaitAnswerAdvice = "End your turn; the answer will be your next prompt."
)

// AsData is set to true in a call's _meta if a program will read the result, and not a model. Then get_my_task returns
// the turn's [core.Brief], and get_workspace returns its lists in full.
const AsData = "muster/data"

func getMyTask(c *call, _ struct{}) (assignment string, err error) {
	err = c.viewWithCaller(func(r *core.Run, a *core.Agent) error {
		if c.asData {
			assignment, err = asJSON(r.Brief(a))
		} else {
			assignment, err = prompts.Assignment(r.Brief(a))
		}
		return err
	})
	return assignment, err
}

// workspaceResult is the result of get_workspace.
type workspaceResult struct {
	Base         core.Commit `json:"base"`
	Scope        []string    `json:"scope,omitempty"`
	Changed      []string    `json:"changed"`
	OutsideScope []string    `json:"outside_scope"`
}

func getWorkspace(c *call, _ struct{}) (string, error) {
	var w workspaceResult
	err := c.viewWithCaller(func(r *core.Run, a *core.Agent) error {
		w.Base = r.Tip.Commit
		if t := r.Task(a.Task); t != nil {
			w.Base = cmp.Or(t.Workspace().Base, w.Base)
			w.Scope = slices.Clone(t.Scope)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	changes, err := c.Workspace.Changes(c.ctx)
	if err != nil {
		return "", err
	}
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	w.Changed = c.firstFiles(paths)
	w.OutsideScope = c.firstFiles(core.OutOfScope(w.Scope, changes))
	return asJSON(w)
}

// firstFiles shortens a list for a model. The result is never nil, so that an empty list is [] in JSON.
func (c *call) firstFiles(paths []string) []string {
	if len(paths) > maxFiles && !c.asData {
		return append(paths[:maxFiles:maxFiles], fmt.Sprintf("… and %d more", len(paths)-maxFiles))
	}
	return append([]string{}, paths...)
}

func askHuman(c *call, q core.AskHuman) (string, error) {
	return c.doAndReply(q, "The person has been asked. "+awaitAnswerAdvice)
}

func report(c *call, r core.Report) (string, error) {
	return c.doAndReply(r, "Reported. End your turn now.")
}

func requestScope(c *call, request core.RequestScope) (string, error) {
	reply, err := c.do(request)
	switch {
	case err != nil:
		return "", err
	case reply.Granted:
		return "Those paths are in your scope. Go on.", nil
	}
	return "The person has been asked; leave those paths alone until then. Do what you can without them. " +
		awaitAnswerAdvice, nil
}

func submitReview(c *call, review core.Review) (string, error) {
	if err := c.checkFindingLines(review.Findings); err != nil {
		return "", err
	}
	return c.doAndReply(review, "Your verdict is recorded. End your turn now.")
}

type diffRequest struct {
	Task core.TaskID `json:"task_id,omitempty" jsonschema:"Leave out for what you are judging."`
	Path string      `json:"path,omitempty" jsonschema:"Only this file or folder, from the repository's root."`
	pageRequest
}

func getDiff(c *call, request diffRequest) (string, error) {
	var span core.Span
	err := c.view(func(r *core.Run) (err error) {
		span, err = spanOf(r, r.Agent(c.Agent), request.Task)
		return err
	})
	if err != nil {
		return "", err
	}
	var paths []string
	if request.Path != "" {
		if !filepath.IsLocal(request.Path) {
			return "", core.Invalidf("path %q must be relative to the repository's root, and inside it", request.Path)
		}
		paths = []string{filepath.Clean(request.Path)}
	}
	return c.pages.page(fmt.Sprint("diff ", span, paths), request.Offset, func(w io.Writer) error {
		return c.backend.Diff(c.ctx, w, span, paths)
	})
}

// spanOf returns a task's change. If no task is named, it returns that of the caller's task, or else that of the run.
// For a reviewer's own task, the change is the attempt that it is judging.
func spanOf(r *core.Run, caller *core.Agent, id core.TaskID) (core.Span, error) {
	callerHasTask := caller != nil && caller.Task != ""
	if callerHasTask && (id == "" || id == caller.Task) {
		if own := r.Brief(caller).Diff; own != nil {
			return *own, nil
		}
		id = caller.Task
	}
	if id == "" {
		return r.Diff(), nil
	}
	t, err := r.NamedTask(id)
	if err != nil {
		return core.Span{}, err
	}
	if t.Diff() == nil {
		return core.Span{}, fmt.Errorf("task %s is %s, and has no work to show", id, t.Status())
	}
	return *t.Diff(), nil
}

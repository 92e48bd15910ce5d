package export

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/storage"
)

// An author is who wrote some lines. The zero value means that the lines were there before the run.
type author struct {
	Type     string       `json:"-"` // Type is the contributor type of the Agent Trace format.
	Trace    core.TraceID `json:"trace_id"`
	Task     core.TaskID  `json:"task_id"`
	Agent    core.AgentID `json:"agent_id"`
	Provider string       `json:"provider"`
	Model    string       `json:"model,omitempty"`
	vendor   string       // vendor is the maker of the model, as models.dev names it.
}

var (
	humanAuthor   = author{Type: "human"}
	unknownAuthor = author{Type: "unknown"}
)

// combinedWith returns the author of lines that either of two authors may have written. A zero author is ignored. For
// two different authors, the result names no agent or model.
func (a author) combinedWith(b author) author {
	switch {
	case a == b || a == author{}:
		return b
	case b == author{}:
		return a
	case a.Type == "ai" && b.Type == "ai":
		return author{Type: "ai"}
	}
	return author{Type: "mixed"}
}

// An authoredCommit is a state of a task's workspace, with the author of the changes since the state before.
type authoredCommit struct {
	commit core.Commit
	author author
}

// A branchUpdate is a change to the run's branch. If it has several authors, commits lists the steps by which it was
// made, starting from the task's base.
type branchUpdate struct {
	to      core.Commit
	author  author
	commits []authoredCommit
}

// A workspaceHistory records who changed one task's workspace.
type workspaceHistory struct {
	commits       []authoredCommit
	pendingAuthor author // pendingAuthor is who has changed the files since the last commit.
	epoch         int    // epoch is the workspace's epoch when the latest turn began.
	takenOver     bool   // takenOver says that a person has the workspace.
	tester        author // tester is who wrote the task's independent tests.
	// overlays has the purpose of each [core.OverlayJob]. The commit that such a job returns is made by muster, and is
	// not a snapshot of someone's work.
	overlays map[core.JobID]core.OverlayPurpose
}

// addCommit adds a commit. Of consecutive commits by one author, only the last is kept. The first commit of all is
// always kept, because it is the task's base.
func (h *workspaceHistory) addCommit(c core.Commit, by author) {
	if n := len(h.commits); n > 0 && h.commits[n-1].commit == c {
		return
	} else if n > 1 && h.commits[n-1].author == by {
		h.commits = h.commits[:n-1]
	}
	h.commits = append(h.commits, authoredCommit{commit: c, author: by})
}

// addSnapshot adds a snapshot's commit as the work of the pending author. It ignores nil.
func (h *workspaceHistory) addSnapshot(s *core.Snapshot) {
	if s != nil {
		h.addCommit(s.Commit, cmp.Or(h.pendingAuthor, unknownAuthor))
		h.pendingAuthor = author{}
	}
}

// note updates the history with an event of its task. The event has already been applied to the run.
func (h *workspaceHistory) note(r *core.Run, t *core.Task, e core.Event) {
	_, turnEnded := e.Data.(core.TurnEnded)
	_, jobEnded := e.Data.(core.JobEnded)
	// A person who has taken the workspace over counts as an author when a job ends, or when they hand it back. They get
	// the workspace only once the agent's turn has ended, so that turn's changes are not theirs.
	handedBack := !t.TakenOver
	if h.takenOver && (jobEnded || handedBack) && !turnEnded {
		h.pendingAuthor = h.pendingAuthor.combinedWith(humanAuthor)
	}
	h.takenOver = t.TakenOver
	a := r.Agent(e.Agent)
	switch f := e.Data.(type) {
	case core.TaskStarted:
		h.addCommit(t.Workspace().Files, author{})
	case core.TaskRebased:
		h.addCommit(f.Files, author{}) // muster makes the rebase, so its changes have no author.
	case core.TurnStarted:
		if a.Role.Writes() {
			h.epoch = t.Workspace().Epoch
			h.pendingAuthor = h.pendingAuthor.combinedWith(agentAuthor(r, a))
		} else if a.Role == core.Tester {
			h.tester = h.tester.combinedWith(agentAuthor(r, a))
		}
	case core.TurnEnded:
		// If the epoch has changed, the workspace was refilled during the turn, and the snapshot is out of date.
		if a.Role.Writes() && h.epoch == t.Workspace().Epoch {
			h.addSnapshot(f.Snapshot)
		}
	case core.JobStarted:
		if f.Overlay != nil {
			h.overlays[f.ID] = f.Overlay.Purpose
		}
	case core.JobEnded:
		purpose, isOverlay := h.overlays[f.Job]
		if !isOverlay {
			h.addSnapshot(f.Snapshot)
		} else if purpose == core.ForAttempt && f.Snapshot != nil {
			// The only new lines that such an overlay brings are the tester's.
			h.addCommit(f.Snapshot.Commit, h.tester)
		}
	}
}

func agentAuthor(r *core.Run, a *core.Agent) author {
	return author{
		Type:     "ai",
		Trace:    r.Trace,
		Task:     a.Task,
		Agent:    a.ID,
		Provider: a.Backend.Provider,
		Model:    a.Backend.Model,
		vendor:   vendorOf(r, a.Backend).modelsDev,
	}
}

// errReachedLast stops the reading of the log early. It is not a failure.
var errReachedLast = errors.New("the log has been read far enough")

// wholeLog is the argument of [exporter.branchUpdates] that sets no last event.
const wholeLog core.Seq = 0

// branchUpdates reads from the log how the branch got from the run's base to its tip. It stops after the event that has
// the number last.
func (ex *exporter) branchUpdates(ctx context.Context, last core.Seq) (updates []branchUpdate, err error) {
	histories := map[core.TaskID]*workspaceHistory{}
	err = ex.replayLog(ctx, func(e core.Event) (err error) {
		if t := ex.run.Task(e.Task); t != nil {
			if histories[t.ID] == nil {
				histories[t.ID] = &workspaceHistory{overlays: map[core.JobID]core.OverlayPurpose{}}
			}
			histories[t.ID].note(ex.run, t, e)
		}
		switch f := e.Data.(type) {
		case core.RunStarted:
			updates, err = ex.inherited(ctx, f.Fork)
		case core.BranchMoved:
			updates = append(updates, branchUpdate{to: f.Commit, author: humanAuthor})
		case core.TaskMerged:
			updates = append(updates, histories[e.Task].merged(f.Commit))
			delete(histories, e.Task)
		}
		if e.Seq == last {
			return cmp.Or(err, errReachedLast)
		}
		return err
	})
	if errors.Is(err, errReachedLast) {
		err = nil
	}
	return updates, err
}

// merged returns the update with which the task was merged as the commit c.
func (h *workspaceHistory) merged(c core.Commit) branchUpdate {
	var combined author
	for _, commit := range h.commits {
		combined = combined.combinedWith(commit.author)
	}
	if combined.Agent != "" || combined == humanAuthor { // The task has a single author.
		return branchUpdate{to: c, author: combined}
	}
	// The last step, from the workspace to the merged commit, is made by muster, so it has no author.
	steps := slices.Concat(h.commits, []authoredCommit{{commit: c}})
	return branchUpdate{to: c, author: cmp.Or(combined, unknownAuthor), commits: steps}
}

// inherited returns the updates of the run that this one was forked from. If that run is gone, the author is unknown.
func (ex *exporter) inherited(ctx context.Context, fork *core.ForkState) ([]branchUpdate, error) {
	if fork == nil {
		return nil, nil
	}
	parent := *ex
	parent.Trace, parent.run = fork.From, core.New(fork.From)
	updates, err := parent.branchUpdates(ctx, fork.At)
	if errors.Is(err, storage.ErrNoRun) {
		return []branchUpdate{{to: fork.Tip.Commit, author: unknownAuthor}}, nil
	}
	return updates, err
}

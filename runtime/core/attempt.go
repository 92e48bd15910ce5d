package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster/muster/runtime/policy"
)

// Attempt is one try at a task, with everything that was found out about it.
type Attempt struct {
	Agent   AgentID   `json:"agent"`
	Started time.Time `json:"started"`
	// Stage goes from TaskRunning through TaskChecking and TaskReviewing to TaskMerging. In the end it is the stage that
	// the task ended in. If another attempt replaced this one, it is TaskFailed after a rejection, or else TaskCancelled.
	Stage TaskStatus `json:"stage,omitempty"`
	// Step is the index in Workflow.Steps of the step that the attempt has reached.
	Step int `json:"step,omitempty"`
	// Workspace is where the attempt is made. It is nil once a later attempt has taken the workspace over.
	Workspace *Workspace `json:"workspace,omitempty"`

	// Work is what was submitted, and Base is the commit that it is compared with.
	Base     Commit    `json:"base,omitempty"`
	Work     *Snapshot `json:"work,omitempty"`
	Report   *Report   `json:"report,omitempty"`
	TimedOut bool      `json:"timed_out,omitempty"`
	// Checks holds the results of the checks that were run. It leaves out those that had already passed on the tree.
	Checks    []CheckResult `json:"checks,omitempty"`
	Reviews   []StepReview  `json:"reviews,omitempty"`
	Rejection *Rejection    `json:"rejection,omitempty"`

	// Experiments is what happened in the proof's experiments, and Proof is what follows from that.
	Experiments *ProofResult `json:"experiments,omitempty"`
	Proof       *ProofJudged `json:"proof,omitempty"`
	// Returned is why the attempt went back to its executor for a better test. It is cleared by the next submission.
	Returned string `json:"returned,omitempty"`
	// OwnTree is the tree that the executor submitted. It is set only once muster has put a tester's files into Work,
	// or has taken a reviewer's files out of it.
	OwnTree Tree `json:"own_tree,omitempty"`
	// NextFiles is a commit of the files that the next attempt starts from, such as this work with a tester's tests.
	// If it is empty, or the workspace may have changed since the submission, the executor's own files stay.
	NextFiles Commit `json:"next_files,omitempty"`
}

// rejectedForOwnFault reports whether the attempt was rejected, and not just because it clashed with other work.
func (a *Attempt) rejectedForOwnFault() bool {
	return a.Rejection != nil && !a.Rejection.By.isMergeFailure()
}

// matchesWorkspace reports whether the workspace is known to hold exactly the work that was submitted.
func (a *Attempt) matchesWorkspace() bool {
	current := a.Workspace.Snapshot
	if a.Work == nil || current == nil {
		return false
	}
	submittedTree := cmp.Or(a.OwnTree, a.Work.Tree)
	return current.Tree == submittedTree
}

// Workspace is what the core knows of the private checkout in which an attempt is made.
type Workspace struct {
	// Base is the commit that the work is compared with.
	Base Commit `json:"base,omitempty"`
	// Files is a commit of what the workspace was last known to hold.
	Files Commit `json:"files,omitempty"`
	// Snapshot describes Files. It is nil whenever the workspace may have changed since.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
	// Epoch counts the times that muster has replaced the workspace's files.
	Epoch int `json:"epoch,omitempty"`
	// Conflicts are the files that muster left with conflict markers.
	Conflicts []string `json:"conflicts,omitempty"`
	// Dir is the workspace's folder, from when an agent starts in it until it is released.
	Dir string `json:"dir,omitempty"`
	// PreferredDir is the folder of the session that the executor continues. Providers find a session by its folder.
	PreferredDir string `json:"preferred_dir,omitempty"`
}

// refill records that muster replaces the workspace's files.
func (w *Workspace) refill(base, files Commit, conflicts []string) {
	w.Base, w.Files, w.Conflicts, w.Snapshot = base, files, conflicts, nil
	w.Epoch++
}

// record notes a new snapshot of the workspace. It does nothing if s is nil.
func (w *Workspace) record(s *Snapshot) {
	if s != nil {
		w.Snapshot, w.Files = s, s.Commit
	}
}

// Snapshot is a workspace's files as a commit on its base, with the facts about them that the rules need.
type Snapshot struct {
	Point
	Changes  []Change         `json:"changes,omitempty"`
	Findings []policy.Finding `json:"findings,omitempty"`
	// Created lists those of Changes that are new files. It is set only for a tester's or a reviewer's workspace.
	// Of a very long list of changes, only the first are looked at.
	Created []string `json:"created,omitempty"`
	// Unresolved are files that had a conflict and still have its markers.
	Unresolved []string `json:"unresolved,omitempty"`
	// Ignored are files and folders that the agent has written and git ignores.
	Ignored []string `json:"ignored,omitempty"`
	// Notes say what the commit leaves out, such as a stash.
	Notes []string `json:"notes,omitempty"`
}

// Change is one changed file.
type Change struct {
	Path    string `json:"path"`
	Added   int    `json:"added,omitempty"`
	Removed int    `json:"removed,omitempty"`
	// Manifests is set for a lockfile. It lists the manifests whose dependencies the lockfile records.
	Manifests []string `json:"manifests,omitempty"`
}

// OutOfScope lists the changed files that a scope does not cover. If a task may change a manifest such as package.json,
// it may also change the lockfile.
func OutOfScope(scope []string, changes []Change) (paths []string) {
	covers := func(path string) bool { return policy.InScope(scope, path) }
	for _, c := range changes {
		if !covers(c.Path) && !slices.ContainsFunc(c.Manifests, covers) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// AttemptStarted records that an executor is to make a task's next attempt.
type AttemptStarted struct {
	Attempt int `json:"attempt"`
	Step    int `json:"step,omitempty"`
}

func (f AttemptStarted) apply(r *Run, e Event) {
	t, a := r.Task(e.Task), r.Agent(e.Agent)
	next := &Attempt{Agent: a.ID, Started: e.Time, Step: f.Step, Workspace: t.Workspace()}
	if previous := t.Attempt(); previous != nil {
		previous.supersede()
	}
	t.Attempts, t.NextWorkspace = append(t.Attempts, next), nil
	a.AssignmentTime = 0
	r.setAttemptStage(t, TaskRunning)
}

// supersede ends an attempt because the next one starts in its workspace.
func (a *Attempt) supersede() {
	a.Workspace = nil
	if a.Rejection != nil {
		a.Stage = TaskFailed
	} else if a.Stage.active() {
		a.Stage = TaskCancelled
	}
}

// AttemptSubmitted records that the workspace's files are to be judged. Any earlier results of the attempt are dropped.
type AttemptSubmitted struct {
	Report   *Report `json:"report,omitempty"`
	TimedOut bool    `json:"timed_out,omitempty"`
}

func (f AttemptSubmitted) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	a := t.Attempt()
	*a = Attempt{
		Agent:     a.Agent,
		Started:   a.Started,
		Step:      a.Step,
		Workspace: a.Workspace,
		Base:      a.Workspace.Base,
		Work:      a.Workspace.Snapshot,
		Report:    f.Report,
		TimedOut:  f.TimedOut,
	}
	// An attempt that is submitted again goes back to the step that wrote it.
	for a.Step > 0 && !r.Settings.Workflow.Steps[a.Step].Role.Writes() {
		a.Step--
	}
	t.Flags = except(t.Flags, proofFlags)
	if f.TimedOut {
		t.flag(SuspectedTimeout)
	}
	// The executor has nothing more to do, even if it ran out of time or was halted before it could report.
	if executor := t.Executor(); executor != nil {
		executor.MadeClosingCall, executor.Due, executor.Report = true, "", f.Report
		executor.Resume()
	}
	if chatPhaseOfTask(r, t.ID) == Reporting {
		r.Chat.Phase = Submitted
	}
	r.setAttemptStage(t, TaskChecking)
}

// TaskStepped records that a task's attempt goes to the reviewers of a step.
type TaskStepped struct {
	Step int `json:"step"`
}

func (f TaskStepped) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	t.Attempt().Step = f.Step
	r.setAttemptStage(t, TaskReviewing)
}

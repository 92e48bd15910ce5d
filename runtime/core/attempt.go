package core

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/policy"
)

// Attempt is one try at a task, with all that was found about it.
type Attempt struct {
	Agent     AgentID       `json:"agent"`
	Started   time.Time     `json:"started"`
	Base      Commit        `json:"base,omitempty"`
	Work      *Snapshot     `json:"work,omitempty"`
	Report    *Report       `json:"report,omitempty"`
	TimedOut  bool          `json:"timed_out,omitempty"`
	Checks    []CheckResult `json:"checks,omitempty"`
	Reviews   []StepReview  `json:"reviews,omitempty"`
	Rejection *Rejection    `json:"rejection,omitempty"`
}

// faulted reports whether the attempt was rejected for a fault of its own.
func (a *Attempt) faulted() bool { return a.Rejection != nil && !a.Rejection.By.collision() }

// Snapshot is a workspace's files as a commit on the task's base, with the facts that the rules need.
type Snapshot struct {
	Point
	Changes  []Change         `json:"changes,omitempty"`
	Findings []policy.Finding `json:"findings,omitempty"`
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
	// Manifests, for a lockfile, are those whose dependencies it records.
	Manifests []string `json:"manifests,omitempty"`
}

// OutOfScope lists the changed files that a scope does not cover.
func OutOfScope(scope []string, changes []Change) (paths []string) {
	covers := func(path string) bool { return policy.InScope(scope, path) }
	for _, c := range changes {
		if !covers(c.Path) && !slices.ContainsFunc(c.Manifests, covers) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// Report is the closing call of an agent that does work. The jsonschema tags are read by models.
type Report struct {
	Summary       string       `json:"summary" jsonschema:"What you did, and what a task that builds on it must know."`
	Success       bool         `json:"success" jsonschema:"False if you cannot finish; a person is then asked."`
	SelfTest      string       `json:"self_test,omitempty" jsonschema:"What you ran, and the result."`
	Artifacts     []ArtifactID `json:"artifacts,omitempty" jsonschema:"Ids from put_artifact."`
	Risks         []string     `json:"risks,omitempty"`
	OpenQuestions []string     `json:"open_questions,omitempty"`
}

// Describe is the report as text.
func (r Report) Describe() string {
	var b strings.Builder
	b.WriteString(r.Summary + "\n")
	field(&b, "Self-test: ", r.SelfTest)
	field(&b, "Artifacts: ", join(r.Artifacts))
	field(&b, "Risk: ", r.Risks...)
	field(&b, "Open question: ", r.OpenQuestions...)
	return strings.TrimRight(b.String(), "\n")
}

// ReportSubmitted records a [Report]. It counts once the agent's turn has ended.
type ReportSubmitted Report

func (f ReportSubmitted) apply(r *Run, e Event) {
	a := r.Agent(e.Agent)
	a.Report, a.Closed = (*Report)(&f), true
}

func (r Report) decide(d *decision) error {
	a, err := d.agent()
	if err == nil {
		err = checkText("the summary", r.Summary)
	}
	if err != nil {
		return err
	}
	if !a.Role.Writes() && a.Role != Summarizer && !d.coordinates(a) {
		return Invalidf("a %s does not close with report_to_parent", a.Role)
	}
	for _, id := range r.Artifacts {
		if _, ok := d.Artifacts[id]; !ok {
			return Invalidf("%q is not an artifact of this run: give the id that put_artifact returned", id)
		}
	}
	if a.Role == Planner && r.Success && (d.unfinished > 0 || d.Proposal != nil) {
		return errors.New(
			"some tasks have not ended: delegate them and end your turn to wait, or cancel them; list_tasks shows which",
		)
	}
	d.onAgent(a, ReportSubmitted(r))
	return nil
}

// AttemptStarted records that an executor is to make a task's next attempt.
type AttemptStarted struct {
	Attempt int `json:"attempt"`
	Step    int `json:"step,omitempty"`
}

func (f AttemptStarted) apply(r *Run, e Event) {
	t, a := r.Task(e.Task), r.Agent(e.Agent)
	t.Attempts, t.Step = append(t.Attempts, &Attempt{Agent: a.ID, Started: e.Time}), f.Step
	a.AssignmentTime = 0
	r.setStage(t, TaskRunning)
}

// attempt starts the next attempt, by the same agent if it is still the right one.
func (d *decision) attempt(t *Task, step int) {
	d.interrupt(t)
	name, backend := d.executorFor(t, step)
	a := t.Executor()
	if a == nil || a.Name != name || !a.Backend.same(backend) {
		if a != nil {
			d.endAgent(a)
		}
		a = d.startAgentOn(backend, name, t, t.Parent)
	}
	d.onAgent(a, AttemptStarted{len(t.Attempts) + 1, step})
	d.onAgent(a, AgentDue{Assignment})
}

// AttemptSubmitted records that the workspace's files are to be judged.
type AttemptSubmitted struct {
	Report   *Report `json:"report,omitempty"`
	TimedOut bool    `json:"timed_out,omitempty"`
}

func (f AttemptSubmitted) apply(r *Run, e Event) {
	t := r.Task(e.Task)
	a := t.Attempt()
	*a = Attempt{Agent: a.Agent, Started: a.Started, Base: t.Base, Work: t.Work, Report: f.Report, TimedOut: f.TimedOut}
	for t.Step > 0 && !r.Settings.Workflow.Steps[t.Step].Role.Writes() {
		t.Step--
	}
	if f.TimedOut {
		t.flag(SuspectedTimeout)
	}
	if executor := t.Executor(); executor != nil {
		executor.Closed, executor.Due, executor.Parked, executor.Report = true, "", false, f.Report
	}
	r.setStage(t, TaskChecking)
}

// submit has a task's work judged, committing it first if its turn did not.
func (d *decision) submit(t *Task, f AttemptSubmitted) {
	d.interrupt(t)
	d.onTask(t, f)
	d.cancelTurn(t.Executor())
	if t.Work == nil {
		d.startJob(t, Job{Snapshot: &SnapshotJob{Workspace: d.workspaceOf(t)}})
		return
	}
	d.inspect(t)
}

// closeExecutor acts on an executor that has reported and is idle. A message
// can reach it while its attempt is judged, and make it think again.
func (d *decision) closeExecutor(a *Agent, t *Task) {
	last := t.Attempt()
	switch {
	case a.Report.fails() && (t.Stage == TaskRunning || !last.Report.fails()):
		d.haltAgent(a, HaltGaveUp, fmt.Sprintf("%s could not finish", a.Name), a.Report.Describe())
	case t.Stage == TaskRunning:
		d.submit(t, AttemptSubmitted{Report: a.Report})
	case last.Work != nil && !t.unchanged():
		d.onAgent(a, AttemptStarted{len(t.Attempts) + 1, t.Step})
		d.submit(t, AttemptSubmitted{Report: a.Report})
	}
}

func (r *Report) fails() bool { return r != nil && !r.Success }

// unchanged reports whether the task's workspace is known to hold its latest attempt.
func (t *Task) unchanged() bool {
	judged := t.Attempt().Work
	return judged != nil && t.Work != nil && t.Work.Tree == judged.Tree
}

// written reports whether a turn that can change the task's workspace is in progress.
func (t *Task) written() bool {
	return slices.ContainsFunc(t.crew, func(a *Agent) bool { return a.Role.Writes() && a.Turn != nil })
}

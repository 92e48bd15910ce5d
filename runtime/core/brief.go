package core

import (
	"maps"
	"slices"

	"github.com/muster/muster/runtime/policy"
)

// Brief is all that goes into a prompt. It never holds another agent's conversation.
type Brief struct {
	Role     Role              `json:"role"`
	Agent    AgentID           `json:"agent"`
	Reason   Reason            `json:"reason"`
	TaskID   TaskID            `json:"task_id,omitempty"`
	Attempt  int               `json:"attempt"`
	Mail     []Mail            `json:"mail,omitempty"`
	Template string            `json:"template,omitempty"`
	Vars     map[string]string `json:"vars,omitempty"`
	// Fresh says that the process has had no prompt before, so it needs its role's instructions.
	Fresh bool `json:"fresh,omitempty"`
	// Closed says that the agent has made its closing call, which stands unless it makes another.
	Closed    bool `json:"closed,omitempty"`
	Delegates bool `json:"delegates,omitempty"`

	// The global layer.
	Project   string     `json:"project,omitempty"`
	Context   string     `json:"context,omitempty"`
	Goal      string     `json:"goal"`
	Decisions []Decision `json:"decisions,omitempty"`
	Setup     string     `json:"setup,omitempty"`
	Checks    []string   `json:"checks,omitempty"` // that the work must pass; for a planner, the repository's
	Waived    []string   `json:"waived,omitempty"`
	Commands  []string   `json:"commands,omitempty"` // patterns that need no permission
	Protected []string   `json:"protected,omitempty"`
	// Otherwise is what becomes of a command that no rule allows.
	Otherwise policy.Verdict `json:"otherwise,omitempty"`

	// The task's layer.
	Task         *TaskSpec  `json:"task,omitempty"`
	Instructions string     `json:"instructions,omitempty"`
	Others       []Handover `json:"others,omitempty"`    // its dependencies; with no task, all tasks
	Rejection    *Rejection `json:"rejection,omitempty"` // of the attempt before

	// For a reviewer, the attempt; for the guardian, the branch.
	Diff     *Span         `json:"diff,omitempty"`
	Work     *Snapshot     `json:"work,omitempty"`
	Report   *Report       `json:"report,omitempty"`
	Results  []CheckResult `json:"results,omitempty"` // of those Checks that were run; the others had passed on the same tree
	TimedOut bool          `json:"timed_out,omitempty"`

	// For the planner.
	Round    *Round   `json:"round,omitempty"`
	Pool     []string `json:"pool,omitempty"`
	Parallel int      `json:"parallel,omitempty"`

	// The agent's own layer.
	Summary string            `json:"summary,omitempty"`
	Memory  map[string]string `json:"memory,omitempty"`
	Subject AgentID           `json:"subject,omitempty"` // whose conversation a summarizer condenses
}

// Handover is what one task tells others.
type Handover struct {
	TaskSpec
	Status    TaskStatus `json:"status"`
	Why       string     `json:"why,omitempty"`
	Flags     []Flag     `json:"flags,omitempty"`
	Report    *Report    `json:"report,omitempty"`
	Artifacts []Artifact `json:"artifacts,omitempty"`
}

// Handover is what a task tells others.
func (r *Run) Handover(t *Task) Handover {
	h := Handover{TaskSpec: t.TaskSpec, Status: t.Status(), Why: t.Why, Flags: t.Flags}
	if a := t.Attempt(); a != nil && a.Report != nil {
		h.Report = a.Report
		for _, id := range a.Report.Artifacts {
			h.Artifacts = append(h.Artifacts, r.Artifacts[id])
		}
	}
	return h
}

// Brief is what an agent is told in its present turn. Outside a turn, the reason is Assignment.
func (r *Run) Brief(a *Agent) Brief {
	s, profile := r.Settings, r.Settings.Profiles[a.Name]
	b := Brief{
		Role: a.Role, Agent: a.ID, Reason: Assignment, TaskID: a.Task, Attempt: r.seats[a.BaseID], Closed: a.Closed,
		Template: profile.Template, Vars: profile.Vars, Delegates: s.Workflow.Delegates,
		Project: s.Project, Context: s.Context, Goal: r.Goal, Setup: r.setup(), Waived: r.Waived,
		Commands: slices.Concat(r.Commands, s.Permissions.Allow, r.Allowed), Protected: s.Protected,
		Otherwise: s.Permissions.Default, Summary: a.Summary, Memory: maps.Clone(r.Memory[a.BaseID]),
		Decisions: filter(r.Decisions, func(d Decision) bool { return a.Task == "" || d.Task == "" || d.Task == a.Task }),
	}
	for _, program := range profile.Tools {
		b.Commands = append(b.Commands, program+" *")
	}
	if a.Turn != nil {
		b.Reason, b.Mail, b.Fresh = a.Turn.Reason, a.Turn.Mail, a.Turn.Fresh
	}
	if a.Role == Summarizer {
		b.Subject = a.Parent
	}
	if t := r.Task(a.Task); t != nil {
		r.briefTask(&b, t)
	} else {
		r.briefRun(&b)
	}
	return b
}

func (r *Run) briefTask(b *Brief, t *Task) {
	spec, last := t.TaskSpec, t.Attempt()
	b.Task, b.Instructions, b.Attempt, b.Checks = &spec, t.Instructions, len(t.Attempts), r.checksOf(t)
	for _, id := range t.DependsOn {
		b.Others = append(b.Others, r.Handover(r.Task(id)))
	}
	for _, earlier := range slices.Backward(t.Attempts[:max(len(t.Attempts)-1, 0)]) {
		// An attempt that was never judged leaves the findings before it standing.
		b.Rejection = earlier.Rejection
		if earlier.Work != nil {
			break
		}
	}
	if b.Role == Reviewer && last.Work != nil {
		b.Diff, b.Work = &Span{last.Base, last.Work.Commit}, last.Work
		b.Report, b.Results, b.TimedOut = last.Report, last.Checks, last.TimedOut
	}
}

func (r *Run) briefRun(b *Brief) {
	// A coordinator is woken by every task, and is not told of all the others each time.
	if b.Role != Planner || b.Reason != ForEvent || b.Fresh {
		for _, t := range r.Tasks {
			b.Others = append(b.Others, r.Handover(t))
		}
	}
	if b.Role == Guardian && r.Final != nil {
		b.Diff, b.Checks, b.Results = new(r.Diff()), r.FinalChecks(), r.Final.Checks
		return
	}
	b.Round, b.Checks = r.Round, r.counted(r.Checks)
	b.Pool, b.Parallel = r.Settings.Workflow.Steps[0].Agents, r.Settings.Limits.Parallel
}

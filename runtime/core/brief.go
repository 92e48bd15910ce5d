package core

import (
	"maps"
	"slices"

	"github.com/muster/muster/runtime/policy"
)

// Brief is the data from which a prompt is written. It never holds another agent's transcript.
type Brief struct {
	Role   Role    `json:"role"`
	Agent  AgentID `json:"agent"`
	Reason Reason  `json:"reason"`
	TaskID TaskID  `json:"task_id,omitempty"`
	// Attempt is the number of the task's latest attempt. For an agent with no task, it counts the agents that have had
	// its BaseID. For a tester, it is always 1.
	Attempt int    `json:"attempt"`
	Mail    []Mail `json:"mail,omitempty"`
	// Template and Vars come from the agent's [Profile].
	Template string            `json:"template,omitempty"`
	Vars     map[string]string `json:"vars,omitempty"`
	// Fresh says that the process has had no prompt before, so it needs its role's instructions.
	Fresh bool `json:"fresh,omitempty"`
	// MadeClosingCall says that the agent has made its closing call, which counts unless it makes another.
	MadeClosingCall bool `json:"closed,omitempty"`
	// Delegates says that the workflow's planner is a coordinator, which creates and delegates tasks as it goes.
	Delegates bool `json:"delegates,omitempty"`

	// Talking says that the agent is in a conversation with a person, and has no assignment.
	Talking bool `json:"talking,omitempty"`
	// QuestionItem is set if the turn only answers the open question about this inbox item.
	QuestionItem *Item `json:"about,omitempty"`
	// PreviousRole is the role of the agent whose session this one continues. It is set only for the agent's first turn.
	PreviousRole Role `json:"succeeds,omitempty"`
	// Chat is set for the agent of a conversation, and for the planner that takes one over.
	Chat *ChatBrief `json:"chat,omitempty"`
	// Attachments are those in Run.Attachments. SeenAttachments is how many of them, from the first on, have already
	// been sent to the agent's session.
	Attachments     []Attachment `json:"attachments,omitempty"`
	SeenAttachments int          `json:"seen_attachments,omitempty"`

	// These fields describe the run.
	Project   string     `json:"project,omitempty"`
	Context   string     `json:"context,omitempty"`
	Goal      string     `json:"goal"`
	Decisions []Decision `json:"decisions,omitempty"`
	Checkout  Checkout   `json:"checkout,omitzero"`
	Install   string     `json:"install,omitempty"`
	Setup     string     `json:"setup,omitempty"`
	// Checks are the commands that the work must pass. For a planner, they are the repository's checks.
	Checks []string `json:"checks,omitempty"`
	Waived []string `json:"waived,omitempty"`
	// Sandboxed says that the agent is known to work in a full sandbox.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Commands are the patterns of the commands that need no permission.
	Commands  []string `json:"commands,omitempty"`
	Protected []string `json:"protected,omitempty"`
	// DefaultVerdict is what happens to a command that no rule allows. It is [policy.Auto] if a worker decides.
	DefaultVerdict policy.Verdict `json:"otherwise,omitempty"`

	// These fields describe the agent's task.
	Task         *TaskSpec `json:"task,omitempty"`
	Instructions string    `json:"instructions,omitempty"`
	// Revises says that the task changes the merged work of another.
	Revises bool `json:"revises,omitempty"`
	// OtherTasks are the task's dependencies. For an agent with no task, they are the run's tasks. They are left out if
	// a planner whose process already knows them is prompted for an event.
	OtherTasks []Handover `json:"others,omitempty"`
	// Rejection is why the previous attempt was sent back.
	Rejection *Rejection `json:"rejection,omitempty"`

	// These fields describe the attempt for a reviewer, and the branch for the guardian.
	Diff   *Span     `json:"diff,omitempty"`
	Work   *Snapshot `json:"work,omitempty"`
	Report *Report   `json:"report,omitempty"`
	// Results are those of the Checks that were run. The others had already passed on the same tree.
	Results  []CheckResult `json:"results,omitempty"`
	TimedOut bool          `json:"timed_out,omitempty"`

	// These fields are about the proof. Returned is why the attempt came back to its executor for a better test.
	// Tests and Reproductions hold the commands of a tester and of reviewers, which the work must pass.
	Returned      string            `json:"returned,omitempty"`
	Tests         *IndependentTests `json:"tests,omitempty"`
	Reproductions []Reproduction    `json:"reproductions,omitempty"`
	// Proof, Experiments and KindMismatch tell a reviewer what was found.
	Proof        *ProofJudged `json:"proof,omitempty"`
	Experiments  *ProofResult `json:"experiments,omitempty"`
	KindMismatch string       `json:"kind_mismatch,omitempty"`
	// BindingChecks tells a planner which checks of merged tasks must still pass at the end.
	BindingChecks []string `json:"binding_checks,omitempty"`

	// These fields are for the planner. Pool names the executors that it may choose, and Parallel is limits.parallel.
	Round    *PlanningRound `json:"round,omitempty"`
	Pool     []string       `json:"pool,omitempty"`
	Parallel int            `json:"parallel,omitempty"`

	// These fields are the agent's own history.
	Summary string            `json:"summary,omitempty"`
	Memory  map[string]string `json:"memory,omitempty"`
	// LeftProvider says that the agent has moved to another provider, and must be told what it did before.
	LeftProvider bool `json:"left_provider,omitempty"`
	// Subject is the agent whose history a summarizer summarizes.
	Subject AgentID `json:"subject,omitempty"`
}

// ChatBrief is what an agent is told about a conversation.
type ChatBrief struct {
	Phase   ChatPhase  `json:"phase"`
	History []ChatTurn `json:"history,omitempty"`
	// KnownTo is the id of the provider's session that already knows the History, if there is one.
	KnownTo string `json:"known_to,omitempty"`
	Draft   *Draft `json:"draft,omitempty"`
}

// Handover is what the agents of other tasks are told about a task.
type Handover struct {
	TaskSpec
	Status    TaskStatus `json:"status"`
	Why       string     `json:"why,omitempty"`
	Flags     []Flag     `json:"flags,omitempty"`
	Report    *Report    `json:"report,omitempty"`
	Artifacts []Artifact `json:"artifacts,omitempty"`
}

// Handover describes a task for the agents of other tasks.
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

// Brief returns what an agent is told in its current turn. Between turns, it returns what an assignment would say.
func (r *Run) Brief(a *Agent) Brief {
	s, profile := &r.Settings, r.Settings.Profiles[a.Name]
	concernsAgent := func(d Decision) bool { return a.Task == "" || d.Task == "" || d.Task == a.Task }
	b := Brief{
		Role:            a.Role,
		Agent:           a.ID,
		Reason:          Assignment,
		TaskID:          a.Task,
		Attempt:         r.created[a.BaseID],
		Template:        profile.Template,
		Vars:            profile.Vars,
		MadeClosingCall: a.MadeClosingCall,
		Delegates:       s.Workflow.Delegates,
		Project:         s.Project,
		Context:         s.Context,
		Goal:            r.Goal,
		Decisions:       filter(r.Decisions, concernsAgent),
		Checkout:        r.Checkout,
		Install:         r.installCommand(),
		Setup:           r.setupCommand(),
		Waived:          r.Waived,
		Commands:        slices.Concat(r.Commands, s.Permissions.Allow, r.Allowed),
		Protected:       s.Protected,
		DefaultVerdict:  unlistedCommandVerdict(r),
		Sandboxed:       isFullySandboxed(r),
		Summary:         a.Summary,
		Memory:          maps.Clone(r.Memory[a.BaseID]),

		LeftProvider: a.LeftProvider,
	}
	for _, program := range profile.Tools {
		b.Commands = append(b.Commands, program+" *")
	}
	if a.Turn != nil {
		b.Reason, b.Mail, b.Fresh = a.Turn.Reason, a.Mail.InTurn, a.Turn.Fresh
	}
	if a.Role.isHelper() {
		b.Subject = a.Parent
	} else {
		b.addConversation(r, a)
	}
	if t := r.Task(a.Task); t != nil {
		b.addTask(r, t)
		b.addProof(t)
	} else {
		b.addRun(r)
	}
	return b
}

// addConversation fills in the fields about what a person has said and sent to the agent directly, and
// PreviousRole.
func (b *Brief) addConversation(r *Run, a *Agent) {
	b.Attachments, b.SeenAttachments = r.Attachments, a.SeenAttachments
	isFirstTurn := a.Worked == 0
	if previous := r.Agent(a.Predecessor); previous != nil && isFirstTurn {
		b.PreviousRole = previous.Role
	}
	if item := r.Item(a.AskedAbout); item != nil && a.Turn != nil {
		b.QuestionItem = new(*item)
	}
	phase := chatPhaseOf(r, a)
	if phase == Talking || phase == Reporting || plansFromChat(r, a) {
		b.Talking = phase == Talking
		b.Chat = &ChatBrief{Phase: r.Chat.Phase, History: r.Chat.history(), KnownTo: r.Chat.KnownTo, Draft: r.Chat.Draft}
	}
}

// plansFromChat reports whether the agent is a planner whose plan follows on from a conversation. Either the
// conversation has just been handed over, or no task has started from its files yet.
func plansFromChat(r *Run, a *Agent) bool {
	if !a.Role.plans() || r.Chat == nil || r.Round == nil {
		return false
	}
	return r.Round.Cause == ForChat || r.Chat.Draft != nil
}

// addTask fills in the fields for an agent that works on a task.
func (b *Brief) addTask(r *Run, t *Task) {
	spec, last := t.TaskSpec, t.Attempt()
	b.Task, b.Instructions, b.Attempt, b.Checks = &spec, t.Instructions, len(t.Attempts), r.checksOf(t)
	b.Revises = t.Revises != ""
	for _, id := range t.DependsOn {
		b.OtherTasks = append(b.OtherTasks, r.Handover(r.Task(id)))
	}
	// An attempt that was never submitted has no rejection of its own, so the one before it still applies.
	earlierAttempts := t.Attempts[:max(len(t.Attempts)-1, 0)]
	for _, earlier := range slices.Backward(earlierAttempts) {
		b.Rejection = earlier.Rejection
		if earlier.Work != nil {
			break
		}
	}
	if b.Role.reviewsAttempt() && last.Work != nil {
		b.Diff, b.Work = &Span{From: last.Base, To: last.Work.Commit}, last.Work
		b.Report, b.Results, b.TimedOut = last.Report, last.Checks, last.TimedOut
	}
}

// addRun fills in the fields for an agent that works on the run as a whole.
func (b *Brief) addRun(r *Run) {
	// A coordinator is prompted whenever a task ends, and need not be told about all the other tasks each time.
	onlyNews := b.Role.plans() && b.Reason == ForEvent && !b.Fresh
	if !onlyNews {
		for _, t := range r.Tasks {
			if !IsHandedOver(r, t) {
				b.OtherTasks = append(b.OtherTasks, r.Handover(t))
			}
		}
	}
	if b.Role.reviewsBranch() && r.Final != nil {
		b.Diff, b.Checks, b.Results = new(r.Diff()), r.FinalChecks(), r.Final.Checks
		return
	}
	// The remaining fields are for the planner.
	b.Round, b.Checks = r.Round, r.unwaived(r.Checks)
	if !onlyNews {
		b.BindingChecks = mergedTaskChecks(r)
	}
	b.Pool, b.Parallel = r.Settings.Workflow.Steps[firstStep].Agents, r.Settings.Limits.Parallel
}

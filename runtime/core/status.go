package core

import (
	"slices"
	"time"
)

// Status is a summary of a run, as `status` and `runs` print it.
type Status struct {
	Trace   TraceID     `json:"trace_id"`
	Goal    string      `json:"goal"`
	State   RunState    `json:"state"`
	Branch  string      `json:"branch"`
	Base    Commit      `json:"base"`
	Flags   []Flag      `json:"flags"`
	Tasks   []TaskBrief `json:"tasks"`
	Seq     Seq         `json:"seq"`
	Tip     Commit      `json:"tip"`
	Started time.Time   `json:"started"`
	Ended   time.Time   `json:"ended,omitzero"`
	Paused  PauseCause  `json:"paused_by,omitempty"`
	// OpenItems is the number of inbox items.
	OpenItems int `json:"waiting"`
	// Applied says that `muster apply` has brought the branch, up to Tip, into the user's own. A merge by hand does not
	// set it.
	Applied bool `json:"applied,omitempty"`
	// Dirty says that Base includes uncommitted work.
	Dirty bool `json:"dirty,omitempty"`
	// LeftOut says that the user had uncommitted work, which Base does not include.
	LeftOut bool `json:"left_out_uncommitted,omitempty"`
	// Incomplete says how a sparse checkout or a partial clone affects the run.
	Incomplete string     `json:"incomplete_checkout,omitempty"`
	Summary    string     `json:"summary,omitempty"`
	Waived     []string   `json:"waived,omitempty"`
	Denied     []string   `json:"denied,omitempty"`
	Overrides  []Override `json:"overrides,omitempty"`
	Spent      Spent      `json:"spent"`
	// Sandbox names the mechanism of the run's sandbox. [DescribeConfinement] says what holds under it.
	Sandbox string `json:"sandbox,omitempty"`
	// PR is the run's pull request, if one has been asked for.
	PR *PullStatus `json:"pr,omitempty"`
	// ProviderWaits are the providers that the run waits for. It goes on by itself afterwards.
	ProviderWaits []ProviderWait  `json:"provider_waits,omitempty"`
	Quotas        []ProviderQuota `json:"quotas,omitempty"`
	Evidence      Evidence        `json:"evidence"`
	// SummaryByAgent says that Summary is an agent's own words, which nobody has verified.
	SummaryByAgent bool `json:"summary_by_agent,omitempty"`
	// Chat says that the run started as a conversation, and Unread that a reply has come since the person looked.
	Chat   bool `json:"chat,omitempty"`
	Unread bool `json:"unread,omitempty"`
	// ChatAgent is the agent that the person is talking to, until the work is submitted.
	ChatAgent AgentID `json:"chat_agent,omitempty"`
	// Fault is why the run's events cannot be stored. The run stands still while it is set. The daemon fills it in.
	Fault string `json:"fault,omitempty"`
}

// TaskBrief is a task in a [Status].
type TaskBrief struct {
	ID        TaskID       `json:"id"`
	Title     string       `json:"title"`
	Status    TaskStatus   `json:"status"`
	Attempts  int          `json:"attempts"`
	Flags     []Flag       `json:"flags"`
	DependsOn []TaskID     `json:"depends_on,omitempty"`
	Group     string       `json:"parallel_group,omitempty"`
	Why       string       `json:"why,omitempty"`
	Kind      TaskKind     `json:"kind"`
	Proof     *ProofStatus `json:"proof,omitempty"`
	// Work and Dir say where work that is not merged can be found.
	Work Commit `json:"work,omitempty"`
	Dir  string `json:"workspace,omitempty"`
}

// Status describes the run. The result shares no memory that the run will change.
func (r *Run) Status() Status {
	s := Status{
		Trace:      r.Trace,
		Goal:       r.Goal,
		State:      r.State,
		Branch:     r.Branch,
		Base:       r.Base.Commit,
		Flags:      r.Flags(),
		Tasks:      make([]TaskBrief, len(r.Tasks)),
		Seq:        r.Seq,
		Tip:        r.Tip.Commit,
		Started:    r.Started,
		Ended:      r.Ended,
		Paused:     r.Paused,
		OpenItems:  len(r.Inbox),
		Applied:    r.Applied == r.Tip.Commit,
		Dirty:      r.Base.Dirty,
		LeftOut:    r.Base.LeftOut,
		Incomplete: r.Checkout.Notice(),
		Summary:    r.Summary,
		Waived:     r.Waived,
		Denied:     r.Denied,
		Overrides:  slices.Clone(r.Overrides),
		Spent:      r.Spent(),
		PR:         PullStatusOf(r),

		Sandbox:       r.Confinement,
		ProviderWaits: r.ProviderWaits(),
		Quotas:        r.Quotas(),
		Chat:          r.Chat != nil,
		Unread:        r.Chat != nil && r.Chat.Unread,
	}
	if a := ChatAgent(r); a != nil {
		s.ChatAgent = a.ID
	}
	s.Evidence, s.SummaryByAgent = EvidenceOf(r), isSummaryByAgent(r)
	for i, t := range r.Tasks {
		s.Tasks[i] = t.brief()
		s.Tasks[i].Kind, s.Tasks[i].Proof = t.Kind.OrDefault(), ProofOf(r, t)
	}
	// The task of a conversation that was handed over is left out. It stays in the list while there is a draft, because
	// no other task says yet where the conversation's files are kept.
	if r.Chat != nil && r.Chat.Draft == nil {
		s.Tasks = slices.DeleteFunc(s.Tasks, func(t TaskBrief) bool { return IsHandedOver(r, r.Task(t.ID)) })
	}
	return s
}

func (t *Task) brief() TaskBrief {
	b := TaskBrief{
		ID:        t.ID,
		Title:     t.Title,
		Status:    t.Status(),
		Attempts:  len(t.Attempts),
		Flags:     append([]Flag{}, t.Flags...), // The copy is never nil, so that its JSON is always a list.
		DependsOn: t.DependsOn,
		Group:     t.Group,
		Why:       t.Why,
		Work:      t.UnmergedWork(),
		Dir:       t.Workspace().Dir,
	}
	waitsForProvider := func(a *Agent) bool { return a.Active() && (a.Refused || a.Backoffs > 0) }
	if a := find(t.agents, waitsForProvider); a != nil {
		b.Why = "waits for " + a.Backend.Provider
	}
	if len(t.items) > 0 && t.Why == "" {
		b.Why = "waits for " + string(t.items[0].Kind) + " " + string(t.items[0].ID)
	}
	return b
}

// Flags are what a reader of the run's result should know.
func (r *Run) Flags() []Flag {
	flags := []Flag{}
	addIf := func(condition bool, flag Flag) {
		if condition {
			flags = append(flags, flag)
		}
	}
	// In a run that is done, a task that failed or was cancelled was given up on purpose, so only skipped tasks count.
	leftOut := func(t *Task) bool { return t.Stage == TaskSkipped || (t.Stage != TaskDone && r.State != Done) }
	hasWorkToCheck := len(r.Tasks) > 0 && ChatAgent(r) == nil
	addIf(hasWorkToCheck && !r.hasChecks(), Unchecked)
	addIf(len(r.Waived) > 0, Waiver)
	addIf(len(r.Overrides) > 0, Overridden)
	addIf(r.State.Ended() && slices.ContainsFunc(r.Tasks, leftOut), Partial)
	addIf(r.Confinement == noSandbox, Unconfined)
	return flags
}

// hasChecks reports whether any check applies to the run's result. Once something is merged, the checks of an abandoned
// task do not count, because they never ran on the merged work.
func (r *Run) hasChecks() bool {
	if len(r.unwaived(r.Checks)) > 0 {
		return true
	}
	somethingIsMerged := r.Tip.Commit != r.Base.Commit
	return slices.ContainsFunc(r.Tasks, func(t *Task) bool {
		if somethingIsMerged && t.Stage.abandoned() {
			return false
		}
		return len(r.unwaived(t.Verification)) > 0
	})
}

// Merged counts the tasks for which [CountsAsMerged] holds.
func (s Status) Merged() int {
	return len(filter(s.Tasks, func(t TaskBrief) bool { return CountsAsMerged(t.Status, t.Flags) }))
}

// CountsAsMerged reports whether a task with this status and these flags is done, and has changed something.
func CountsAsMerged(status TaskStatus, flags []Flag) bool {
	return status == TaskDone && !slices.Contains(flags, Empty)
}

// isSummaryByAgent reports whether the summary of an ended run is what one of its agents wrote.
func isSummaryByAgent(r *Run) bool {
	if r.State != Done {
		return false
	}
	reviewHasSummary := func(review StepReview) bool { return review.Summary == r.Summary }
	if r.Final != nil && slices.ContainsFunc(r.Final.Reviews, reviewHasSummary) {
		return true
	}
	reportHasSummary := func(a *Agent) bool { return a.Report != nil && a.Report.Summary == r.Summary }
	return slices.ContainsFunc(r.Agents, reportHasSummary)
}

// SummaryTitle is the heading under which a run's summary is shown. It says if the words are an agent's.
func (s Status) SummaryTitle() string {
	if s.SummaryByAgent {
		return "The agent's summary"
	}
	return "Outcome"
}

// Package view is a run as clients see it: what to show, and what a person may do.
//
// The daemon builds a [Run] from the core's state and sends what has changed as an [Update]. A [Replay] builds the
// same view from the log. A client therefore never reads the core's state, and repeats none of its rules.
// The package is pure. All text in a view is untrusted.
package view

import (
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
)

// Version is raised when a field is removed or changes its meaning. Adding a field does not raise it.
const Version = 2

// Run is a run at one moment. It shares no memory that the core will change.
type Run struct {
	Progress
	Details
	Inbox  []Item
	Tasks  []*Task // Tasks are in order of creation.
	Agents []*Agent

	// These map an id to its position in Tasks or Agents.
	taskIndex  map[core.TaskID]int
	agentIndex map[core.AgentID]int
}

// Progress is the small part of a run that changes with most events.
type Progress struct {
	Trace   core.TraceID  `json:"trace_id"`
	Seq     core.Seq      `json:"seq"`
	State   core.RunState `json:"state"`
	Paused  bool          `json:"paused,omitempty"`
	Started time.Time     `json:"started"`
	Updated time.Time     `json:"updated"`
	Ended   time.Time     `json:"ended,omitzero"`
	Diff    core.Span     `json:"diff"` // Diff is all that the run's branch has gained.
	// Applied says that `muster apply` has brought the run's branch, as it is now, into the person's own.
	Applied bool        `json:"applied,omitempty"`
	Merged  int         `json:"merged"` // Merged is counted as in [core.Status.Merged].
	Total   int         `json:"total"`  // The run has this many tasks, not counting one that is [Task.HandedOver].
	Flags   []core.Flag `json:"flags,omitempty"`
	Spent   core.Spent  `json:"spent"`
	// Waited is the sum of the times that inbox items have waited.
	Waited time.Duration `json:"waited,omitempty"`
	// Active are the agents that have not ended. Checks are the checks that are running.
	Active []core.AgentID `json:"active,omitempty"`
	Checks []Check        `json:"checks,omitempty"`
	// Waits are the providers that take no prompts for now. Quotas are what providers have said that they have left.
	Waits   []core.ProviderWait  `json:"provider_waits,omitempty"`
	Quotas  []core.ProviderQuota `json:"quotas,omitempty"`
	Allowed RunActions           `json:"allowed"`
}

// RunActions says what a person may do with a run.
type RunActions struct {
	Pause          bool `json:"pause,omitempty"`
	Resume         bool `json:"resume,omitempty"`
	Cancel         bool `json:"cancel,omitempty"`
	Apply          bool `json:"apply,omitempty"`
	Revise         bool `json:"revise,omitempty"`
	Try            bool `json:"try,omitempty"`
	OpenPull       bool `json:"open_pull,omitempty"`
	MessagePlanner bool `json:"message_planner,omitempty"`
}

// Details is the part of a run that can be large and seldom changes.
type Details struct {
	Goal             string            `json:"goal"`
	Project          string            `json:"project,omitempty"`
	Branch           string            `json:"branch"`
	Base             core.Base         `json:"base"`
	Workflow         string            `json:"workflow"`
	BudgetUSD        float64           `json:"budget_usd,omitempty"`
	BudgetTokens     int64             `json:"budget_tokens,omitempty"`
	Providers        []string          `json:"providers,omitempty"`
	Profiles         []Profile         `json:"profiles,omitempty"`
	Proposal         *Proposal         `json:"proposal,omitempty"`
	Summary          string            `json:"summary,omitempty"` // Summary is set once the run has ended.
	RepositoryChecks []string          `json:"commands,omitempty"`
	Risks            []string          `json:"risks,omitempty"`
	Decisions        []core.Decision   `json:"decisions,omitempty"`
	Notes            map[string]string `json:"notes,omitempty"`
	Artifacts        []core.Artifact   `json:"artifacts,omitempty"` // Artifacts are sorted by name.
	// Evidence and SummaryTitle are set once the run has ended or is paused.
	Evidence     core.Evidence    `json:"evidence,omitzero"`
	SummaryTitle string           `json:"summary_title,omitempty"`
	Confinement  string           `json:"confinement,omitempty"`
	Chat         *Chat            `json:"chat,omitempty"`
	Pull         *core.PullStatus `json:"pr,omitempty"`
	Final        *FinalReview     `json:"final,omitempty"`
}

// Profile is an agent that the run's configuration offers.
type Profile struct {
	Name    string       `json:"name"`
	Role    core.Role    `json:"role"`
	Backend core.Backend `json:"backend"`
	// Commands are the slash commands that its provider has offered in this run.
	Commands []core.SlashCommand `json:"slash_commands,omitempty"`
}

// Proposal is a plan that waits for approval.
type Proposal struct {
	Plan core.Plan `json:"plan"`
	// Install, Setup and Checks are the commands that would run for every task, with those that the repository
	// configures.
	Install string   `json:"install,omitempty"`
	Setup   string   `json:"setup,omitempty"`
	Checks  []string `json:"checks,omitempty"`
}

// FinalReview is how the whole branch was judged.
type FinalReview struct {
	Checks []core.CheckResult `json:"checks,omitempty"`
	// PassedEarlier are checks that had passed on the same files, and so did not run again.
	PassedEarlier []string          `json:"passed_earlier,omitempty"`
	Reviews       []core.StepReview `json:"reviews,omitempty"`
}

// Check is one run of check commands, or of the experiments of a proof. Its id names its transcript.
type Check struct {
	ID   core.JobID  `json:"id"`
	Task core.TaskID `json:"task,omitempty"`
	// Proof says that it runs the experiments of a proof, in which case it has no purpose or commands.
	Proof    bool         `json:"proof,omitempty"`
	Purpose  core.Purpose `json:"purpose"`
	Commands []string     `json:"commands,omitempty"`
}

// SlashCommands are the commands that an agent's provider offers.
func (r *Run) SlashCommands(agent core.AgentID) []core.SlashCommand {
	a := r.Agent(agent)
	if a == nil {
		return nil
	}
	for _, profile := range r.Profiles {
		if profile.Name == a.Profile {
			return profile.Commands
		}
	}
	return nil
}

// AnySlashCommands are the commands of the run's latest agent whose provider offers any.
func (r *Run) AnySlashCommands() []core.SlashCommand {
	for _, a := range slices.Backward(r.Agents) {
		if commands := r.SlashCommands(a.ID); len(commands) > 0 {
			return commands
		}
	}
	return nil
}

// Task returns the task with this id, or nil.
func (r *Run) Task(id core.TaskID) *Task {
	if i, ok := r.taskIndex[id]; ok {
		return r.Tasks[i]
	}
	return nil
}

// Agent returns the agent with this id, or nil.
func (r *Run) Agent(id core.AgentID) *Agent {
	if i, ok := r.agentIndex[id]; ok {
		return r.Agents[i]
	}
	return nil
}

// Item returns the open item with this id, or nil.
func (r *Run) Item(id core.ItemID) *Item {
	for i := range r.Inbox {
		if r.Inbox[i].ID == id {
			return &r.Inbox[i]
		}
	}
	return nil
}

// Artifact returns the artifact with this id, or nil.
func (r *Run) Artifact(id core.ArtifactID) *core.Artifact {
	for i := range r.Artifacts {
		if r.Artifacts[i].ID == id {
			return &r.Artifacts[i]
		}
	}
	return nil
}

package core

import "time"

// This file has the types that describe work to a worker. desired.go fills them in from a run's state.

// DesiredEffect is an effect that the state calls for. As long as its key is listed, it is the same effect.
// When the key is no longer listed, the effect must be cancelled.
type DesiredEffect struct {
	Key string
	// Cancelled says that the effect must be cut short, and that its result is still wanted.
	Cancelled bool
	// Background says that someone who waits for the run should not wait for this effect. For example, watching a pull
	// request may last for days.
	Background bool
	// Effect describes the work. It must be called before the run next changes.
	Effect func() Effect
}

// Effect is work for a worker. It is plain data, and shares no memory that the run will change. It has one of these
// forms:
//
//   - A Job. Its result is a [JobEnded].
//   - A Process alone, which is kept running until the effect is cancelled. It has no result.
//   - A Process and a Prompt, which is one turn in that process. Its result is always a [TurnEnded].
//   - A Pull, which is a [PullJob]. The daemon performs it itself, so it is never sent to a remote worker.
//   - A Process and a Steering, which is a message for a turn in progress. Its result is a [SteeringEnded].
type Effect struct {
	Trace       TraceID     `json:"trace_id"`
	Environment Environment `json:"site"`
	Job         *Job        `json:"job,omitempty"`
	Process     *Process    `json:"session,omitempty"`
	Prompt      *Prompt     `json:"prompt,omitempty"`
	Pull        *PullJob    `json:"-"`
	Steering    *Steering   `json:"steering,omitempty"`
}

// Environment holds the settings that apply to all of a run's workspaces and processes.
type Environment struct {
	WorkspaceSettings
	// AgentWorkspaces is how many workspaces the run's agents should need at most. It is 0 outside a run.
	AgentWorkspaces int `json:"agent_workspaces,omitempty"`
	// Base is the commit at which the run started. It is empty outside a run.
	Base Commit `json:"base,omitempty"`
	// Timeout limits one check, install, setup or teardown.
	Timeout time.Duration `json:"timeout"`
	// Unconfined is set by `sandbox: off`.
	Unconfined bool    `json:"unconfined,omitempty"`
	Sandbox    Sandbox `json:"sandbox,omitzero"`
	// Config is the file that was given with --config. Agents must not be able to change it.
	Config string `json:"config,omitempty"`
	// TrustedAgentSettings are the digests of the repository's own settings that an agent may read.
	TrustedAgentSettings []string `json:"trusted_agent_settings,omitempty"`
	// Withheld names the variables that the processes in a workspace do not inherit.
	Withheld []string      `json:"withheld,omitempty"`
	Cluster  Cluster       `json:"cluster,omitzero"`
	Machine  MachineLimits `json:"machine,omitzero"`
}

// WorkspaceSpec names a workspace and says what it should hold.
type WorkspaceSpec struct {
	// Owner is the name under which a worker keeps the workspace.
	Owner string `json:"owner"`
	// Head is the commit that the workspace's HEAD points at, and Files is a commit of the files that it should hold.
	Head  Commit `json:"head"`
	Files Commit `json:"files"`
	// Epoch increases each time that the workspace's files are to be replaced. Until then they are left as they are.
	// An Epoch of 0 means that the workspace is only being prepared, for an agent that was started early.
	Epoch int `json:"epoch,omitempty"`
	// BelongsToTask says that the workspace belongs to a task, and lasts until a job releases it. Any other workspace
	// lasts as long as its agent's process.
	BelongsToTask bool `json:"kept,omitempty"`
	// Conflicts are the files that have conflict markers in Files.
	Conflicts []string `json:"conflicts,omitempty"`
	// PreferredDir is the folder that the workspace should be in, if that is free.
	PreferredDir string `json:"preferred_dir,omitempty"`
}

// Process is an agent's process.
type Process struct {
	Key   string  `json:"key"` // Key is the same for every effect in one process.
	Agent AgentID `json:"agent"`
	// Launch numbers the agent's processes, from 0.
	Launch int  `json:"launch,omitempty"`
	Role   Role `json:"role"`
	// Delegates says that the run's planner creates and delegates tasks as it goes.
	Delegates   bool     `json:"delegates,omitempty"`
	Backend     Backend  `json:"backend"`
	Provider    Provider `json:"provider"`
	Temperature *float64 `json:"temperature,omitempty"`
	// Deny holds the deny patterns that apply to the agent, for a provider that does not ask before it runs a command.
	Deny       []string      `json:"deny,omitempty"`
	MCPServers []MCPServer   `json:"mcp_servers,omitempty"`
	Workspace  WorkspaceSpec `json:"place"`
	// Load is the provider's id of a session to continue. Cost is what that session has cost so far, in dollars.
	Load string  `json:"load,omitempty"`
	Cost float64 `json:"cost,omitempty"`
	// Used is the number of tokens in that session.
	Used int64 `json:"used,omitempty"`
	// BudgetUSD is the most that the process may spend, for a provider that takes such a limit. Zero sets none.
	BudgetUSD float64 `json:"budget_usd,omitempty"`
	// Talking says that the agent is in a conversation with a person, and needs no tool of muster's to finish.
	Talking bool `json:"talking,omitempty"`
	// Alone says that the agent has no other task to look at, no agent to write to and no note to read.
	Alone bool `json:"alone,omitempty"`
	// OwnPrompt says that the user has written the agent's prompt, which may name any tool of its role.
	OwnPrompt bool `json:"own_prompt,omitempty"`
	// SetupEarly says that setup may run before the first prompt needs it.
	SetupEarly bool `json:"furnish,omitempty"`
}

// Prompt is one turn.
type Prompt struct {
	Turn  int   `json:"turn"`
	Brief Brief `json:"brief"`
	// Delay is the time to wait before the prompt is sent.
	Delay time.Duration `json:"delay,omitempty"`
	// Allowance is how much the turn may use before it is stopped.
	Allowance Allowance `json:"allowance,omitzero"`
	// Timeout limits the time that the agent works. Waiting for a person does not count.
	Timeout time.Duration `json:"timeout"`
	// Stall is how long the agent may be silent before the turn is stopped.
	Stall time.Duration `json:"stall"`
	// AfterWait says that the run has waited for the provider since the provider last served a turn. The prompt is then
	// sent even if another run has reached a usage limit, because the wait is over or a person has asked to try again.
	AfterWait bool `json:"after_wait,omitempty"`
	// ReportActivity asks the worker to give the command [AgentActive] at the agent's first update. That command
	// acknowledges the messages in the prompt.
	ReportActivity bool `json:"wants_stir,omitempty"`
}

// Environment returns the environment that these settings call for, without the settings for workspaces.
func (s Settings) Environment() Environment {
	return Environment{
		Timeout:              s.Limits.Check,
		Unconfined:           s.Unconfined,
		Sandbox:              s.EffectiveSandbox(),
		TrustedAgentSettings: s.AgentSettings.Trusted,
		Withheld:             s.withheldVariables(),
		Cluster:              s.Cluster,
		Machine:              s.Machine,
	}
}

// Steering is mail that is to join a turn in progress.
type Steering struct {
	Turn int  `json:"turn"`
	Mail Mail `json:"mail"`
}

package core

import (
	"time"

	"github.com/muster/muster/runtime/policy"
)

// This file has the settings of a run, as the package config hands them to the core.

// These are limits on input, which no configuration raises.
const (
	MaxText     = 1 << 20 // This limits a goal, a configuration file, and any other single text.
	MaxTasks    = 5000
	MaxArtifact = 256 << 20
)

// Settings is the configuration that a run began with, validated and resolved.
type Settings struct {
	// Project is the project's name, and Context is text that every agent is told.
	Project string `json:"project,omitempty"`
	Context string `json:"context,omitempty"`
	// Providers holds every preset, and the providers that are configured.
	Providers map[string]Provider `json:"providers"`
	// Profiles holds the built-in agents and the configured ones.
	Profiles map[string]Profile `json:"agents"`
	Workflow Workflow           `json:"workflow"`
	Checks   []string           `json:"checks,omitempty"`
	NoHooks  bool               `json:"no_hooks,omitempty"` // NoHooks is set by `hooks: off`.
	// Protected are globs of the files that a task may not change without a person's consent.
	Protected     []string          `json:"protected,omitempty"`
	AgentSettings AgentSettings     `json:"agent_settings,omitzero"`
	Workspace     WorkspaceSettings `json:"workspace,omitzero"`
	Permissions   Permissions       `json:"permissions"`
	Limits        Limits            `json:"limits"`
	// Proof turns on the experiments that show whether an attempt's tests would have noticed its change.
	Proof bool `json:"proof,omitempty"`
	// Notify is the shell command of the setting notify.command.
	Notify string `json:"notify,omitempty"`
	// Unconfined is set by `sandbox: off`.
	Unconfined bool          `json:"unconfined,omitempty"`
	Sandbox    Sandbox       `json:"sandbox,omitzero"`
	Cluster    Cluster       `json:"cluster,omitzero"`
	Machine    MachineLimits `json:"machine,omitzero"`
}

// Options are the flags that a run was started with. Settings already reflects those that override the configuration.
// They are kept here too, so that a fork can apply them to a changed configuration.
type Options struct {
	// Config is the absolute path of the file that was given with --config.
	Config   string `json:"config,omitempty"`
	Workflow string `json:"workflow,omitempty"`
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	Effort   string `json:"effort,omitempty"`
	// Yes says that plans are approved with no person asked.
	Yes         bool           `json:"yes,omitempty"`
	Permissions policy.Verdict `json:"permissions,omitempty"`
	Parallel    int            `json:"parallel,omitempty"`
	BudgetUSD   float64        `json:"budget_usd,omitempty"`
	// Issue is the address of the issue that the goal was taken from.
	Issue string `json:"issue,omitempty"`
}

// Provider is a program that speaks ACP, or a remote A2A agent. Values of Env
// may hold ${NAME}, which is filled in at launch so that no secret is stored.
type Provider struct {
	// Preset names the built-in agent that this provider behaves like, if any.
	Preset string `json:"preset,omitempty"`
	// Command replaces the preset's command, unless it is empty.
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// A2A is the address of a remote agent. It is empty for a program.
	A2A string `json:"a2a,omitempty"`
	// LoginFiles are absolute paths that only this provider can read and write in the sandbox.
	LoginFiles []string `json:"login_files,omitempty"`
	// Fallback names the provider that takes this one's work during a long wait.
	Fallback string `json:"fallback,omitempty"`
}

// Profile is a configured agent: a role with a model, a prompt and limits.
type Profile struct {
	Role    Role    `json:"role"`
	Backend Backend `json:"backend"`
	// Escalated is the backend for attempts that follow a rejection.
	Escalated   *Backend `json:"escalated,omitempty"`
	Temperature *float64 `json:"temperature,omitempty"`
	// Template is the text of the agent's prompt. If it is empty, the role's own prompt is used.
	Template string            `json:"template,omitempty"`
	Vars     map[string]string `json:"vars,omitempty"`
	// Tools are the programs that the agent may run without asking.
	Tools []string `json:"tools,omitempty"`
	// Deny are the programs that the agent may not run.
	Deny       []string    `json:"deny,omitempty"`
	MCPServers []MCPServer `json:"mcp_servers,omitempty"`
	// Serial says that only one agent with this profile may work at a time. It is set by `allow_parallel: false`.
	Serial  bool          `json:"serial,omitempty"`
	Timeout time.Duration `json:"timeout"`
}

// Backend is the provider and model that an agent runs on.
type Backend struct {
	// Tier is set if the backend comes from a tier, which is a backend that the configuration has given a name.
	Tier     string `json:"tier,omitempty"`
	Provider string `json:"provider"`
	Model    string `json:"model,omitempty"`
	Effort   string `json:"effort,omitempty"`
	Price    *Price `json:"price,omitempty"`
}

// Price is in dollars per million tokens.
type Price struct {
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
}

// MCPServer is a further server for an agent, by Command or by URL. Values of
// Env and Headers may hold ${NAME}, as a provider's do.
type MCPServer struct {
	Name    string            `json:"name"`
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// WorkspaceSettings is what a workspace needs beyond the tracked files.
type WorkspaceSettings struct {
	// Copy lists the untracked paths and globs to copy from the user's checkout, such as .env.
	Copy     []string `json:"copy,omitempty"`
	Install  string   `json:"install,omitempty"`
	Setup    string   `json:"setup,omitempty"`
	Teardown string   `json:"teardown,omitempty"`
}

// Permissions are the configured rules for what agents ask to do.
type Permissions struct {
	Default policy.Verdict `json:"default"`
	Allow   []string       `json:"allow,omitempty"`
	Deny    []string       `json:"deny,omitempty"`
}

// Limits bound a run. A budget of zero is no budget.
type Limits struct {
	Parallel      int `json:"parallel"`
	MaxRejections int `json:"max_rejections"`
	// Turns is how many prompts a task may use.
	Turns int `json:"turns"`
	// Stall is how long an agent may be silent in a turn.
	Stall time.Duration `json:"stall"`
	// Reminder is the pause before an agent's first reminder.
	Reminder time.Duration `json:"reminder,omitempty"`
	// Ack is how long an agent has to acknowledge a message.
	Ack time.Duration `json:"ack"`
	// Check limits the time of one check, install, setup or teardown.
	Check     time.Duration `json:"check"`
	BudgetUSD float64       `json:"budget_usd,omitempty"`
	// Proof limits the time spent on putting small faults into one attempt, to see whether its tests notice them.
	Proof        time.Duration `json:"proof,omitempty"`
	BudgetTokens int64         `json:"budget_tokens,omitempty"`
}

// Cluster names the pool of workers that a run may use. Credentials and CA are paths of files.
type Cluster struct {
	NATS        string `json:"nats,omitempty"`
	Credentials string `json:"credentials,omitempty"`
	CA          string `json:"ca,omitempty"`
	// TrustLocalUsers allows a server on loopback that asks for no credentials.
	TrustLocalUsers bool `json:"trust_local_users,omitempty"`
}

// MachineLimits bound the agents and the checks of all runs on one machine together. Zero stands for a default that
// depends on the machine.
type MachineLimits struct {
	Agents int `json:"agents,omitempty"`
	Checks int `json:"checks,omitempty"`
}

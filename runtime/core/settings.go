package core

import (
	"time"

	"github.com/muster/muster/runtime/policy"
)

// Limits on input, which no configuration raises.
const (
	MaxText     = 1 << 20 // a goal, a configuration file, any one text
	MaxTasks    = 5000
	MaxArtifact = 256 << 20
)

// Settings is the configuration that a run began with, validated and resolved.
type Settings struct {
	Project     string              `json:"project,omitempty"`
	Context     string              `json:"context,omitempty"`
	Providers   map[string]Provider `json:"providers"` // every preset, and those configured
	Profiles    map[string]Profile  `json:"agents"`    // built in and configured
	Workflow    Workflow            `json:"workflow"`
	Checks      []string            `json:"checks,omitempty"`
	Protected   []string            `json:"protected,omitempty"`
	Workspace   WorkspaceSettings   `json:"workspace,omitzero"`
	Permissions Permissions         `json:"permissions"`
	Limits      Limits              `json:"limits"`
	Notify      string              `json:"notify,omitempty"`
	Unconfined  bool                `json:"unconfined,omitempty"` // sandbox: off
	Sandbox     Sandbox             `json:"sandbox,omitzero"`
	Cluster     Cluster             `json:"cluster,omitzero"`
}

// Options are the flags that a run was started with. Settings already reflects
// them; they are kept so that a fork can lay them over a changed configuration.
type Options struct {
	Config      string         `json:"config,omitempty"` // absolute
	Workflow    string         `json:"workflow,omitempty"`
	Provider    string         `json:"provider,omitempty"`
	Yes         bool           `json:"yes,omitempty"`
	Permissions policy.Verdict `json:"permissions,omitempty"`
	Parallel    int            `json:"parallel,omitempty"`
	BudgetUSD   float64        `json:"budget_usd,omitempty"`
}

// Provider is a program that speaks ACP, or a remote A2A agent. Values of Env
// may hold ${NAME}, which is filled in at launch so that no secret is stored.
type Provider struct {
	Preset  string            `json:"preset,omitempty"`  // whose ways it has, if any
	Command []string          `json:"command,omitempty"` // empty: the preset's
	Env     map[string]string `json:"env,omitempty"`
	A2A     string            `json:"a2a,omitempty"`
}

// Role is what an agent is for. It decides the agent's tools and rights.
type Role string

// The roles.
const (
	Planner    Role = "planner"
	Executor   Role = "executor"
	Reviewer   Role = "reviewer"
	Guardian   Role = "guardian"
	Summarizer Role = "summarizer"
	Developer  Role = "developer"
)

// Writes reports whether the role's changes can be merged.
func (r Role) Writes() bool { return r == Executor || r == Developer }

// Runs reports whether the role may run commands and fetch.
func (r Role) Runs() bool { return r != Planner && r != Summarizer }

// Profile is a configured agent: a role with a model, a prompt and limits.
type Profile struct {
	Role        Role              `json:"role"`
	Backend     Backend           `json:"backend"`
	Escalated   *Backend          `json:"escalated,omitempty"` // for attempts after a rejection
	Temperature *float64          `json:"temperature,omitempty"`
	Template    string            `json:"template,omitempty"` // its text; empty: the role's own
	Vars        map[string]string `json:"vars,omitempty"`
	Tools       []string          `json:"tools,omitempty"` // programs that it may run unasked
	Deny        []string          `json:"deny,omitempty"`  // programs that it may not run
	MCPServers  []MCPServer       `json:"mcp_servers,omitempty"`
	Serial      bool              `json:"serial,omitempty"` // allow_parallel: false
	Timeout     time.Duration     `json:"timeout"`
}

// Backend is the provider and model that an agent runs on.
type Backend struct {
	Tier     string `json:"tier,omitempty"`
	Provider string `json:"provider"`
	Model    string `json:"model,omitempty"`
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
	Copy     []string `json:"copy,omitempty"`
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
	Parallel      int           `json:"parallel"`
	MaxRejections int           `json:"max_rejections"`
	Turns         int           `json:"turns"`
	Stall         time.Duration `json:"stall"`
	Ack           time.Duration `json:"ack"`
	Check         time.Duration `json:"check"` // one check, setup or teardown
	BudgetUSD     float64       `json:"budget_usd,omitempty"`
	BudgetTokens  int64         `json:"budget_tokens,omitempty"`
}

// Cluster names the pool of workers that a run may use. The rest are paths of files.
type Cluster struct {
	NATS        string `json:"nats,omitempty"`
	Credentials string `json:"credentials,omitempty"`
	CA          string `json:"ca,omitempty"`
}

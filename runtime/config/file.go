package config

import (
	"github.com/muster/muster/runtime/config/internal/form"
)

// file holds the keys of one configuration file, or of several that have been merged. Package [form] explains the tags.
type file struct {
	Project     string              `key:"project" doc:"The project's name. Default: the name of the repository's folder."`
	Context     string              `key:"context" doc:"Text that every agent sees and none can change."`
	Provider    ref                 `key:"provider" doc:"The provider of agents that name none. Default: the first preset that is installed."`
	Providers   map[name]provider   `key:"providers" doc:"Your own providers, and changes to the presets, by name."`
	Tiers       map[name]tier       `key:"tiers" doc:"Names for pairs of a provider and a model."`
	Agents      map[agentName]agent `key:"agents" doc:"Changes to the built-in agents, and agents of your own, by name."`
	Workflow    workflow            `key:"workflow" doc:"team (the default), strict, solo, coordinator, or a list of steps."`
	Checks      []check             `key:"checks" doc:"Shell commands that must exit 0 for every task. Default: those that the plan proposes."`
	Hooks       *onOff              `key:"hooks" doc:"on (the default) has the repository's pre-commit and commit-msg hooks judge each attempt; off skips them."`
	Proof       *onOff              `key:"proof" doc:"on (the default) tests whether the tests notice each change; off does not."`
	Protected   []glob              `key:"protected" merge:"add" doc:"Paths and globs. A task that changes one stops, and asks you."`
	Workspace   workspace           `key:"workspace" doc:"What a workspace needs beyond the tracked files."`
	Permissions permissions         `key:"permissions" doc:"Rules for what agents ask to do."`
	Limits      limits              `key:"limits" doc:"Limits on a run."`
	Machine     machine             `key:"machine" doc:"Limits on all runs on this machine together."`
	Notify      notify              `key:"notify" doc:"How to notify you."`
	Sandbox     sandbox             `key:"sandbox" doc:"auto (the default), off, or lists of what to open: read, write, env and hosts."`
	Cluster     cluster             `key:"cluster" doc:"The pool of workers that runs may use."`
	PR          pullRequests        `key:"pr" doc:"How muster opens and follows pull requests."`
	Keys        map[name][]string   `key:"keys" doc:"The keys of each action in the terminal UI."`
}

// provider is an entry under the key `providers`. The types below likewise hold the value of one key or entry each.
type provider struct {
	form.Pos
	Preset  ref                 `key:"preset" doc:"The preset that says how to start and drive it. Default: the preset of the same name, if any."`
	Command argv                `key:"command" doc:"The program that speaks ACP, and its arguments. Default: the preset's."`
	Env     map[variable]string `key:"env" doc:"Extra environment variables. ${NAME} is filled in at launch."`
	A2A     address             `key:"a2a" doc:"The URL of a remote A2A agent, in place of a command."`

	LoginFiles []path `key:"login_files" doc:"Files and folders that hold its log-in. In the sandbox only this provider can read and write them. A preset needs none."`
	Fallback   ref    `key:"fallback" doc:"The provider that takes over during a long usage limit or outage of this one."`
}

// ClearConflicts drops a local provider's settings if a later layer makes it remote, and the other way round.
func (p *provider) ClearConflicts(later any) {
	override := later.(provider)
	becomesRemote := p.A2A == "" && override.A2A != ""
	becomesLocal := p.A2A != "" && override.namesProgram()
	if becomesRemote || becomesLocal {
		*p = provider{}
	}
}

// namesProgram reports whether the provider names a program to run, by a command or a preset.
func (p *provider) namesProgram() bool { return p.Command.words != nil || p.Preset.isSet() }

type tier struct {
	Provider ref    `key:"provider" doc:"Its provider. Default: the default provider."`
	Model    string `key:"model,llm" doc:"Its model. Default: the provider's own choice."`
	Effort   string `key:"effort" doc:"How hard its model thinks, such as low or high. Default: the provider's own choice."`
	Price    price  `key:"price" doc:"What the model costs, for a provider that reports only tokens."`
}

// ClearConflicts drops the whole tier if the two layers name different providers. It drops the price if they name
// different models.
func (t *tier) ClearConflicts(later any) {
	override := later.(tier)
	if override.Provider.differs(t.Provider) {
		*t = tier{}
	} else if override.Model != "" && t.Model != "" && override.Model != t.Model {
		t.Price = price{}
	}
}

type price struct {
	form.Pos
	Input  *float64 `key:"input" doc:"Dollars per million tokens read."`
	Output *float64 `key:"output" doc:"Dollars per million tokens written."`
}

type agent struct {
	form.Pos
	Role          ref                `key:"role" doc:"planner, executor, reviewer, guardian, summarizer, developer or tester. A new agent needs one."`
	Tier          ref                `key:"tier" doc:"The tier that it runs on."`
	Provider      ref                `key:"provider" doc:"Its provider, in place of a tier."`
	Model         string             `key:"model,llm" doc:"Its model, in place of its tier's."`
	Effort        string             `key:"effort" doc:"How hard its model thinks, in place of its tier's effort."`
	EscalateTo    ref                `key:"escalate_to" doc:"The tier for its attempts after a rejection."`
	Temperature   *float64           `key:"temperature" max:"2" doc:"From 0 to 2. If the provider has no such setting, the run says so."`
	Template      path               `key:"template" doc:"A Markdown file with its instructions, in place of the role's own."`
	Vars          map[string]string  `key:"vars" doc:"Values for the template."`
	Tools         []program          `key:"tools" doc:"Programs that it may run without asking."`
	Deny          []pattern          `key:"deny" merge:"add" doc:"Programs, or patterns, that it may not run."`
	MCPServers    map[name]mcpServer `key:"mcp_servers" doc:"Extra MCP servers that it gets, by name."`
	AllowParallel *bool              `key:"allow_parallel" doc:"false lets it work on one task at a time. Default: true."`
	Timeout       duration           `key:"timeout" doc:"How long it may work before it is cancelled. Default: 30m."`
}

// ClearConflicts drops the provider, model and effort if a later layer sets a tier. It drops the tier, model and effort
// if a later layer sets a provider in place of a tier or of another provider.
func (a *agent) ClearConflicts(later any) {
	switch override := later.(agent); {
	case override.Tier.isSet():
		a.Provider, a.Model, a.Effort = ref{}, "", ""
	case override.Provider.isSet() && a.Tier.isSet(), override.Provider.differs(a.Provider):
		a.Tier, a.Model, a.Effort = ref{}, "", ""
	}
}

type mcpServer struct {
	form.Pos
	Command argv                `key:"command" doc:"The program that serves MCP on standard input and output, and its arguments."`
	Env     map[variable]string `key:"env" doc:"Extra environment variables for the command. ${NAME} is filled in at launch."`
	URL     address             `key:"url" doc:"The server's URL, in place of a command."`
	Headers map[variable]string `key:"headers" doc:"HTTP headers for the URL. ${NAME} is filled in at launch."`
}

type step struct {
	form.Pos
	Number *int   `key:"step" doc:"Its number. Default: its place in the list, from 1."`
	Name   string `key:"name" doc:"Its name. Default: its role."`
	Agents []ref  `key:"agents,agent" doc:"Agents of one role: one of the executors does each task, and reviewers or guardians must all approve."`
	Next   []ref  `key:"next" doc:"A step's number, name or agents, or done. Default: the following step."`
	OnFail ref    `key:"on_fail" doc:"goto N, ask or fail. Default: back to the nearest step that writes."`
}

type workspace struct {
	Copy     []glob  `key:"copy" doc:"Untracked paths and globs to copy from your checkout, such as .env."`
	Install  *script `key:"install" doc:"A shell command that installs dependencies. It runs once for each state of the manifests and lockfiles, and all workspaces share the result. Default: the one that the plan proposes."`
	Setup    *script `key:"setup" doc:"A shell command for what each workspace needs for itself, such as a database schema. It runs after install. Default: the one that the plan proposes."`
	Teardown *script `key:"teardown" doc:"A shell command that undoes what setup made outside the workspace."`
}

type permissions struct {
	Default verdict   `key:"default" doc:"For a request that no rule decides: auto (the default), ask, allow or deny. auto allows what stays inside a full sandbox, and asks about the rest."`
	Allow   []pattern `key:"allow" merge:"add" doc:"Patterns of requests to allow."`
	Deny    []pattern `key:"deny" merge:"add" doc:"Patterns of requests to deny. They win over every rule that allows, and apply to checks too."`
}

type limits struct {
	Parallel      int      `key:"parallel" min:"1" doc:"How many tasks are worked on at once. Default: 4."`
	MaxRejections int      `key:"max_rejections" min:"1" doc:"How many rejections in a row halt a task. Default: 2."`
	Turns         int      `key:"turns" min:"1" doc:"How many prompts a task may use. Default: 30."`
	Stall         duration `key:"stall" doc:"How long an agent may be silent in a turn before it is restarted. Default: 10m."`
	Reminder      duration `key:"reminder" doc:"How long muster waits before it reminds an agent that stopped without finishing. The second reminder waits twice as long. Default: 5s."`
	Ack           duration `key:"ack" doc:"How long to wait before an unacknowledged message is sent again. Default: 2m."`
	Check         duration `key:"check" doc:"The time limit for one check, install, setup or teardown. Default: 30m."`
	Proof         duration `key:"proof" doc:"The time for trying small faults in one attempt. Default: 60s."`
	BudgetUSD     *float64 `key:"budget_usd" doc:"Dollars that a run may spend before it asks. Default: 0, no budget."`
	BudgetTokens  *int64   `key:"budget_tokens" doc:"Tokens that a run may spend before it asks. Default: 0, no budget."`
}

type notify struct {
	Command *script `key:"command" doc:"A shell command that gets each new inbox item, each run's end, and each turn of yours in a conversation, as JSON on standard input."`
}

type cluster struct {
	form.Pos
	NATS            string `key:"nats" doc:"The URL of the NATS server, or several with commas between."`
	Credentials     path   `key:"credentials" doc:"A NATS credentials file."`
	CA              path   `key:"ca" doc:"A PEM file of the authority that signed the server's certificate. Default: the system's."`
	TrustLocalUsers *bool  `key:"trust_local_users" doc:"true allows a server on loopback without credentials, through which every user of the machine can run code."`
}

package view

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/muster/muster/runtime/core"
)

// Item is an inbox item with all that answering it needs.
type Item struct {
	core.InboxEntry
	// Allowed are muster's own options. Suggested are the answers that a question's agent offers. A suggested answer may
	// be spelled like an option, but is not one.
	Allowed   []core.Option `json:"allowed"`
	Suggested []core.Option `json:"suggested,omitempty"`

	// CanAsk says that the person may ask the item's agent a question.
	CanAsk bool `json:"can_ask,omitempty"`
	// AgentToAsk is the agent that would answer.
	AgentToAsk core.AgentID `json:"agent_to_ask,omitempty"`
	// ContentVersion is the number of the discussion's questions and answers, plus a checksum of the waiting agents.
	// A client draws the item again when it changes.
	ContentVersion int `json:"revision,omitempty"`
	// FailedAttempts is how many of its task's latest attempts led to this halt.
	FailedAttempts int `json:"failed_attempts,omitempty"`
	// Reassignable says that a retry may name another provider, or another agent of the role RetryRole.
	Reassignable bool      `json:"reassignable,omitempty"`
	RetryRole    core.Role `json:"retry_role,omitempty"`
	// Editable is what the option `edit` starts from.
	Editable *core.Amendment `json:"editable,omitempty"`
	// WaitingAgents wait for the item's provider.
	WaitingAgents []core.AgentID `json:"waiting_agents,omitempty"`
	// LoginPreset names the preset to log in to. It is empty unless one of the waiting agents runs on this machine.
	// It is also empty if the provider may have an account of its own.
	LoginPreset string `json:"login_preset,omitempty"`
}

// Allows reports whether one of muster's own options answers the item.
func (item *Item) Allows(option core.Option) bool { return slices.Contains(item.Allowed, option) }

func itemOf(r *core.Run, entry core.InboxEntry) Item {
	item := Item{InboxEntry: entry, Allowed: entry.Options, Reassignable: entry.Cause.Reassignable()}
	// A question's first option is core.Respond. The agent's own answers follow it.
	if entry.Kind == core.QuestionItem && len(entry.Options) > 0 {
		item.Allowed, item.Suggested = entry.Options[:1], entry.Options[1:]
	}
	item.CanAsk = core.CanAskAgent(r, r.Item(entry.ID)) == nil
	if item.CanAsk {
		item.AgentToAsk = core.AgentOfItem(r, r.Item(entry.ID)).ID
	}
	item.Discussion = slices.Clone(item.Discussion)
	for _, exchange := range item.Discussion {
		item.ContentVersion++
		if exchange.Answer != "" {
			item.ContentVersion++
		}
	}
	task := r.Task(entry.Task)
	if entry.Cause == core.HaltRejected && task != nil {
		item.RetryRole = core.Executor
		failures := max(task.Rejections+task.MergeFailures, 1)
		item.FailedAttempts = min(failures, len(task.Attempts))
	}
	if a := r.Agent(entry.Agent); a != nil {
		item.RetryRole = a.Role
	}
	if item.Allows(core.Edit) {
		item.Editable = editable(r, task)
	}
	if entry.Provider == "" {
		return item
	}
	for _, a := range r.AgentsWaitingFor(entry.Provider) {
		item.WaitingAgents = append(item.WaitingAgents, a.ID)
		if a.IsLocal() {
			item.LoginPreset = loginPreset(entry.Provider, r.Settings.Providers[entry.Provider])
		}
	}
	item.ContentVersion += int(crc32.ChecksumIEEE(fmt.Append(nil, item.WaitingAgents)))
	return item
}

// editable returns a task's checks, scope and criteria. If there is no task, it returns the repository's checks, and
// its install and setup commands.
func editable(r *core.Run, task *core.Task) *core.Amendment {
	// list returns a pointer to a copy of the values. The copy is never nil, so that an empty list is shown too.
	list := func(values []string) *[]string { return new(append([]string{}, values...)) }
	if task == nil {
		return &core.Amendment{Checks: list(r.Checks), Install: new(r.Install), Setup: new(r.Setup)}
	}
	return &core.Amendment{Checks: list(task.Verification), Scope: list(task.Scope), Criteria: list(task.Criteria)}
}

// loginPreset returns the preset whose log-in serves a provider. It returns "" if the provider has both a name other
// than its preset's and variables of its own. Those may select a second account, and the preset's log-in would replace
// the first.
func loginPreset(name string, provider core.Provider) string {
	preset := cmp.Or(provider.Preset, name)
	if preset != name && len(provider.Env) > 0 {
		return ""
	}
	return preset
}

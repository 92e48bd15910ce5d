package tools

import (
	"slices"

	"github.com/muster/muster/runtime/core"
)

// A model reads the schema of every listed tool in every turn. An agent is therefore shown only those of its role's
// tools that its workflow gives it a use for. It may still call the others.

// listedFor names the tools that are listed for a role. A role that has no entry is shown all that it may call.
var listedFor = map[core.Role][]string{
	core.Planner:    {"submit_plan", "list_tasks", "get_artifact"},
	core.Reviewer:   {"submit_review", "get_diff", "get_artifact"},
	core.Guardian:   {"submit_review", "get_diff", "get_my_task", "get_artifact", "ask_human", "read_note", "list_notes"},
	core.Summarizer: {"report_to_parent"},
}

// teamTools are not listed for an agent that has no other task to look at, no agent to write to and no note to read.
var teamTools = []string{
	"list_tasks", "get_workspace", "send_message_to_agent", "write_note", "read_note", "list_notes", "remember", "recall",
}

// listedInChat is for an agent that is talking to a person. The list is not empty, because some providers take a server
// without tools to be broken.
var listedInChat = []string{"get_artifact"}

// isShown reports whether the named tool is in the caller's list of tools. It assumes that the caller may call it.
func (c Caller) isShown(name string) bool {
	names, limited := listedFor[c.toolRole()]
	switch {
	case c.Talking:
		return slices.Contains(listedInChat, name)
	case c.OwnPrompt:
		return true
	case c.Alone && slices.Contains(teamTools, name):
		return false
	}
	return !limited || slices.Contains(names, name)
}

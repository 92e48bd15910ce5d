package tools

import (
	"sync"

	"github.com/muster/muster/runtime/core"
)

// schemaVersion must be raised when a call that was valid becomes invalid, or changes its meaning.
const schemaVersion = 1

// These are the groups of roles that may call a tool.
var (
	everyone = []core.Role{
		core.Planner,
		coordinator,
		core.Executor,
		core.Developer,
		core.Reviewer,
		core.Guardian,
		core.Summarizer,
		core.Tester,
	}
	planners  = []core.Role{core.Planner, coordinator}
	observers = []core.Role{core.Planner, coordinator, core.Guardian}
	reporters = []core.Role{coordinator, core.Executor, core.Developer, core.Summarizer, core.Tester}
	reviewers = []core.Role{core.Reviewer, core.Guardian}
)

// table lists every tool. A row has the tool's name, the roles that may call it, its description and its handler.
// Models read the descriptions in every turn, so keep them short.
var table = sync.OnceValue(func() []tool {
	return []tool{
		{"get_my_task", everyone, "Your assignment, as it stands now.", readHandler(getMyTask)},
		{"get_workspace", everyone, "Your base commit, changed files and any outside the scope.", readHandler(getWorkspace)},
		{"ask_human", everyone, "Ask the person, then end your turn.", writeHandler(askHuman)},

		{
			"submit_plan",
			planners,
			"Hand in the plan, or only questions. A later call replaces it. Then end your turn.",
			closingHandler(submitPlan).onMalformed(refusePlan),
		},
		{
			"create_task",
			planners,
			"Add one task to a run under way. A coordinator must then delegate it; any other planner plans with submit_plan.",
			writeHandler(createTask),
		},
		{
			"update_task",
			planners,
			"Change a task that has not started. Fields that you leave out stay.",
			writeHandler(updateTask),
		},
		{"cancel_task", planners, "Give up a task that is not merged, and all that depend on it.", writeHandler(cancelTask)},
		{"list_tasks", planners, "Every task's status, paged; or one task in full, with its report.", readHandler(listTasks)},
		{
			"delegate_task_to_agent",
			planners,
			"Start a created task once its dependencies are merged. Its end wakes you, with its report.",
			writeHandler(delegate),
		},

		{
			"subscribe_to_events",
			observers,
			"Be woken by events. Delegating already does this for a task's end. Gives the subscription's id.",
			writeHandler(subscribe),
		},
		{"unsubscribe_from_events", observers, "End a subscription.", writeHandler(unsubscribe)},
		{"list_agents", observers, "Every agent's id, role, task, parent and state. Paged.", readHandler(listAgents)},
		{
			"read_agent_conversation",
			observers,
			"What an agent was sent and said. Paged and long: prefer its report.",
			readHandler(readConversation),
		},

		{"report_to_parent", reporters, "Hand in your work, then end your turn.", closingHandler(report)},
		{"request_scope", []core.Role{core.Executor}, "Ask to change files outside your scope.", writeHandler(requestScope)},
		{
			"submit_review",
			reviewers,
			"Give your verdict, then end your turn. Approve only if every criterion is met.",
			closingHandler(submitReview),
		},
		{"get_diff", reviewers, "The diff that you are judging, or another task's. Paged.", readHandler(getDiff)},

		{"send_message_to_agent", everyone, "Send a message; it arrives between turns.", writeHandler(sendMessage)},
		{"write_note", everyone, "Set a note that all agents can read.", writeHandler(writeNote)},
		{"read_note", everyone, "Read a shared note.", readHandler(readNote)},
		{"list_notes", everyone, "List the shared notes.", readHandler(listNotes)},
		{"remember", everyone, "Keep a private fact across restarts.", writeHandler(remember)},
		{"recall", everyone, "What you remembered; without a key, all.", readHandler(recall)},
		{"put_artifact", everyone, "Store a workspace file (path) or text, to pass on by id.", writeHandler(putArtifact)},
		{"get_artifact", everyone, "Read an artifact; go on from next_offset.", readHandler(getArtifact)},
	}
})

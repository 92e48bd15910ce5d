package tools

import (
	"sync"

	"github.com/muster/muster/runtime/core"
)

// schemaVersion must be raised when a call that was valid becomes invalid, or changes its meaning.
const schemaVersion = 1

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

// table lists every tool. Models read the descriptions in every turn, so keep them short.
var table = sync.OnceValue(func() []tool {
	return []tool{
		{"get_my_task", everyone, "Your assignment, as it stands now.", reads(getMyTask)},
		{"get_workspace", everyone, "Your base commit, changed files and any outside the scope.", reads(getWorkspace)},
		{"ask_human", everyone, "Ask the person, then end your turn.", writes(askHuman)},

		{
			"submit_plan",
			planners,
			"Hand in the plan, or only questions. A later call replaces it. Then end your turn.",
			closes(submitPlan).onMalformed(refusePlan),
		},
		{
			"create_task",
			planners,
			"Add one task to a run under way. A coordinator must then delegate it; any other planner plans with submit_plan.",
			writes(createTask),
		},
		{"update_task", planners, "Change a task that has not started. Fields that you leave out stay.", writes(updateTask)},
		{"cancel_task", planners, "Give up a task that is not merged, and all that depend on it.", writes(cancelTask)},
		{"list_tasks", planners, "Every task's status, paged; or one task in full, with its report.", reads(listTasks)},
		{
			"delegate_task_to_agent",
			planners,
			"Start a created task once its dependencies are merged. Its end wakes you, with its report.",
			writes(delegate),
		},

		{
			"subscribe_to_events",
			observers,
			"Be woken by events. Delegating already does this for a task's end. Gives the subscription's id.",
			writes(subscribe),
		},
		{"unsubscribe_from_events", observers, "End a subscription.", writes(unsubscribe)},
		{"list_agents", observers, "Every agent's id, role, task, parent and state. Paged.", reads(listAgents)},
		{
			"read_agent_conversation",
			observers,
			"What an agent was sent and said. Paged and long: prefer its report.",
			reads(readConversation),
		},

		{"report_to_parent", reporters, "Hand in your work, then end your turn.", closes(report)},
		{"request_scope", []core.Role{core.Executor}, "Ask to change files outside your scope.", writes(requestScope)},
		{
			"submit_review",
			reviewers,
			"Give your verdict, then end your turn. Approve only if every criterion is met.",
			closes(submitReview),
		},
		{"get_diff", reviewers, "The diff that you are judging, or another task's. Paged.", reads(getDiff)},

		{"send_message_to_agent", everyone, "Send a message; it arrives between turns.", writes(sendMessage)},
		{"write_note", everyone, "Set a note that all agents can read.", writes(writeNote)},
		{"read_note", everyone, "Read a shared note.", reads(readNote)},
		{"list_notes", everyone, "List the shared notes.", reads(listNotes)},
		{"remember", everyone, "Keep a private fact across restarts.", writes(remember)},
		{"recall", everyone, "What you remembered; without a key, all.", reads(recall)},
		{"put_artifact", everyone, "Store a workspace file (path) or text, to pass on by id.", writes(putArtifact)},
		{"get_artifact", everyone, "Read an artifact; go on from next_offset.", reads(getArtifact)},
	}
})

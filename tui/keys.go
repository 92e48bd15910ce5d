package tui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/runtime/core"
)

// keyTable is every key. It drives dispatch, the footer, help and docs/keys.md.
func keyTable() []section {
	on := func(s screen) func(*model) bool {
		return func(m *model) bool { return m.screen == s && m.help == nil }
	}
	overview := on(onOverview)
	return []section{
		{"Boxes that ask", func(m *model) bool { return m.dialog != nil }, true, dialogKeys()},
		{
			"A workspace taken over",
			func(m *model) bool { return m.desk != nil },
			true,
			[]binding{
				{
					"hand-back",
					"ctrl+]",
					"hand back or submit (other keys go to the shell)",
					"Leave the shell: hand the workspace back, submit it, or keep it held",
					nil,
					(*model).leaveDesk,
				},
				{
					"shell-back",
					"alt+pgup shift+pgup",
					"scroll",
					"Scroll back through what the shell has printed",
					nil,
					func(m *model) { m.desk.shell.Scroll(-m.frame.page) },
				},
				{
					"shell-forward",
					"alt+pgdown shift+pgdown",
					"",
					"Scroll forward again",
					nil,
					func(m *model) { m.desk.shell.Scroll(m.frame.page) },
				},
			},
		},
		{"Inbox", on(onInbox), false, inboxKeys()},
		{
			"Replay",
			func(m *model) bool { return m.player != nil && m.help == nil && m.screen != onRuns },
			false,
			replayKeys(),
		},
		{
			"Task tree",
			func(m *model) bool { return overview(m) && m.focus == inTree },
			false,
			[]binding{
				{"open", "enter", "open", "Read the task, or go to the row's pane", nil, (*model).openRow},
				{
					"expand",
					"right l",
					"agents",
					"List the task's agents, checks and artifacts, finished ones too",
					nil,
					func(m *model) { m.unfoldRow(true) },
				},
				{"collapse", "left h", "", "Hide them again", nil, func(m *model) { m.unfoldRow(false) }},
			},
		},
		{"Tasks and panes", overview, false, paneKeys()},
		{"Diff", on(onDiff), false, diffKeys()},
		{
			"Timeline",
			on(onTimeline),
			false,
			[]binding{
				{
					"go-to-event",
					"enter",
					"replay from here",
					"Replay the run at this event",
					func(m *model) bool { return m.event() != nil },
					(*model).replayEvent,
				},
				{"filter", "/", "filter", "Filter the events", nil, (*model).askFilter},
				{
					"all-events",
					"x",
					"all events",
					"List all events, or only the main ones",
					nil,
					func(m *model) { m.timeline.all = !m.timeline.all },
				},
			},
		},
		{
			"Runs",
			on(onRuns),
			false,
			[]binding{
				{
					"open-run",
					"enter",
					"open",
					"Open the run",
					func(m *model) bool { return m.runs.selected() != nil },
					(*model).openSelected,
				},
			},
		},
		{"A configuration to accept", on(onTrust), false, []binding{
			{"accept-config", "y", "accept", "Accept muster.yaml as it is now", untrusted, (*model).acceptConfig},
		}},
		{"Moving", always, false, moveKeys()},
		{"Everywhere", always, false, globalKeys()},
	}
}

func always(*model) bool      { return true }
func hasDaemon(m *model) bool { return m.client != nil }
func hasPane(m *model) bool   { return m.pane() != nil }
func untrusted(m *model) bool { return m.ready.Untrusted != nil }

func hasAgent(m *model) bool { return hasPane(m) && m.run.Agent(core.AgentID(m.pane().stream)) != nil }

// onRun reports whether a key for the run would reach the one that the person is looking at.
// In the list of runs, the cursor may be on another.
func onRun(m *model) bool {
	selected := m.runs.selected()
	return m.run != nil && (m.screen != onRuns || (selected != nil && selected.Trace == m.run.Trace))
}

func liveRun(m *model) bool   { return onRun(m) && m.live() }
func movingRun(m *model) bool { return onRun(m) && m.moving() }

func dialogKeys() []binding {
	choices := func(m *model) bool { return len(m.dialog.choices) > 0 }
	onlyChoices := func(m *model) bool { return choices(m) && m.dialog.input == nil }
	return []binding{
		{
			"submit",
			"enter",
			"submit",
			"Send what the box holds, or say yes",
			func(m *model) bool { return m.dialog.state == editing },
			(*model).submitDialog,
		},
		{"next-choice", "tab", "next choice", "Pick the next choice", choices, func(m *model) { m.dialog.choose(1) }},
		{"previous-choice", "shift+tab", "", "Pick the previous choice", choices, func(m *model) { m.dialog.choose(-1) }},
		{
			"choice-on",
			"right down",
			"",
			"Pick the next choice, in a box that takes no text",
			onlyChoices,
			func(m *model) { m.dialog.choose(1) },
		},
		{
			"choice-back",
			"left up",
			"",
			"Pick the previous choice, in a box that takes no text",
			onlyChoices,
			func(m *model) { m.dialog.choose(-1) },
		},
		{
			"new-line",
			"ctrl+j alt+enter shift+enter",
			"new line",
			"Start a new line",
			func(m *model) bool { return m.dialog.input != nil },
			func(m *model) { m.dialog.edit(tea.KeyPressMsg{Code: tea.KeyEnter}) },
		},
		{"dismiss", "esc ctrl+c", "cancel", "Close the box", nil, (*model).dismissDialog},
	}
}

// answerKeys are the keys of the inbox that answer an item.
func answerKeys() []binding {
	option := func(o core.Option, action, keys, help string) binding {
		return binding{
			action,
			keys,
			string(o),
			help,
			func(m *model) bool { return m.offers(o) },
			func(m *model) { m.answer(o) },
		}
	}
	return []binding{
		option(core.Approve, "approve", "y", "Approve the plan"),
		{
			"edit-plan",
			"e",
			"edit",
			"Edit the plan in $EDITOR, then approve it",
			func(m *model) bool { return m.offers(core.Approve) },
			(*model).editPlan,
		},
		option(core.Rework, "revise-plan", "r", "Send the plan back, saying what to change"),
		option(core.Allow, "allow", "y", "Allow the request, once"),
		option(core.Always, "always", "a", "Allow all that matches a pattern, for this run or for good"),
		option(core.Deny, "deny", "n", "Deny the request"),
		{
			"choose",
			"1 2 3 4 5 6 7 8 9",
			"choose",
			"Give one of the answers that a question offers",
			func(m *model) bool { return m.mayAnswer() && len(offered(m.item())) > 0 },
			func(m *model) { m.chooseOffered(m.keys.pressed) },
		},
		option(core.Respond, "reply", "r", "Reply to the question in your own words"),
		{
			"log-in",
			"L",
			"log in",
			"Run the log-in of a provider that is unavailable",
			func(m *model) bool { return len(m.login()) > 0 },
			(*model).logIn,
		},
		option(core.Retry, "retry", "r", "Retry what halted, with advice or another agent or provider"),
		option(core.Waive, "waive", "w", "Go on without a check that already fails; the summary will say so"),
		option(core.Fix, "fix", "f", "Make a check that already fails part of the goal"),
		option(core.Edit, "edit", "e", "Edit the checks in $EDITOR, with a task's scope and criteria"),
		option(core.Accept, "accept", "o", "Accept the work anyway, as an override"),
		option(core.Replan, "replan", "p", "Have the planner find another way"),
		option(core.Skip, "skip", "s", "Skip the task and those that depend on it"),
		option(core.Raise, "raise", "r", "Raise the budget"),
		option(core.Abort, "abort", "X", "End the run, and keep its work"),
	}
}

func inboxKeys() []binding {
	long := func(m *model) bool { return len(m.inbox.detail.rows) > m.inbox.detail.height }
	return append(answerKeys(), []binding{
		{"read-on", "J space", "", "Scroll the item down", long, func(m *model) { m.inbox.detail.scroll(m.frame.page / 2) }},
		{"read-back", "K", "", "Scroll the item up", long, func(m *model) { m.inbox.detail.scroll(-m.frame.page / 2) }},
		{"next-item", "tab", "next item", "Go to the next item", func(m *model) bool { return len(m.inbox.rows) > 1 },
			func(m *model) { m.inbox.cursor = (m.inbox.cursor + 1) % len(m.inbox.rows) }},
		{
			"copy-item",
			"c",
			"",
			"Copy the item's text",
			func(m *model) bool { return m.item() != nil },
			func(m *model) { m.copyText(m.item().Detail) },
		},
	}...)
}

func paneKeys() []binding {
	searching := func(m *model) bool { return hasPane(m) && m.pane().feed.Query() != "" }
	paged := func(m *model) bool { return len(m.tiles) > m.perPage }
	unmerged := func(m *model) bool { return m.moving() && m.task() != nil && m.task().Stage != core.TaskDone }
	return []binding{
		{
			"next-match",
			"n",
			"older match",
			"Go to the match before this one",
			searching,
			func(m *model) { m.findNext(m.pane(), -1) },
		},
		{
			"previous-match",
			"N",
			"newer match",
			"Go to the match after this one",
			searching,
			func(m *model) { m.findNext(m.pane(), 1) },
		},
		{
			"follow",
			"f",
			"follow",
			"Go to the end of the pane and stay there",
			func(m *model) bool { return hasPane(m) && m.pane().artifact == nil && !m.pane().feed.Following() },
			func(m *model) { m.scrollPane(m.pane(), far) },
		},
		{"next-pane", "tab right l", "pane", "Move the focus to the next pane", nil, func(m *model) { m.cycle(1) }},
		{"previous-pane", "shift+tab left h", "", "Move the focus to the previous pane", nil, func(m *model) { m.cycle(-1) }},
		{
			"zoom",
			"z enter",
			"zoom",
			"Give the pane the whole screen, or take that back",
			nil,
			func(m *model) { m.zoomed = !m.zoomed },
		},
		{"message", "m", "message", "Write to the agent", (*model).live, func(m *model) { m.message(false) }},
		{
			"interrupt",
			"!",
			"",
			"Write to the agent, cutting its turn short",
			(*model).live,
			func(m *model) { m.message(true) },
		},
		{"take-over", "t", "take over", "Hold the agent and work in its workspace", (*model).mayTakeOver, (*model).takeOver},
		{"retry-task", "r", "retry", "Start the task's next attempt, or reassign it", unmerged, (*model).retryTask},
		{
			"skip-task",
			"s",
			"skip",
			"Skip the task and those that depend on it",
			func(m *model) bool { return unmerged(m) && !m.task().Stage.Ended() },
			(*model).skipTask,
		},
		{"next-page", "]", "more panes", "Show the next page of panes", paged, func(m *model) { m.turnPage(1) }},
		{"previous-page", "[", "", "Show the previous page of panes", paged, func(m *model) { m.turnPage(-1) }},
		{
			"unfold",
			"x",
			"unfold",
			"Unfold or fold prompts, thoughts and tool calls",
			hasAgent,
			func(m *model) { m.pane().feed.Unfold(!m.pane().feed.Unfolded()) },
		},
		{"search", "/", "search", "Search the pane", hasPane, (*model).searchPane},
		{
			"terminal",
			"o",
			"terminal",
			"Switch between the conversation and the agent's own terminal",
			hasAgent,
			func(m *model) { m.pane().tty.on = !m.pane().tty.on },
		},
		{"copy", "c", "copy", "Copy what the pane shows", hasPane, func(m *model) { m.copyText(m.pane().feed.Text(false)) }},
		{
			"copy-all",
			"C",
			"",
			"Copy all that the pane has loaded",
			hasPane,
			func(m *model) { m.copyText(m.pane().feed.Text(true)) },
		},
	}
}

func diffKeys() []binding {
	files := func(m *model) bool { return len(m.diff.files) > 1 }
	changes := func(m *model) bool { return len(m.diff.changes) > 1 }
	return []binding{
		{
			"next-file",
			"tab right l",
			"file",
			"Go to the next file",
			files,
			func(m *model) { m.diff.file.cursor = (m.diff.file.cursor + 1) % len(m.diff.files) },
		},
		{"previous-file", "shift+tab left h", "", "Go to the previous file", files, func(m *model) { m.diff.file.move(-1) }},
		{
			"next-change",
			"]",
			"next change",
			"Show the next change: the run's, a task's, an attempt's",
			changes,
			func(m *model) { m.nextChange(1) },
		},
		{"previous-change", "[", "", "Show the previous change", changes, func(m *model) { m.nextChange(-1) }},
		{"next-hunk", "}", "hunk", "Go to the next hunk", nil, func(m *model) { m.diff.nextHunk(1) }},
		{"previous-hunk", "{", "", "Go to the previous hunk", nil, func(m *model) { m.diff.nextHunk(-1) }},
		{"comment", "c enter", "comment", "Comment on the line", (*model).mayComment, (*model).askComment},
		{"send-comments", "S", "send comments", "Send the comments: to their tasks, or as a revision once the run has ended",
			func(m *model) bool { return m.live() && len(m.diff.comments) > 0 }, (*model).sendComments},
		{
			"drop-comment",
			"x",
			"drop comment",
			"Drop the line's comments",
			func(m *model) bool { return m.diff.commented() },
			func(m *model) { m.diff.dropComment() },
		},
		{"widen", "z", "zoom", "Hide or show the lists beside the diff", nil, func(m *model) { m.diff.wide = !m.diff.wide }},
	}
}

func replayKeys() []binding {
	return []binding{
		{"play", "space", "play", "Play or pause", nil, (*model).playOrPause},
		{"step", ".", "step", "Step to the next event", nil, func(m *model) { m.step(1, core.Event.Notable) }},
		{"step-back", ",", "back", "Step to the previous event", nil, func(m *model) { m.step(-1, core.Event.Notable) }},
		{"next-decision", ">", "decision", "Jump to the next decision", nil, func(m *model) { m.step(1, decisive) }},
		{"previous-decision", "<", "", "Jump to the previous decision", nil, func(m *model) { m.step(-1, decisive) }},
		{"first-moment", "home", "start", "Jump to the first moment", nil, func(m *model) { m.seek(1) }},
		{"last-moment", "end", "", "Jump to the last moment", nil, func(m *model) { m.seek(m.lastSeq()) }},
		{"faster", "+ =", "faster", "Play faster", nil, func(m *model) { m.player.speedBy(2) }},
		{"slower", "-", "", "Play slower", nil, func(m *model) { m.player.speedBy(0.5) }},
		{"fork", "F", "fork", "Start a new run from this moment", hasDaemon, (*model).fork},
	}
}

func moveKeys() []binding {
	return []binding{
		{"down", "down j", "", "Down a row", nil, func(m *model) { m.move(1) }},
		{"up", "up k", "", "Up a row", nil, func(m *model) { m.move(-1) }},
		{"page-down", "pgdown ctrl+f ctrl+d", "", "Down a page", nil, func(m *model) { m.move(m.frame.page) }},
		{"page-up", "pgup ctrl+b ctrl+u", "", "Up a page", nil, func(m *model) { m.move(-m.frame.page) }},
		{"top", "g home", "", "To the start", nil, func(m *model) { m.move(-far) }},
		{"bottom", "G end", "", "To the end", nil, func(m *model) { m.move(far) }},
	}
}

func globalKeys() []binding {
	return []binding{
		{
			"inbox",
			"i",
			"inbox",
			"Go to the first item of the inbox",
			func(m *model) bool { return m.run != nil || len(m.elsewhere()) > 0 },
			(*model).showInbox,
		},
		{"back", "esc", "back", "Go back", nil, (*model).back},
		{"diff", "d", "diff", "Show the diff of the task, or of the run", onRun, (*model).showDiff},
		{
			"artifacts",
			"A",
			"artifacts",
			"List the artifacts and long check logs of the task, or of the run",
			(*model).hasArtifacts,
			(*model).showArtifacts,
		},
		{
			"apply",
			"a",
			"apply",
			"Merge the result into your branch",
			func(m *model) bool { return liveRun(m) && m.digest.merged > 0 },
			(*model).apply,
		},
		{
			"revise",
			"v",
			"revise",
			"Ask an ended run for more",
			func(m *model) bool { return liveRun(m) && m.run.State.Ended() },
			(*model).askRevision,
		},
		{"timeline", "T", "timeline", "Show the timeline", onRun, func(m *model) { m.goTo(onTimeline) }},
		{"new-goal", "n", "new goal", "Start a run", hasDaemon, (*model).newGoal},
		{"runs", "R", "runs", "List the runs", hasDaemon, (*model).showRuns},
		{
			"replay",
			"H",
			"replay",
			"Replay the run's history",
			func(m *model) bool { return liveRun(m) && len(m.log.events) > 0 },
			(*model).replayThisRun,
		},
		{"pause", "p", "pause", "Pause or resume the run", movingRun, (*model).pauseOrResume},
		{"cancel", "X", "", "Cancel the run and keep its work", movingRun, (*model).cancelRun},
		{"trust", "U", "read muster.yaml", "Read a muster.yaml that has not been accepted", untrusted, (*model).readConfig},
		{"mouse", "M", "", "Leave the mouse to the terminal, for selecting text, or take it back", nil, (*model).toggleMouse},
		{"suspend", "ctrl+z", "", "Suspend the UI", nil, func(m *model) { m.do(tea.Suspend) }},
		{"help", "?", "help", "Show or hide the keys", nil, (*model).toggleHelp},
		{"quit", "q ctrl+c", "leave", "Leave; the run goes on", nil, (*model).leave},
	}
}

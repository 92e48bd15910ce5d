package keys

// Sections lists every action, in the order of the help screen and the manual.
var Sections = []*Section{
	anywhere,
	run,
	moving,
	inbox,
	tree,
	panes,
	chat,
	diff,
	timeline,
	lists,
	replay,
	dialogs,
	shell,
}

var (
	anywhere = &Section{Title: "Everywhere"}
	run      = &Section{Title: "A run"}
	moving   = &Section{Title: "Moving"}
	inbox    = &Section{Title: "Inbox"}
	tree     = &Section{Title: "Task tree"}
	panes    = &Section{Title: "Tasks and panes"}
	chat     = &Section{Title: "A conversation"}
	diff     = &Section{Title: "Diff"}
	timeline = &Section{Title: "Timeline"}
	lists    = &Section{Title: "Lists of runs"}
	replay   = &Section{Title: "Replay"}
	dialogs  = &Section{Title: "Dialogs and text boxes"}
	shell    = &Section{Title: "A shell in a workspace"}
)

// Each call of add below gives an action's name in the configuration, its default keys, its hint for the footer, its
// rank in the footer, and its help text.

// Actions that do not belong to one screen. Some, such as Accept, work only where they have something to act on.
var (
	Inbox     = anywhere.add("inbox", "i", "inbox", Urgent, "Go to the most urgent item, in any run or repository")
	NewGoal   = anywhere.add("new-goal", "n", "new goal", Common, "Start a run")
	InboxHere = anywhere.add("inbox-here", "I", "this run's inbox", Urgent, "Go to the first item of the run in view")
	Home      = anywhere.add("home", "~", "home", Extra, "Show the runs and conversations of all your repositories")
	NewChat   = anywhere.add("new-conversation", "N", "talk", Common, "Start a conversation with one agent")
	Runs      = anywhere.add("runs", "R", "runs", Extra, "List this repository's runs")
	Trust     = anywhere.add("trust", "U", "read settings", Main, "Read repository settings that you have not accepted")
	Accept    = anywhere.add(
		"accept-config",
		"y",
		"accept",
		Main,
		"Accept the settings or the pull request that you have just read",
	)
	Install = anywhere.add(
		"install",
		"D",
		"install an agent",
		Main,
		"Install a coding agent, or the adapter for one that you have",
	)
	Back    = anywhere.add("back", "esc", "back", Essential, "Go back")
	Find    = anywhere.add("actions", ": ctrl+k", "all actions", Common, "Search all actions, and run one")
	Help    = anywhere.add("help", "?", "help", Essential, "Show or hide the keys")
	Mouse   = anywhere.add("mouse", "M", "", Hidden, "Let the mouse select text, or click and scroll again")
	Suspend = anywhere.add("suspend", "ctrl+z", "", Hidden, "Suspend the UI")
	Quit    = anywhere.add("quit", "q ctrl+c", "leave", Essential, "Leave; the run goes on")
)

// Actions on the run in view.
var (
	Diff     = run.add("diff", "d", "diff", Main, "Show the diff of the task, or of the run")
	Apply    = run.add("apply", "a", "apply", Main, "Merge the result into your branch")
	Revise   = run.add("revise", "v", "revise", Main, "Ask for changes to a run that has ended")
	Pull     = run.add("pull-request", "P", "pull request", Main, "Read the report, then open or update a pull request")
	MoveWork = run.add(
		"move-work",
		"W",
		"move the work",
		Urgent,
		"Move waiting work to another provider, or try again now",
	)
	Try       = run.add("try", "t", "try it", Main, "Open a shell on the result, or on the task's work, in the sandbox")
	Rename    = run.add("rename", "b", "rename", Extra, "Rename the run's branch")
	Artifacts = run.add("artifacts", "A", "artifacts", Common, "List the artifacts and long check logs")
	Timeline  = run.add("timeline", "T", "timeline", Extra, "Show the timeline")
	Replay    = run.add("replay", "H", "replay", Extra, "Replay the run's history")
	Pause     = run.add("pause", "p", "pause", Extra, "Pause or resume the run")
	Cancel    = run.add("cancel", "X", "", Hidden, "Cancel the run and keep its work")
)

// Actions that move a cursor or scroll.
var (
	Down     = moving.add("down", "down j", "", Hidden, "Move down a row")
	Up       = moving.add("up", "up k", "", Hidden, "Move up a row")
	PageDown = moving.add("page-down", "pgdown ctrl+f ctrl+d", "", Hidden, "Move down a page")
	PageUp   = moving.add("page-up", "pgup ctrl+b ctrl+u", "", Hidden, "Move up a page")
	Top      = moving.add("top", "g home", "", Hidden, "Move to the start")
	Bottom   = moving.add("bottom", "G end", "", Hidden, "Move to the end")
)

// Actions in the inbox.
var (
	Approve    = inbox.add("approve", "y", "approve", Main, "Approve the plan")
	EditPlan   = inbox.add("edit-plan", "e", "edit", Main, "Edit the plan in $EDITOR, then approve it")
	RevisePlan = inbox.add("revise-plan", "r", "revise", Main, "Send the plan back, saying what to change")
	Allow      = inbox.add("allow", "y", "allow", Main, "Allow the request, once")
	Always     = inbox.add("always", "a", "always", Main, "Allow all that matches a pattern, for this run or for good")
	Deny       = inbox.add("deny", "n", "deny", Main, "Deny the request")
	Choose     = inbox.add("choose", "1 2 3 4 5 6 7 8 9", "choose", Main, "Give one of the numbered answers")
	Reply      = inbox.add("reply", "r", "reply", Main, "Reply to the question in your own words")
	LogIn      = inbox.add("log-in", "L", "log in", Main, "Log in to a provider that is unavailable")
	Retry      = inbox.add("retry", "r", "retry", Main, "Try again, with advice or another agent or provider")
	Waive      = inbox.add("waive", "w", "waive", Main, "Go on without a failing check; the result will say so")
	Fix        = inbox.add("fix", "f", "fix", Main, "Make a check that already fails part of the goal")
	Edit       = inbox.add("edit", "e", "edit", Main, "Edit the checks, setup, scope or criteria in $EDITOR")
	Override   = inbox.add("accept", "o", "accept", Main, "Accept the work anyway; the result will say so")
	Replan     = inbox.add("replan", "p", "replan", Main, "Have the planner find another way")
	Skip       = inbox.add("skip", "s", "skip", Main, "Skip the task and those that depend on it")
	Raise      = inbox.add("raise", "r", "raise", Main, "Raise the budget")
	Abort      = inbox.add("abort", "X", "abort", Main, "End the run, and keep its work")
	Ask        = inbox.add("ask", "m", "ask", Common, "Ask the item's agent a question before you answer")
	ReadOn     = inbox.add("read-on", "J space", "", Hidden, "Scroll the item down")
	ReadBack   = inbox.add("read-back", "K", "", Hidden, "Scroll the item up")
	NextItem   = inbox.add("next-item", "tab", "next item", Common, "Go to the next item")
	CopyItem   = inbox.add("copy-item", "c", "", Hidden, "Copy the item's text")
)

// Actions in the tree of tasks.
var (
	OpenRow  = tree.add("open", "enter", "open", Main, "Read the task, or go to the row's pane")
	Expand   = tree.add("expand", "right l", "agents", Common, "List the task's agents, checks and artifacts")
	Collapse = tree.add("collapse", "left h", "", Hidden, "Hide the task's agents, checks and artifacts")
)

// Actions on the task or the pane that has the focus.
var (
	Message       = panes.add("message", "m", "message", Main, "Write to the agent")
	Interrupt     = panes.add("interrupt", "!", "", Hidden, "Write to the agent, cutting its turn short")
	NextPane      = panes.add("next-pane", "tab right l", "next pane", Common, "Move the focus to the next pane")
	PreviousPane  = panes.add("previous-pane", "shift+tab left h", "", Hidden, "Move the focus to the previous pane")
	Zoom          = panes.add("zoom", "z enter", "zoom", Common, "Give the pane the whole screen, or undo that")
	NextPage      = panes.add("next-page", "]", "more panes", Common, "Show the next page of panes")
	PreviousPage  = panes.add("previous-page", "[", "", Hidden, "Show the previous page of panes")
	TakeOver      = panes.add("take-over", "t", "take over", Common, "Stop the agent and work in its workspace")
	RetryTask     = panes.add("retry-task", "r", "retry", Common, "Start the task's next attempt, or reassign it")
	SkipTask      = panes.add("skip-task", "s", "skip", Common, "Skip the task and those that depend on it")
	Follow        = panes.add("follow", "f", "follow", Main, "Go to the end of the pane and stay there")
	Unfold        = panes.add("unfold", "x", "details", Extra, "Show or fold prompts, thinking and tool calls")
	Search        = panes.add("search", "/", "search", Extra, "Search the pane or the diff")
	NextMatch     = panes.add("next-match", "n", "next match", Main, "Go to the next match; in a pane, an older one")
	PreviousMatch = panes.add("previous-match", "N", "previous", Common, "Go to the previous match")
	Terminal      = panes.add("terminal", "o", "terminal", Extra, "Switch between the agent's messages and its terminal")
	Copy          = panes.add("copy", "c", "", Hidden, "Copy what the pane shows")
	CopyAll       = panes.add("copy-all", "C", "", Hidden, "Copy all that the pane has loaded")
)

// Actions in a conversation.
var (
	Write        = chat.add("write", "enter m", "write", Main, "Write the next message")
	StopTurn     = chat.add("stop-turn", "ctrl+x", "stop", Main, "Stop the agent's turn, and keep what it has changed")
	Unqueue      = chat.add("unqueue", "alt+up", "take back", Common, "Take back the messages that are still queued")
	SubmitChat   = chat.add("submit-conversation", "S", "submit", Main, "Submit the work to the checks and a review")
	PlanChat     = chat.add("plan-conversation", "P", "plan it", Common, "Hand the conversation to the planner")
	GoBack       = chat.add("go-back", "B", "undo", Common, "Go back to an earlier turn and its files")
	SwitchModel  = chat.add("switch-model", "O", "model", Common, "Carry on with another provider, model or effort")
	NextChat     = chat.add("next-conversation", "tab", "next conversation", Common, "Go to the next conversation")
	PreviousChat = chat.add("previous-conversation", "shift+tab", "", Hidden, "Go to the previous conversation")
)

// Actions in the diff.
var (
	Comment        = diff.add("comment", "c enter", "comment", Main, "Comment on the line")
	SendComments   = diff.add("send-comments", "S", "send comments", Main, "Send your comments to the agents")
	DropComment    = diff.add("drop-comment", "x", "drop comment", Common, "Drop the line's comments")
	EditFile       = diff.add("edit-file", "e", "edit", Common, "Open the result's file at this line in $EDITOR")
	NextFile       = diff.add("next-file", "tab right l", "next file", Main, "Go to the next file")
	PreviousFile   = diff.add("previous-file", "shift+tab left h", "", Hidden, "Go to the previous file")
	NextChange     = diff.add("next-change", "]", "next change", Common, "Show the diff of the next task or attempt")
	PreviousChange = diff.add("previous-change", "[", "", Hidden, "Show the diff of the previous task or attempt")
	NextHunk       = diff.add("next-hunk", "}", "hunk", Extra, "Go to the next hunk")
	PreviousHunk   = diff.add("previous-hunk", "{", "", Hidden, "Go to the previous hunk")
	Widen          = diff.add("widen", "z", "zoom", Extra, "Hide or show the lists beside the diff")
)

// Actions in the timeline.
var (
	GoToEvent = timeline.add("go-to-event", "enter", "replay from here", Main, "Replay the run at this event")
	AllEvents = timeline.add("all-events", "x", "all events", Common, "List all events, or only the main ones")
)

// Actions in lists of runs.
var (
	OpenRun = lists.add("open-run", "enter", "open", Main, "Open the run")
	Filter  = lists.add("filter", "/", "filter", Common, "Filter the runs, or the timeline's events")
)

// Actions in a replay.
var (
	Play             = replay.add("play", "space", "play", Main, "Play or pause")
	Step             = replay.add("step", ".", "step", Main, "Step to the next event")
	StepBack         = replay.add("step-back", ",", "step back", Extra, "Step to the previous event")
	NextDecision     = replay.add("next-decision", ">", "next decision", Common, "Jump to the next decision")
	PreviousDecision = replay.add("previous-decision", "<", "", Hidden, "Jump to the previous decision")
	FirstMoment      = replay.add("first-moment", "home", "start", Extra, "Jump to the first moment")
	LastMoment       = replay.add("last-moment", "end", "", Hidden, "Jump to the last moment")
	Faster           = replay.add("faster", "+ =", "faster", Extra, "Play faster")
	Slower           = replay.add("slower", "-", "", Hidden, "Play slower")
	Fork             = replay.add("fork", "F", "fork", Common, "Start a new run from this moment")
)

// Actions in a dialog.
var (
	Submit     = dialogs.add("submit", "enter", "submit", Main, "Send the text, or say yes")
	Complete   = dialogs.add("complete", "tab", "complete", Main, "Complete a file after @, or a command after /")
	NextChoice = dialogs.add(
		"next-choice",
		"tab",
		"next choice",
		Common,
		"Pick the next choice, or go to the next setting",
	)
	PreviousChoice = dialogs.add("previous-choice", "shift+tab", "", Hidden, "Pick the previous choice or setting")
	ChoiceOn       = dialogs.add("choice-on", "right down", "change", Common, "Pick the next choice, outside the text")
	ChoiceBack     = dialogs.add("choice-back", "left up", "", Hidden, "Pick the previous choice, outside the text")
	Earlier        = dialogs.add("earlier", "up", "", Hidden, "Recall what you sent before, or pick a completion")
	Later          = dialogs.add("later", "down", "", Hidden, "Recall what you sent later, or pick a completion")
	ScrollUp       = dialogs.add("scroll-up", "pgup", "", Hidden, "Scroll the screen behind the dialog up")
	ScrollDown     = dialogs.add("scroll-down", "pgdown", "", Hidden, "Scroll the screen behind the dialog down")
	NewLine        = dialogs.add("new-line", "ctrl+j alt+enter shift+enter", "new line", Common, "Start a new line")
	PasteImage     = dialogs.add(
		"paste-image",
		"ctrl+v",
		"",
		Hidden,
		"Attach the image that is on this machine's clipboard",
	)
	Editor  = dialogs.add("editor", "ctrl+g", "editor", Common, "Write the text in $EDITOR")
	Dismiss = dialogs.add(
		"dismiss",
		"esc ctrl+c",
		"close",
		Essential,
		"Close the dialog; its text is kept as a draft",
	)
)

// Actions in a shell. Every other key goes to the shell.
var (
	HandBack = shell.add("hand-back", "ctrl+]", "leave the shell (other keys go to it)", Essential,
		"Leave the shell, and say what is to happen to your work")
	ShellBack    = shell.add("shell-back", "alt+pgup shift+pgup", "scroll", Common, "Scroll back in the shell")
	ShellForward = shell.add("shell-forward", "alt+pgdown shift+pgdown", "", Hidden, "Scroll forward in the shell")
)

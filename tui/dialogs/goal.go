package dialogs

import (
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/textbox"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// GoalRoutes are the ways out of the dialog for a new goal.
type GoalRoutes struct {
	Started func(core.TraceID)
	// ReadSettings shows the repository's settings, and calls accepted if the person accepts them.
	ReadSettings func(accepted func())
}

// NewGoal asks for a goal and how to run it. The dialog opens at once, so that no key of the goal acts as a command.
func NewGoal(host *ui.Host, repo *watch.Repository, routes GoalRoutes) {
	plan := &ui.Setting{Name: "plan", Choices: []string{"ask me first", "approve without asking"}}
	workflow := &ui.Setting{Name: "workflow", Choices: []string{"as configured", "solo"}}
	dialog := host.Open(&ui.Dialog{
		Title:    "New goal",
		Verb:     "start",
		Input:    textbox.New("What should the team build?"),
		Required: true,
		Draft:    "goal",
		Settings: []*ui.Setting{plan, workflow},
	})
	repo.Prepare(func() {
		if repo.Ready.Untrusted == nil {
			dialog.Problem = repo.Ready.Problem
			return
		}
		host.Notice = ui.Notice{}
		dialog.About = "This repository's settings have not been accepted. You will be shown them before the run starts."
	})
	dialog.Submit = func(goal string) {
		if repo.Ready.Untrusted != nil {
			dialog.About = ""
			host.CloseDialog()
			routes.ReadSettings(func() { host.Open(dialog) })
			return
		}
		req := api.StartRequest{Goal: goal, Options: core.Options{Yes: plan.Chosen == 1}}
		if workflow.Chosen > 0 {
			req.Options.Workflow = workflow.Choices[workflow.Chosen]
		}
		req.Folder = repo.Client.Folder
		ui.Call(host, repo.Client, api.Start, req, func(status core.Status) {
			routes.Started(status.Trace)
			if status.LeftOut {
				host.Warn("The run starts from HEAD, without your uncommitted work; `muster run --dirty` includes it.")
			}
		})
	}
}

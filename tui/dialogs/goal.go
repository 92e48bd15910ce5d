package dialogs

import (
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// defaultChoice is the label of a setting's first choice, which leaves the configuration as it is.
const defaultChoice = "default"

// GoalRoutes are the functions that the dialog for a new goal or conversation calls to open other screens.
type GoalRoutes struct {
	// Started is called with the new run.
	Started func(core.TraceID)
	// ReadSettings shows the repository's settings, and calls accepted if the person accepts them.
	ReadSettings func(accepted func())
}

// startDialog asks for the text and the settings that start a run.
// It opens at once, so that no key of the text acts as a command, and its choices are filled in as they come.
type startDialog struct {
	*Composer
	routes   GoalRoutes
	chat     bool // The dialog starts a conversation, and not a goal.
	defaults api.GoalOptions

	models      *modelPicker
	approval    *ui.Setting // approval says whether the plan is approved without asking.
	workflow    *ui.Setting
	base        *ui.Setting // base is the branch that the run starts from.
	uncommitted *ui.Setting // uncommitted says whether the run includes the person's uncommitted work.

	// commands holds the slash commands of each provider that has been asked. An entry is nil until its provider has
	// answered.
	commands map[string][]core.SlashCommand
}

// NewGoal asks for a goal and how to run it.
func NewGoal(host *ui.Host, repo *watch.Repository, routes GoalRoutes) {
	d := &startDialog{
		Composer: newComposer(host, repo, "New goal", "What should the team build?", "start"),
		routes:   routes,
	}
	d.Required = true
	d.CommandNote = "A command needs no plan, so this starts a conversation with one agent."
	d.open()
}

// NewConversation asks for the first message of a conversation.
func NewConversation(host *ui.Host, repo *watch.Repository, routes GoalRoutes) {
	composer := newComposer(host, repo, "New conversation", "Ask a question, or say what to change", "send")
	d := &startDialog{Composer: composer, routes: routes, chat: true}
	d.open()
}

func (d *startDialog) open() {
	defaultProvider := func() string { return d.defaults.Provider }
	d.models = newModelPicker(d.host, d.repo, nil, defaultProvider, defaultChoice) // applyReadiness adds the providers.
	d.approval = &ui.Setting{Name: "plan", Choices: []string{"ask me first", "approve without asking"}}
	d.workflow = &ui.Setting{Name: "workflow", Choices: []string{defaultChoice}}
	d.base = &ui.Setting{Name: "base", Choices: []string{"HEAD"}}
	d.uncommitted = &ui.Setting{Name: "uncommitted work", Choices: []string{"leave out", "include"}}
	if !d.chat {
		d.Settings = []*ui.Setting{d.approval, d.workflow}
	}
	d.Settings = append(d.Settings, d.models.settings()...)
	d.Settings = append(d.Settings, d.base, d.uncommitted)
	d.commands = map[string][]core.SlashCommand{}
	d.completer.commands = d.slashCommands
	d.Submit = d.submit
	d.Show()
	d.repo.RefreshReadiness(d.applyReadiness)
	ui.Call(d.host, d.repo.Client, api.GoalChoices, api.None{}, d.setDefaults)
}

// submit starts the run. If the repository has untrusted settings, it shows those instead, and the dialog opens again
// once the person has accepted them.
func (d *startDialog) submit(text string) {
	if d.repo.Ready.Untrusted == nil {
		d.start(text)
		return
	}
	d.About = "" // The warning about the settings will be out of date by then.
	d.host.CloseDialog()
	d.routes.ReadSettings(d.Show)
}

// slashCommands returns the chosen provider's commands. The provider must be started to learn them, so it is asked only
// once the person has typed a slash.
func (d *startDialog) slashCommands() []core.SlashCommand {
	provider := d.models.chosenProvider()
	known, asked := d.commands[provider]
	if asked || provider == "" || d.repo.Ready.Untrusted != nil {
		return known
	}
	d.commands[provider] = nil
	d.host.ShowNoticeUntilKey("Asking " + provider + " for its commands…")
	ctx, client := d.host.Context, d.repo.Client
	req := api.ChoicesRequest{Provider: provider, Commands: true}
	ask := func() (api.Choices, error) { return api.ProviderChoices.Do(ctx, client, req) }
	ui.Fetch(ctx, d.host, ask, func(choices api.Choices, err error) {
		d.host.Notice = ui.Notice{}
		d.host.Fail(err)
		d.commands[provider] = choices.Commands
	})
	return nil
}

// applyReadiness fills in what the daemon has said about the repository and its providers.
func (d *startDialog) applyReadiness() {
	ready := d.repo.Ready
	if ready.Project != "" {
		d.Title += " in " + ready.Project
	}
	for _, provider := range ready.Providers {
		if provider.Installed {
			d.models.provider.Choices = append(d.models.provider.Choices, provider.Name)
		}
	}
	if ready.Untrusted == nil {
		d.Problem = ready.Problem
		return
	}
	d.host.Notice = ui.Notice{} // The root has just warned of the settings. The text below replaces that warning.
	d.About = "This repository's settings have not been accepted. You will be shown them before the run starts."
}

func (d *startDialog) setDefaults(defaults api.GoalOptions) {
	if d.chat {
		defaults.Provider = defaults.ChatProvider
	}
	d.defaults = defaults
	if defaults.Provider != "" {
		d.models.provider.Choices[0] = defaults.Provider + " (default)"
		d.workflow.Choices[0] = defaults.Workflow + " (default)"
	}
	for _, workflow := range defaults.Workflows {
		if workflow != defaults.Workflow {
			d.workflow.Choices = append(d.workflow.Choices, workflow)
		}
	}
	d.base.Choices = append(d.base.Choices, defaults.Branches...)
}

func (d *startDialog) start(text string) {
	ctx, client := d.host.Context, d.repo.Client
	const include, approveWithoutAsking = 1, 1 // These are indexes in the choices of the two settings.
	req := api.StartRequest{
		Goal:   text,
		Base:   d.base.Value(),
		Dirty:  d.uncommitted.Chosen == include,
		Folder: client.Folder,
	}
	req.Chat = d.chat || d.HoldsCommand()
	req.Options = core.Options{
		Yes:      d.approval.Chosen == approveWithoutAsking,
		Workflow: d.workflow.Value(),
		Provider: d.models.provider.Value(),
		Model:    d.models.model.Value(),
		Effort:   d.models.effort.Value(),
	}
	provider := d.models.chosenProvider()
	Sender{Paths: d.Attached(), Done: d.started}.send(d.host, func(files []api.File) (core.Status, error) {
		// The provider may not have listed its commands yet, and the kind of run must not depend on how soon it does.
		if !req.Chat && provider != "" && core.LooksLikeCommand(text) {
			choices, err := api.ProviderChoices.Do(ctx, client, api.ChoicesRequest{Provider: provider, Commands: true})
			if err != nil {
				return core.Status{}, err
			}
			req.Chat = core.IsOfferedCommand(choices.Commands, text)
		}
		req.Attachments = files
		return api.Start.Do(ctx, client, req)
	})
}

func (d *startDialog) started(status core.Status) {
	d.routes.Started(status.Trace)
	if status.LeftOut {
		d.host.ShowNoticeUntilKey("The run starts from HEAD, without your uncommitted work.")
	}
}

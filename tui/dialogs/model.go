package dialogs

import (
	"cmp"
	"context"
	"slices"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// modelPicker holds three settings of a dialog: a provider, its model and that model's effort. The first choice of each
// changes nothing. The provider must be started to learn its models, so they are loaded only when the person moves to
// them.
type modelPicker struct {
	provider, model, effort *ui.Setting
	// chosenProvider returns the provider that the first setting stands for.
	chosenProvider func() string

	host   *ui.Host
	repo   *watch.Repository
	unset  string             // unset is the label of each setting's first choice.
	asked  api.ChoicesRequest // asked is the latest request, which is not made a second time.
	cancel context.CancelFunc // cancel discards the reply to that request.
}

// newModelPicker offers providers. Current is the provider that is used if none is picked,
// and unset is the word for that.
func newModelPicker(
	host *ui.Host,
	repo *watch.Repository,
	providers []string,
	current func() string,
	unset string,
) *modelPicker {
	p := &modelPicker{host: host, repo: repo, unset: unset, cancel: func() {}}
	p.chosenProvider = func() string { return cmp.Or(p.provider.Value(), current()) }
	p.provider = &ui.Setting{Name: "provider", Choices: append([]string{unset}, providers...), Changed: p.clearModels}
	p.model = &ui.Setting{Name: "model", Entered: p.load, Changed: func() { p.clear(p.effort) }}
	p.effort = &ui.Setting{Name: "effort", Entered: p.load}
	p.clearModels()
	return p
}

func (p *modelPicker) settings() []*ui.Setting { return []*ui.Setting{p.provider, p.model, p.effort} }

func (p *modelPicker) clear(setting *ui.Setting) {
	p.cancel()
	p.asked = api.ChoicesRequest{}
	setting.Choices, setting.Chosen = []string{p.unset}, 0
}

func (p *modelPicker) clearModels() {
	p.clear(p.model)
	p.clear(p.effort)
}

func (p *modelPicker) load() {
	req := api.ChoicesRequest{Provider: p.chosenProvider(), Model: p.model.Value()}
	if req == p.asked || req.Provider == "" {
		return
	}
	p.cancel()
	ctx, cancel := context.WithCancel(p.host.Context)
	p.asked, p.cancel = req, cancel
	p.host.Warn("Asking " + req.Provider + " what it offers…")
	client := p.repo.Client
	ask := func() (api.Choices, error) { return api.ProviderChoices.Do(ctx, client, req) }
	ui.Fetch(ctx, p.host, ask, func(choices api.Choices, err error) {
		p.host.Notice = ui.Notice{}
		if len(choices.Models)+len(choices.Efforts) == 0 {
			p.host.ShowNotice(req.Provider + " offers no choice of model or effort.")
		}
		p.host.Fail(err)
		addChoices(p.model, choices.Models)
		addChoices(p.effort, choices.Efforts)
	})
}

func addChoices(setting *ui.Setting, choices []api.Choice) {
	for _, choice := range choices {
		if !slices.Contains(setting.Choices[1:], choice.Value) {
			setting.Choices = append(setting.Choices, choice.Value)
		}
	}
}

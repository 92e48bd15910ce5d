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
	// chosenProvider returns the name of the provider that is picked, or of the default one if none is.
	chosenProvider func() string

	host         *ui.Host
	repo         *watch.Repository
	defaultLabel string             // defaultLabel is the label of each setting's first choice.
	asked        api.ChoicesRequest // asked is the latest request, which is not made a second time.
	cancel       context.CancelFunc // cancel discards the reply to that request.
}

// newModelPicker returns a picker that offers these providers. The function defaultProvider returns the provider that
// is used if none is picked.
func newModelPicker(
	host *ui.Host,
	repo *watch.Repository,
	providers []string,
	defaultProvider func() string,
	defaultLabel string,
) *modelPicker {
	p := &modelPicker{host: host, repo: repo, defaultLabel: defaultLabel, cancel: func() {}}
	p.chosenProvider = func() string { return cmp.Or(p.provider.Value(), defaultProvider()) }
	providerChoices := append([]string{defaultLabel}, providers...)
	p.provider = &ui.Setting{Name: "provider", Choices: providerChoices, Changed: p.clearModels}
	p.model = &ui.Setting{Name: "model", Entered: p.load, Changed: func() { p.clear(p.effort) }}
	p.effort = &ui.Setting{Name: "effort", Entered: p.load}
	p.clearModels()
	return p
}

func (p *modelPicker) settings() []*ui.Setting { return []*ui.Setting{p.provider, p.model, p.effort} }

// clear leaves a setting with only its default choice, and discards any reply that is still to come.
func (p *modelPicker) clear(setting *ui.Setting) {
	p.cancel()
	p.asked = api.ChoicesRequest{}
	setting.Choices, setting.Chosen = []string{p.defaultLabel}, 0
}

func (p *modelPicker) clearModels() {
	p.clear(p.model)
	p.clear(p.effort)
}

// load asks the chosen provider for its models, and for the efforts of the chosen model.
func (p *modelPicker) load() {
	req := api.ChoicesRequest{Provider: p.chosenProvider(), Model: p.model.Value()}
	if req == p.asked || req.Provider == "" {
		return
	}
	p.cancel()
	ctx, cancel := context.WithCancel(p.host.Context)
	p.asked, p.cancel = req, cancel
	p.host.ShowNoticeUntilKey("Asking " + req.Provider + " what it offers…")
	client := p.repo.Client
	ask := func() (api.Choices, error) { return api.ProviderChoices.Do(ctx, client, req) }
	ui.Fetch(ctx, p.host, ask, func(choices api.Choices, err error) {
		p.host.Notice = ui.Notice{}
		if len(choices.Models)+len(choices.Efforts) == 0 {
			p.host.ShowNotice(req.Provider + " offers no choice of model or effort.")
		}
		p.host.Fail(err) // An error replaces the notice above.
		addChoices(p.model, choices.Models)
		addChoices(p.effort, choices.Efforts)
	})
}

func addChoices(setting *ui.Setting, choices []api.Choice) {
	for _, choice := range choices {
		if !slices.Contains(setting.Choices[1:], choice.Value) { // The first choice is only a label.
			setting.Choices = append(setting.Choices, choice.Value)
		}
	}
}

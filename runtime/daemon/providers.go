package daemon

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/agentinstall"
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
)

// choicesLifetime is how long a provider's list of models is reused. Getting it means starting the provider.
const choicesLifetime = 30 * time.Minute

// providerHandlers install providers, and say which models they offer.
type providerHandlers struct {
	*daemon
	choices *sync.Map // choices maps an api.ChoicesRequest to a cachedChoices.
}

type cachedChoices struct {
	choices api.Choices
	fetched time.Time
}

func (h providerHandlers) register(mux *http.ServeMux) {
	h.choices = &sync.Map{} // The method values below copy h, so they have this map.
	api.InstallProvider.Serve(mux, h.install)
	api.ProviderChoices.Serve(mux, h.listChoices)
}

func (h providerHandlers) install(
	ctx context.Context,
	caller api.Caller,
	req api.InstallRequest,
) (api.Provider, error) {
	preset, ok := acp.Lookup(req.Name)
	if !ok {
		return api.Provider{}, core.Invalidf("%q is not a preset: install it with `muster providers add`", req.Name)
	}
	_, err := agentinstall.PlanForPreset(preset).Install(ctx, caller.Env)
	return describeProvider(req.Name, core.Provider{Preset: req.Name}, caller.Env), err
}

// listChoices starts a provider to ask for its models, efforts and slash commands, unless a recent answer is cached.
func (h providerHandlers) listChoices(
	ctx context.Context,
	caller api.Caller,
	req api.ChoicesRequest,
) (api.Choices, error) {
	if value, ok := h.choices.Load(req); ok {
		cached := value.(cachedChoices)
		if time.Since(cached.fetched) < choicesLifetime {
			return cached.choices, nil
		}
	}
	cfg, err := config.Load(h.configSource(caller, core.Options{}))
	if err != nil {
		return api.Choices{}, err
	}
	provider, ok := cfg.Settings.Providers[req.Provider]
	if !ok {
		return api.Choices{}, core.Invalidf("there is no provider named %q", req.Provider)
	}
	start, err := h.startAtHead(ctx)
	if err != nil {
		return api.Choices{}, err
	}
	spec := core.Process{
		Agent:    "models",
		Role:     core.Planner,
		Provider: provider,
		Backend:  core.Backend{Provider: req.Provider, Model: req.Model},
	}
	offer, err := h.worker.ReadOffer(ctx, caller.Env, cfg.Settings.Environment(), spec, start.Commit, req.Commands)
	if err != nil {
		return api.Choices{}, err
	}
	choices := api.Choices{Models: choiceList(offer.Model), Efforts: choiceList(offer.Effort), Commands: offer.Commands}
	h.choices.Store(req, cachedChoices{choices: choices, fetched: time.Now()})
	return choices, nil
}

func choiceList(option acp.Option) []api.Choice {
	list := []api.Choice{}
	for _, choice := range option.Choices {
		list = append(list, api.Choice{Value: choice.Value, Name: choice.Name, Default: choice.Value == option.Current})
	}
	return list
}

// describeProviders describes the presets, in order of preference, and then the other providers that are configured.
func describeProviders(configured map[string]core.Provider, env []string) []api.Provider {
	var all []api.Provider
	others := maps.Clone(configured)
	for _, preset := range acp.Presets() {
		provider, ok := configured[preset.Name]
		if !ok { // The configuration could not be read.
			provider = core.Provider{Preset: preset.Name}
		}
		all = append(all, describeProvider(preset.Name, provider, env))
		delete(others, preset.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		all = append(all, describeProvider(name, others[name], env))
	}
	return all
}

func describeProvider(name string, provider core.Provider, env []string) api.Provider {
	preset, _ := acp.Lookup(provider.Preset)
	isRemote := provider.A2A != "" // A remote agent needs no program on this machine.
	described := api.Provider{
		Name:      name,
		Installed: isRemote || agentinstall.Check(env, provider) == nil,
		Login:     agentinstall.LoginCommand(env, name, preset),
		LoginNote: preset.LoginNote,
	}
	if len(provider.Command) == 0 { // The preset's advice does not apply to a command of the user's own.
		described.Install, described.Packages = preset.InstallCommand(), preset.Packages
		// The provider's own variables may hold a key, or point to another account. Then muster cannot tell.
		canDetectLogin := preset.Name != "" && len(provider.Env) == 0
		described.NoLogin = canDetectLogin && !preset.HasCredentials(env)
		described.OnlyClient = agentinstall.HasOnlyClient(env, preset)
	}
	return described
}

package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/agentinstall"
	"github.com/muster/muster/runtime/core"
)

func presetNames() (names []string) {
	for _, preset := range acp.Presets() {
		names = append(names, preset.Name)
	}
	return names
}

// resolveProviders resolves the presets, the installed providers and the configured ones, and picks the default.
func (r *resolver) resolveProviders() (err error) {
	all := map[string]core.Provider{}
	r.config.Settings.Providers = all
	for _, preset := range presetNames() {
		all[preset] = core.Provider{Preset: preset}
	}
	for _, installed := range agentinstall.List(r.env) {
		all[installed.Name] = installed.Provider()
	}
	for _, key := range sortedKeys(r.Providers) {
		all[key], err = r.provider(key, r.Providers[name(key)])
		if err != nil {
			return err
		}
	}
	if !r.Provider.isSet() {
		r.Provider.text = r.defaultProvider()
	}
	return r.checkProviderExists(r.Provider)
}

// provider resolves the configured provider called key. It may build on a preset or on an installed provider.
func (r *resolver) provider(key string, p provider) (core.Provider, error) {
	preset, isPreset := acp.Lookup(cmp.Or(p.Preset.text, key))
	resolved := core.Provider{
		Preset:  preset.Name,
		Command: p.Command.resolve(r.env),
		Env:     withStringKeys(p.Env),
		A2A:     string(p.A2A),
	}
	for _, file := range p.LoginFiles {
		resolved.LoginFiles = append(resolved.LoginFiles, file.resolve(r.env))
	}
	installed, isInstalled := agentinstall.Find(r.env, key)
	isRemote := p.A2A != ""
	isLocal := p.namesProgram() || isPreset
	switch {
	case isInstalled && !isLocal && !isRemote:
		// The configuration adds to a provider that `muster providers add` installed.
		env := map[string]string{}
		maps.Copy(env, installed.Env)
		maps.Copy(env, resolved.Env)
		resolved.Preset = installed.Preset
		resolved.Command = installed.Command
		resolved.Env = env
	case p.Preset.isSet() && !isPreset:
		return resolved, p.Preset.unknown("preset", presetNames())
	case isRemote && isLocal:
		return resolved, p.Errorf(
			"the provider %q is both a2a and a command or preset: give the remote one a name of its own",
			key,
		)
	case !isRemote && !isLocal:
		return resolved, p.Errorf("the provider %q needs a command, a preset or an a2a URL", key)
	}
	return resolved, nil
}

// checkProviderExists refuses a reference to an unknown provider. It accepts a reference that is not set.
func (r *resolver) checkProviderExists(p ref) error {
	if _, known := r.config.Settings.Providers[p.text]; p.isSet() && !known {
		return p.unknown("provider", sortedKeys(r.config.Settings.Providers))
	}
	return nil
}

// defaultProvider picks the first preset that is installed. Without one, it picks the user's own local provider, if
// there is exactly one. Otherwise it picks a preset that cannot run yet, so that [Config.CheckProviders] can say what
// to install. It prefers a preset that lacks only its ACP adapter.
func (r *resolver) defaultProvider() string {
	all, presets := r.config.Settings.Providers, presetNames()
	for _, preset := range presets {
		if agentinstall.Check(r.env, all[preset]) == nil {
			return preset
		}
	}
	ownLocal := slices.DeleteFunc(sortedKeys(all), func(key string) bool {
		_, isConfigured := r.Providers[name(key)]
		isUnchangedPreset := slices.Contains(presets, key) && !isConfigured
		return all[key].A2A != "" || isUnchangedPreset
	})
	if len(ownLocal) == 1 {
		return ownLocal[0]
	}
	for _, preset := range acp.Presets() {
		if agentinstall.HasOnlyClient(r.env, preset) {
			return preset.Name
		}
	}
	r.config.placeholderProvider = presets[0]
	return presets[0]
}

// backendUse is an agent on one of its backends.
type backendUse struct {
	agent string
	role  core.Role
	core.Backend
}

// backendUses lists each agent of the workflow on its backend, and on the one that it escalates to.
func backendUses(s core.Settings) (list []backendUse) {
	for _, agent := range s.Workflow.Agents() {
		profile := s.Profiles[agent]
		list = append(list, backendUse{agent: agent, role: profile.Role, Backend: profile.Backend})
		if profile.Escalated != nil {
			list = append(list, backendUse{agent: agent, role: profile.Role, Backend: *profile.Escalated})
		}
	}
	return list
}

// usesWithFallbacks extends [backendUses] with each agent on the providers that can take over from its own.
func usesWithFallbacks(s core.Settings) []backendUse {
	list := backendUses(s)
	for i := 0; i < len(list); i++ { // The list grows, because a fallback can have a fallback.
		next := list[i]
		next.Backend = core.Backend{Provider: s.Providers[next.Provider].Fallback}
		if next.Provider != "" && !slices.Contains(list, next) {
			list = append(list, next)
		}
	}
	return list
}

// CheckProviders returns an error that says what to install, if the workflow or one of its fallbacks needs a program
// that is not installed. With a cluster, it checks nothing, because the programs may be on other machines.
func (c Config) CheckProviders(env []string) error {
	if c.Settings.Cluster.NATS != "" {
		return nil
	}
	for _, u := range usesWithFallbacks(c.Settings) {
		p := c.Settings.Providers[u.Provider]
		if p.A2A != "" {
			continue
		}
		err := agentinstall.Check(env, p)
		switch {
		case err == nil:
		case u.Provider == c.placeholderProvider:
			return noAgentError()
		default:
			return core.Invalidf("the agent %q runs on the provider %q, but %v", u.agent, u.Provider, err)
		}
	}
	return nil
}

func noAgentError() error {
	var choices strings.Builder
	for _, preset := range acp.Presets() {
		fmt.Fprintf(&choices, "  %-9s %s\n", preset.Name, preset.InstallCommand())
	}
	return core.Invalidf(
		"no coding agent is installed. Install one of these, or name your own with `provider` in muster.yaml:\n%s"+
			"To see muster work without one, run `muster demo`",
		choices.String(),
	)
}

// checkRemoteRoles refuses an A2A provider for an agent of the workflow that does not write code, because a remote
// agent cannot call muster's tools. A fallback may be remote, because the core skips it for such an agent.
func (r *resolver) checkRemoteRoles() error {
	for _, u := range backendUses(r.config.Settings) {
		if p := r.Providers[name(u.Provider)]; p.A2A != "" && !u.role.Writes() {
			return p.Errorf(
				"the a2a provider %q can serve only executors and developers: give the agent %q another provider",
				u.Provider,
				u.agent,
			)
		}
	}
	return nil
}

// checkBudget refuses a budget in dollars if the cost of an agent of the workflow would be unknown. That is so if its
// preset reports no cost and its tier has no price. A fallback needs no price, because the core counts its
// tokens at an assumed price.
func (r *resolver) checkBudget() error {
	s := r.config.Settings
	for _, u := range backendUses(s) {
		preset, isPreset := acp.Lookup(s.Providers[u.Provider].Preset)
		costIsUnknown := isPreset && !preset.ReportsCost && u.Price == nil
		if s.Limits.BudgetUSD > 0 && costIsUnknown {
			return core.Invalidf("a budget in dollars cannot bind the agent %q, because %s reports no cost: "+
				"put the agent on a tier with `price: {input, output}`, or use limits.budget_tokens",
				u.agent, preset.Name)
		}
	}
	return nil
}

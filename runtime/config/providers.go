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

// providers resolves the presets, the installed providers and the configured ones, and picks the default.
func (r *resolver) providers() (err error) {
	all := map[string]core.Provider{}
	r.out.Settings.Providers = all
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
	if !r.Provider.set() {
		r.Provider.text = r.defaultProvider()
	}
	return r.checkProviderExists(r.Provider)
}

func (r *resolver) provider(key string, p provider) (core.Provider, error) {
	preset, isPreset := acp.Lookup(cmp.Or(p.Preset.text, key))
	out := core.Provider{
		Preset:  preset.Name,
		Command: p.Command.resolve(r.env),
		Env:     withStringKeys(p.Env),
		A2A:     string(p.A2A),
	}
	for _, file := range p.LoginFiles {
		out.LoginFiles = append(out.LoginFiles, file.resolve(r.env))
	}
	installed, isInstalled := agentinstall.Find(r.env, key)
	switch {
	case isInstalled && !isPreset && !p.local() && p.A2A == "":
		// The configuration adds to a provider that `muster providers add` installed.
		env := map[string]string{}
		maps.Copy(env, installed.Env)
		maps.Copy(env, out.Env)
		out.Preset, out.Command, out.Env = installed.Preset, installed.Command, env
	case p.Preset.set() && !isPreset:
		return out, p.Preset.unknown("preset", presetNames())
	case p.A2A != "" && (p.local() || isPreset):
		return out, p.Errorf(
			"the provider %q is both a2a and a command or preset: give the remote one a name of its own",
			key,
		)
	case p.A2A == "" && !p.local() && !isPreset:
		return out, p.Errorf("the provider %q needs a command, a preset or an a2a URL", key)
	}
	return out, nil
}

func (r *resolver) checkProviderExists(p ref) error {
	if _, known := r.out.Settings.Providers[p.text]; p.set() && !known {
		return p.unknown("provider", sortedKeys(r.out.Settings.Providers))
	}
	return nil
}

// defaultProvider picks the default provider. That is the first preset that is installed, or else the only other local
// provider. If there is none, it picks the preset that is closest to working, so that the error can name it.
func (r *resolver) defaultProvider() string {
	all, presets := r.out.Settings.Providers, presetNames()
	for _, preset := range presets {
		if agentinstall.Check(r.env, all[preset]) == nil {
			return preset
		}
	}
	local := slices.DeleteFunc(sortedKeys(all), func(key string) bool {
		_, isConfigured := r.Providers[name(key)]
		return all[key].A2A != "" || (slices.Contains(presets, key) && !isConfigured)
	})
	if len(local) == 1 {
		return local[0]
	}
	for _, preset := range acp.Presets() {
		if agentinstall.HasOnlyClient(r.env, preset) {
			return preset.Name
		}
	}
	r.out.placeholderProvider = presets[0]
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

// usesWithFallbacks also lists each agent on the providers that can take over from its own.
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

// CheckProviders says what to install if the workflow needs a program that is not on env's PATH. With a cluster, it
// checks nothing, because the programs may be on other machines.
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

// checkRemote refuses a remote agent in any role but those that write code, because it cannot call muster's tools.
func (r *resolver) checkRemote() error {
	for _, u := range backendUses(r.out.Settings) {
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

// checkBudget refuses a dollar budget that spending would not count against.
func (r *resolver) checkBudget() error {
	s := r.out.Settings
	for _, u := range backendUses(s) {
		preset, isPreset := acp.Lookup(s.Providers[u.Provider].Preset)
		if s.Limits.BudgetUSD > 0 && isPreset && !preset.ReportsCost && u.Price == nil {
			return core.Invalidf("a budget in dollars cannot bind the agent %q, because %s reports no cost: "+
				"put the agent on a tier with `price: {input, output}`, or use limits.budget_tokens", u.agent, preset.Name)
		}
	}
	return nil
}

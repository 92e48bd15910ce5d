package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/core"
)

const (
	defaultTimeout = 30 * time.Minute
	maxAgents      = 100 // This bounds memory, since each agent may hold a copy of a template.
)

var roles = []core.Role{
	core.Planner,
	core.Executor,
	core.Reviewer,
	core.Guardian,
	core.Summarizer,
	core.Developer,
	core.Tester,
}

// builtinExecutors lists the executors of the built-in workflows. The first is the default.
var builtinExecutors = []string{"exec_code", "exec_doc"}

// builtinRole returns the role of a built-in agent. It is empty for any other name.
func builtinRole(key string) core.Role {
	switch {
	case slices.Contains(builtinExecutors, key):
		return core.Executor
	case key == alternateTesterName:
		return core.Tester
	case slices.Contains(roles, core.Role(key)):
		return core.Role(key)
	}
	return ""
}

// checkTiers checks that each tier has a known provider, and a price that is complete or absent.
func (r *resolver) checkTiers() error {
	for _, key := range sortedKeys(r.Tiers) {
		t := r.Tiers[name(key)]
		if (t.Price.Input == nil) != (t.Price.Output == nil) {
			return t.Price.Errorf("the price of the tier %q needs both input and output", key)
		}
		if err := r.checkProviderExists(t.Provider); err != nil {
			return err
		}
	}
	return nil
}

// tierBackend returns the provider, model and price of a tier. For an empty key it returns the default provider.
func (r *resolver) tierBackend(key string) core.Backend {
	t := r.Tiers[name(key)]
	backend := core.Backend{
		Tier:     key,
		Provider: cmp.Or(t.Provider.text, r.Provider.text),
		Model:    t.Model,
		Effort:   t.Effort,
	}
	if t.Price.Input != nil {
		backend.Price = &core.Price{Input: *t.Price.Input, Output: *t.Price.Output}
	}
	return backend
}

// cheapestTier returns the tier whose input and output prices have the lowest sum. It leaves out the tiers of A2A
// providers. If none of the others has a price, it returns the one named "cheap" or "fast", or else "".
func (r *resolver) cheapestTier() (cheapest string) {
	localTiers := slices.DeleteFunc(sortedKeys(r.Tiers), func(key string) bool {
		provider := r.tierBackend(key).Provider
		return r.config.Settings.Providers[provider].A2A != ""
	})
	var lowestPrice float64
	for _, key := range localTiers {
		price := r.tierBackend(key).Price
		if price == nil {
			continue
		}
		if total := price.Input + price.Output; cheapest == "" || total < lowestPrice {
			cheapest, lowestPrice = key, total
		}
	}
	for _, key := range []string{"cheap", "fast"} {
		if cheapest == "" && slices.Contains(localTiers, key) {
			cheapest = key
		}
	}
	return cheapest
}

// resolveProfiles resolves the built-in agents and the configured ones.
func (r *resolver) resolveProfiles() error {
	if len(r.Agents) > maxAgents {
		firstExcess := agentName(sortedKeys(r.Agents)[maxAgents])
		return r.Agents[firstExcess].Errorf("at most %d agents can be configured", maxAgents)
	}
	r.config.Settings.Profiles = map[string]core.Profile{}
	allNames := slices.Concat(toStrings(roles), builtinExecutors, r.extraTesterNames(), sortedKeys(r.Agents))
	for _, key := range distinct(allNames) {
		a := r.Agents[agentName(key)]
		role, err := roleOf(key, a)
		if err != nil {
			return err
		}
		if role == core.Executor {
			// Every executor inherits the settings under `agents.executor`.
			a = form.Overlay(r.Agents[agentName(core.Executor)], a)
		}
		namesBackend := a.Tier.isSet() || a.Provider.isSet() || a.Model != ""
		if key == string(core.Summarizer) && !namesBackend {
			a.Tier.text = r.cheapestTier()
		}
		r.config.Settings.Profiles[key], err = r.profile(role, a)
		if err != nil {
			return err
		}
	}
	return nil
}

// roleOf returns the role of the agent named key: the one that it was given, or else its built-in one.
func roleOf(key string, a agent) (core.Role, error) {
	builtin := builtinRole(key)
	given := core.Role(core.CanonicalName(a.Role.text))
	if builtin == core.Tester && given != "" {
		builtin = "" // A user's agent may have a tester's name and another role.
	}
	switch {
	case given == "" && builtin == "":
		return "", a.Errorf(
			"%s (a new agent needs a `role`)",
			form.Unknown("agent", key, append(toStrings(roles), builtinExecutors...)),
		)
	case given != "" && !slices.Contains(roles, given):
		return "", a.Role.unknown("role", toStrings(roles))
	case given != "" && builtin != "" && given != builtin:
		return "", a.Role.Errorf(
			"the built-in agent %q has the role %s: choose another name for this %s",
			key,
			builtin,
			given,
		)
	}
	return cmp.Or(given, builtin), nil
}

// profile resolves one agent's settings.
func (r *resolver) profile(role core.Role, a agent) (p core.Profile, err error) {
	p = core.Profile{
		Role:        role,
		Temperature: a.Temperature,
		Vars:        maps.Clone(a.Vars),
		Tools:       distinct(a.Tools),
		Deny:        distinct(a.Deny),
		Serial:      a.AllowParallel != nil && !*a.AllowParallel,
		Timeout:     cmp.Or(time.Duration(a.Timeout), defaultTimeout),
	}
	if err := r.checkBackend(role, a); err != nil {
		return p, err
	}
	p.Backend = r.tierBackend(a.Tier.text)
	p.Backend.Provider = cmp.Or(a.Provider.text, p.Backend.Provider)
	if a.Model != "" && a.Model != p.Backend.Model {
		// The tier's name, effort and price do not apply to another model.
		p.Backend = core.Backend{Provider: p.Backend.Provider, Model: a.Model}
	}
	p.Backend.Effort = cmp.Or(a.Effort, p.Backend.Effort)
	if a.EscalateTo.isSet() {
		p.Escalated = new(r.tierBackend(a.EscalateTo.text))
	}
	p.MCPServers, err = r.mcpServers(a.MCPServers)
	if err != nil {
		return p, err
	}
	p.Template, err = r.template(a)
	return p, err
}

// checkBackend checks that the agent's tiers and provider exist, and that they can be used together in its role.
func (r *resolver) checkBackend(role core.Role, a agent) error {
	for _, t := range []ref{a.Tier, a.EscalateTo} {
		if _, known := r.Tiers[name(t.text)]; t.isSet() && !known {
			return t.unknown("tier", sortedKeys(r.Tiers))
		}
	}
	switch {
	case a.Tier.isSet() && a.Provider.isSet():
		return a.Provider.Errorf("an agent takes a tier or a provider, not both: remove one")
	case a.EscalateTo.isSet() && !role.Writes():
		return a.EscalateTo.Errorf(
			"escalate_to is for executors and developers, since a %s makes no attempts: remove it",
			role,
		)
	}
	return r.checkProviderExists(a.Provider)
}

func (r *resolver) mcpServers(configured map[name]mcpServer) (list []core.MCPServer, err error) {
	for _, key := range sortedKeys(configured) {
		s := configured[name(key)]
		hasURL, hasCommand := s.URL != "", s.Command.words != nil
		switch {
		case key == "muster":
			return nil, s.Errorf(`"muster" is the name of muster's own MCP server: choose another`)
		case hasURL == hasCommand: // It has both, or neither.
			return nil, s.Errorf("the MCP server %q needs either a command or a url", key)
		case hasURL && len(s.Env) > 0, hasCommand && len(s.Headers) > 0:
			return nil, s.Errorf("the MCP server %q: env goes with a command, and headers with a url", key)
		}
		list = append(list, core.MCPServer{
			Name:    key,
			Command: s.Command.resolve(r.env),
			Env:     withStringKeys(s.Env),
			URL:     string(s.URL),
			Headers: withStringKeys(s.Headers),
		})
	}
	return list, nil
}

// template reads and checks an agent's template. It returns "" for an agent that has none.
func (r *resolver) template(a agent) (string, error) {
	file := a.Template.resolve(r.env)
	if file == "" {
		return "", nil
	}
	text, err := readFile(file)
	if err != nil {
		return "", a.Template.Errorf("cannot read the template %q: %v", file, err)
	}
	if err := prompts.CheckTemplate(text, a.Vars); err != nil {
		return "", a.Template.Errorf("%q: %v", file, err)
	}
	r.recordFile(file)
	return text, nil
}

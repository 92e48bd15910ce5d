package main

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/agentinstall"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/text"
)

// providerListing is an element of what providers --json prints.
type providerListing struct {
	Name      string `json:"name"`
	Preset    bool   `json:"preset"`
	Installed bool   `json:"installed"`
	// Configured says that the provider comes from the user's config.yaml.
	Configured bool `json:"configured,omitempty"`
	// OnlyClient says that the agent's own program is installed, but not its ACP adapter.
	OnlyClient bool `json:"only_client,omitempty"`
	// Version is the version that muster has installed or would install. It is empty for a program on the PATH.
	Version string `json:"version,omitempty"`
	// LoggedIn says whether a log-in file or a key was found. It is nil unless Preset is true.
	LoggedIn    *bool  `json:"logged_in"`
	Description string `json:"description,omitempty"`
}

// providerManager carries out `muster providers` and its subcommands. It reads only the user's own files, so it needs
// no repository and no daemon.
type providerManager struct {
	*app
	env []string
}

func providersCommand(a *app) *cobra.Command {
	m := providerManager{app: a, env: os.Environ()}
	var refresh bool
	cmd := a.withJSON(&cobra.Command{
		Use:   "providers",
		Short: "List the coding agents that are installed or available",
		Long: `List the coding agents that are installed, whether each has a log-in, and the others that muster
can install. Those are its presets, and the agents in the ACP registry as it was when last downloaded.
No agent is started, so a log-in that has expired is still shown. muster doctor tests it.`,
		Example: "  muster providers\n  muster providers --refresh",
		Args:    between(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return m.list(cmd.Context(), refresh) },
	})
	cmd.Flags().BoolVar(&refresh, "refresh", false, "download the ACP registry first")
	cmd.AddCommand(m.addCommand(), m.loginCommand(), m.removeCommand())
	return cmd
}

func (m providerManager) list(ctx context.Context, refresh bool) error {
	registry, hasRegistry := agentinstall.CachedRegistry(m.env)
	if refresh {
		var err error
		registry, err = m.fetchRegistry(ctx)
		if err != nil {
			return err
		}
		hasRegistry = true
	}
	all := m.listings(registry, m.loadProviders())
	if m.json {
		return m.printJSON(all)
	}
	var installed, available [][]string
	for _, p := range all {
		name := "  " + p.Name
		switch {
		case p.Configured && p.Installed:
			installed = append(installed, []string{name, "in your config.yaml", p.loginState()})
		case p.Configured:
			installed = append(installed, []string{name, "in your config.yaml", "its program was not found"})
		case p.Installed:
			installed = append(installed, []string{name, cmp.Or(cleanLine(p.Version), "on the PATH"), p.loginState()})
		default:
			available = append(available, []string{name, cleanLine(p.Version), p.summary()})
		}
	}
	if installed == nil {
		m.say("No coding agent is ready for muster yet.")
	} else {
		m.say("Installed:")
		m.table(installed)
	}
	if available != nil {
		m.say("\nAvailable, with `muster providers add NAME`:")
		m.table(available)
	}
	if !hasRegistry {
		m.say("\nThe ACP registry has more. To list them, run `muster providers --refresh`.")
	}
	return nil
}

// loadProviders returns the presets and the installed providers as the user's config.yaml changes them, and the others
// that it declares. If the file cannot be used, it tells the person and returns none.
func (m providerManager) loadProviders() map[string]core.Provider {
	cfg, err := config.Load(config.Source{Env: m.env})
	if err != nil {
		m.note("Your own providers are left out: %v", err)
	}
	return cfg.Settings.Providers
}

// providerEnv returns the user's environment with a provider's own variables, which may select another account.
func (m providerManager) providerEnv(provider core.Provider) []string {
	lookUp := func(name string) string { return proc.Getenv(m.env, name) }
	env := slices.Clone(m.env)
	for name, value := range provider.Env {
		env = append(env, name+"="+core.Expand(value, lookUp))
	}
	return env
}

func (p providerListing) loginState() string {
	switch {
	case p.LoggedIn == nil:
		return "log-in unknown"
	case *p.LoggedIn:
		return "logged in"
	}
	return "no log-in found; run: muster providers login " + p.Name
}

// summary describes a provider that is not installed.
func (p providerListing) summary() string {
	switch {
	case p.OnlyClient:
		return "you have " + p.Name + ", but not its ACP adapter"
	case p.Preset:
		return "preset"
	}
	const maxLength = 70
	return text.Head(cleanLine(p.Description), maxLength)
}

// listings returns the presets, the other providers that are installed or configured, and the rest of the registry.
func (m providerManager) listings(
	registry agentinstall.Registry,
	configured map[string]core.Provider,
) []providerListing {
	var all []providerListing
	for _, preset := range acp.Presets() {
		all = append(all, m.presetListing(preset, configured[preset.Name]))
	}
	// If two sources have the same name, the first is listed.
	add := func(listing providerListing) {
		if !slices.ContainsFunc(all, func(other providerListing) bool { return other.Name == listing.Name }) {
			all = append(all, listing)
		}
	}
	for _, installed := range agentinstall.List(m.env) {
		add(providerListing{Name: installed.Name, Installed: true, Version: installed.Version})
	}
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		provider := configured[name]
		usable := provider.A2A != "" || agentinstall.Check(m.env, provider) == nil
		add(providerListing{Name: name, Installed: usable, Configured: true})
	}
	for _, entry := range registry.Agents {
		// An agent that has a preset, or has no build for this machine, is left out.
		if plan, err := registry.Plan(entry.ID); err == nil && plan.Preset == "" {
			add(providerListing{Name: entry.ID, Version: plan.Version, Description: entry.Description})
		}
	}
	return all
}

// presetListing describes the provider that has a preset's name. That provider is the zero value if the configuration
// could not be loaded.
func (m providerManager) presetListing(preset acp.Preset, provider core.Provider) providerListing {
	provider.Preset = cmp.Or(provider.Preset, preset.Name)
	presetInUse, _ := acp.Lookup(provider.Preset)
	listing := providerListing{
		Name:       preset.Name,
		Preset:     true,
		Installed:  agentinstall.Check(m.env, provider) == nil,
		Configured: len(provider.Command) > 0 || provider.Preset != preset.Name,
		LoggedIn:   new(presetInUse.HasCredentials(m.providerEnv(provider))),
	}
	if listing.Configured { // It runs another program than the one that muster would install.
		return listing
	}
	listing.OnlyClient = agentinstall.HasOnlyClient(m.env, preset)
	if installed, ok := agentinstall.Find(m.env, preset.Name); ok {
		listing.Version = installed.Version
	} else if !listing.Installed {
		listing.Version = agentinstall.PlanForPreset(preset).Version
	}
	return listing
}

// fetchRegistry downloads the ACP registry. If it has to fall back on an earlier download, it tells the person.
func (m providerManager) fetchRegistry(ctx context.Context) (agentinstall.Registry, error) {
	registry, err := agentinstall.FetchRegistry(ctx, m.env)
	if registry.Unreachable != nil {
		m.note("Could not %s.\nUsing the list from %s.",
			cleanLine(registry.Unreachable.Error()), registry.Fetched.Format(time.DateOnly))
	}
	return registry, err
}

func (m providerManager) addCommand() *cobra.Command {
	var yes bool
	cmd := m.withJSON(&cobra.Command{
		Use:   "add NAME",
		Short: "Install a coding agent into muster's own folder",
		Long: `Install a preset at the version that muster was tested with, or any agent in the ACP registry at the
version that the registry lists now. That version stays in use until you add the agent again.

muster shows what it will install. For an agent from the registry, it then asks, unless you give --yes.
If the registry cannot be reached, the list that was downloaded last is used. ` + agentinstall.RegistryVariable + `
names another registry's URL.`,
		Example: "  muster providers add claude\n  muster providers add goose --yes",
		Args:    between(1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return m.add(cmd.Context(), args[0], yes) },
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "install without asking")
	return cmd
}

func (m providerManager) add(ctx context.Context, name string, yes bool) error {
	plan, err := m.installPlan(ctx, name)
	if err != nil {
		return err
	}
	m.note("muster will install %s:", plan.Name)
	for _, row := range plan.Describe(m.env) {
		label, value := row[0], row[1]
		m.note("  %-8s %s", label, text.ShowInvisible(value))
	}
	_, isPreset := acp.Lookup(name)
	if mustAsk := !yes && !isPreset; mustAsk {
		if !isTerminal(m.stdin) {
			return core.Invalidf("nothing was installed: to install this, run `muster providers add %s --yes`", name)
		}
		if confirmed := m.confirm("Installing it can run its code as you. Install it?"); !confirmed {
			return core.Invalidf("nothing was installed")
		}
	}
	m.note("Installing. This can take a minute.")
	installed, err := plan.Install(ctx, m.env)
	switch {
	case err != nil:
		return err
	case m.json:
		return m.printJSON(installed)
	}
	m.say("Installed %s %s. To use it, run `muster run --provider %[1]s GOAL`.", installed.Name, installed.Version)
	preset, hasPreset := acp.Lookup(installed.Preset)
	if !hasPreset {
		m.say("In the sandbox it sees none of your files or keys. Give it its log-in with providers.%s.login_files or "+
			"providers.%[1]s.env in your config.yaml.", installed.Name)
	} else if !preset.HasCredentials(m.env) {
		loginNote := prefixUnlessEmpty(" ", preset.LoginNote)
		m.say("No log-in was found for it. Run `muster providers login %s`.%s", name, loginNote)
	}
	return nil
}

// installPlan says how to install the preset with the given name, or else the agent of that name in the ACP registry.
func (m providerManager) installPlan(ctx context.Context, name string) (agentinstall.Plan, error) {
	if preset, ok := acp.Lookup(name); ok {
		return agentinstall.PlanForPreset(preset), nil
	}
	registry, err := m.fetchRegistry(ctx)
	if err != nil {
		return agentinstall.Plan{}, err
	}
	return registry.Plan(name)
}

func (m providerManager) loginCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "login NAME",
		Short: "Run a coding agent's own log-in",
		Long: `Run a preset's own command for logging in, in this terminal. A provider in your config.yaml logs in
with its preset's command and its own env. For an agent without a preset, print where its program is,
so that you can log in as its documentation says.`,
		Example: "  muster providers login claude",
		Args:    between(1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return m.login(cmd.Context(), args[0]) },
	}
}

func (m providerManager) login(ctx context.Context, name string) error {
	installed, _ := agentinstall.Find(m.env, name)
	provider, isLoaded := m.loadProviders()[name]
	if !isLoaded {
		provider = core.Provider{Preset: cmp.Or(installed.Preset, name), Command: installed.Command}
	}
	preset, hasPreset := acp.Lookup(provider.Preset)
	switch {
	case provider.A2A != "":
		return core.Invalidf("%s is a remote agent, which has no log-in: give its token in providers.%[1]s.env", name)
	case !hasPreset && len(provider.Command) > 0:
		return core.Invalidf("muster does not know how %s logs in: see its documentation. Its program is %s",
			name, provider.Command[0])
	case !hasPreset:
		return core.Invalidf("there is no provider named %q: `muster providers` lists them", name)
	}
	argv := agentinstall.LoginCommand(m.env, name, preset)
	// If the provider's own command names a copy of the program that logs in, that copy is used.
	if len(provider.Command) > 0 && filepath.Base(provider.Command[0]) == preset.Login[0] {
		if err := agentinstall.Check(m.env, provider); err != nil {
			return core.Invalidf("the provider %q cannot log in: %v", name, err)
		}
		argv = slices.Concat(provider.Command[:1], preset.Login[1:])
	}
	program, err := proc.LookPath(argv[0], m.env)
	if err != nil {
		return core.Invalidf("%s is not installed: run `muster providers add %s`", argv[0], preset.Name)
	}
	m.note("Running %s%s", strings.Join(argv, " "), prefixUnlessEmpty("\n", preset.LoginNote))
	cmd := exec.CommandContext(ctx, program, argv[1:]...)
	cmd.Env = m.providerEnv(provider)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = m.stdin, m.stdout, m.stderr
	return cmd.Run()
}

func (m providerManager) removeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "remove NAME",
		Short:   "Delete a coding agent that muster installed",
		Long:    "Delete every version of a coding agent that muster installed. Its log-in and settings stay.",
		Example: "  muster providers remove goose",
		Args:    between(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			err := agentinstall.Remove(m.env, args[0])
			if err == nil {
				m.say("Removed %s.", args[0])
			}
			return err
		},
	}
}

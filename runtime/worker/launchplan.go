package worker

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/agenthome"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/workspace"
)

// launchPlan works out the sandbox, the home, the arguments and the environment of one agent's process.
type launchPlan struct {
	session *session
	process *process
	preset  acp.Preset
	argv    []string

	// The methods below fill in these two, step by step.
	request sandbox.Request
	options acp.LaunchOptions
}

// build makes the process's scratch folder, and returns its sandbox policy and how to launch it.
func (l *launchPlan) build() (*sandbox.Policy, acp.Launch, error) {
	ws := l.session.workspace
	var err error
	l.process.scratch, err = os.MkdirTemp(ws.slot.Scratch, "agent")
	if err != nil {
		return nil, acp.Launch{}, machineFailure("start its process", err)
	}
	l.applyRunSettings()
	l.findRepositorySettings()
	policy, err := l.buildPolicy()
	if err != nil {
		return nil, acp.Launch{}, machineFailure("start its process", err)
	}
	l.options.Dir = policy.Dir
	l.options.Env = l.agentEnv(policy)
	launch, err := l.preset.Launch(l.options)
	if err != nil {
		// A preset may write files for the launch. Unless the disk is full, the provider's settings are at fault.
		return nil, launch, cmp.Or[error](ws.checkDisk(), providerError{err})
	}
	policy.Env = launch.Env
	return policy, launch, nil
}

// applyRunSettings fills in the parts of the request and the options that follow from the run's settings.
func (l *launchPlan) applyRunSettings() {
	spec := l.session.spec
	ws := l.session.workspace
	l.request = ws.sandboxRequest(sandbox.Agent)
	l.request.AskHost = l.session.askHost
	l.request.Env = acp.WithoutNestingVariables(l.request.Env)
	if len(l.preset.Helpers) > 0 && filepath.IsAbs(l.argv[0]) {
		// The helpers of a preset that muster installed are beside its program, and not on the PATH.
		path := filepath.Dir(l.argv[0]) + ":" + proc.Getenv(l.request.Env, "PATH")
		l.request.Env = append(l.request.Env, "PATH="+path)
	}
	userEnv := slices.Clone(l.request.Env)
	providerEnv := ws.expand(spec.Provider.Env)
	for _, name := range slices.Sorted(maps.Keys(providerEnv)) {
		variable := name + "=" + providerEnv[name]
		userEnv = append(userEnv, variable)
		// A provider can have a home of its own, such as for a second account. The sandbox still needs the user's.
		if name != "HOME" {
			l.request.Env = append(l.request.Env, variable)
			l.request.Provider.Variables = append(l.request.Provider.Variables, name)
		}
	}
	l.options = acp.LaunchOptions{
		MayEdit:        spec.Role.Writes() || spec.Role == core.Tester,
		MayRunCommands: spec.Role.Runs(),
		Deny:           spec.Deny,
		Model:          spec.Backend.Model,
		Effort:         spec.Backend.Effort,
		Temperature:    spec.Temperature,
		BudgetUSD:      spec.BudgetUSD,
		Scratch:        l.process.scratch,
		Session:        spec.Load,
		Checkout:       l.session.w.Repo.Root(),
		UserEnv:        userEnv,
	}
}

// findRepositorySettings finds the provider's settings files in the workspace, and checks that they are trusted. They
// can differ from the files that the checkout had when the run started, because the workspace may hold another branch
// or an agent's changes.
func (l *launchPlan) findRepositorySettings() {
	ws := l.session.workspace
	if l.session.isProbe {
		l.removeRepositorySettings()
	}
	l.options.RepositorySettings = l.preset.Repository.Find(ws.slot.Dir)
	for _, file := range l.options.RepositorySettings {
		if !l.isTrusted(file) {
			// One untrusted file keeps the agent from reading any of them.
			l.options.Untrusted = file.Path
			l.options.RepositorySettings = nil
			return
		}
	}
}

// isTrusted reports whether the person had trusted the file when the run started. The file is also trusted if it
// equals an untracked file in their checkout, because their own coding client may have rewritten that one since.
func (l *launchPlan) isTrusted(file acp.SettingsFile) bool {
	trustedDigests := l.session.workspace.currentRequest().Environment.TrustedAgentSettings
	if slices.Contains(trustedDigests, file.Digest()) {
		return true
	}
	checkout := l.options.Checkout
	if checkout == "" {
		return false
	}
	inCheckout := l.preset.Repository.Find(checkout)
	// If git cannot say, the file is not trusted.
	untracked, _ := workspace.OnlyUntracked(context.Background(), checkout, []string{file.Path})
	return slices.Contains(inCheckout, file) && len(untracked) > 0
}

// removeRepositorySettings keeps a probe from starting the repository's hooks and servers, trusted or not. The
// workspace is thrown away afterwards. A file that cannot be removed is found again, and [launchPlan.isTrusted] then
// decides whether the agent may read it.
func (l *launchPlan) removeRepositorySettings() {
	slot := l.session.workspace.slot
	files := l.preset.Repository.Find(slot.Dir)
	root, err := slot.OpenRoot()
	if err != nil {
		return
	}
	defer root.Close()
	for _, file := range files {
		_ = root.Remove(file.Path)
	}
}

func (l *launchPlan) buildPolicy() (*sandbox.Policy, error) {
	support, err := sandbox.Probe(l.request.Off)
	if err != nil {
		return nil, err
	}
	l.options.Confined = support.Files
	l.options.FullSandbox = support.Full()
	// In the full sandbox, a reviewer may write experiments. Its workspace is thrown away.
	if l.options.MayRunCommands && support.Full() {
		l.options.MayEdit = true
	}
	l.addNeeds()
	if l.options.Confined {
		if err := l.addHome(); err != nil {
			return nil, err
		}
	}
	return l.session.workspace.sandbox().Policy(l.request)
}

// addNeeds opens the sandbox to what the provider, its settings and the agent's MCP servers need.
func (l *launchPlan) addNeeds() {
	spec := l.session.spec
	provider := &l.request.Provider
	needs := l.preset.Needs(l.options.UserEnv, slices.Clone(provider.Variables), l.options.RepositorySettings)
	provider.Variables = needs.Variables
	provider.QuietHosts = needs.QuietHosts
	provider.Hosts = append(slices.Clone(needs.Hosts), l.process.toolAccess.URL)
	provider.Programs = slices.Concat([]string{l.argv[0], l.process.musterPath}, l.preset.Helpers, needs.Programs)
	if spec.Provider.A2A != "" {
		provider.Hosts = append(provider.Hosts, spec.Provider.A2A)
	}
	for _, server := range spec.MCPServers {
		if server.URL != "" {
			provider.Hosts = append(provider.Hosts, server.URL)
		} else {
			provider.Programs = append(provider.Programs, server.Command[0])
			provider.Programs = append(provider.Programs, acp.ProgramsIn(server.Command[1:])...)
		}
	}
	for _, argument := range l.argv[1:] {
		if filepath.IsAbs(argument) { // It may be the provider's script, or its settings.
			provider.Programs = append(provider.Programs, argument)
		}
	}
	provider.Mounts = []sandbox.Mount{{Path: l.process.scratch, Writable: true}}
	for _, file := range needs.Files {
		provider.Mounts = append(provider.Mounts, sandbox.Mount{Path: file})
	}
	for _, path := range spec.Provider.LoginFiles {
		provider.Mounts = append(provider.Mounts, sandbox.Mount{Path: path, Writable: true})
	}
}

// addHome builds the agent's temporary home. For an agent that keeps its own home, it mounts that one instead.
func (l *launchPlan) addHome() error {
	provider := &l.request.Provider
	if l.keepsOwnHome() {
		provider.Mounts = append(provider.Mounts, sandbox.Mount{Path: l.ownHome(), Writable: true})
		return nil
	}
	home, err := l.session.w.Homes.Build(agenthome.Spec{
		Layout:    l.preset.Home,
		UserEnv:   l.options.UserEnv,
		MountedAt: proc.Getenv(l.request.Env, "HOME"),
		Scratch:   l.process.scratch,
		Trace:     l.session.trace,
		Session:   l.session.spec.Load,
	})
	if err != nil {
		return err
	}
	l.process.home = home
	provider.Home = home.Dir
	provider.BeforeConnect = home.BeforeConnect
	provider.Mounts = append(provider.Mounts, home.Mounts...)
	l.options.Home = home.Dir
	l.options.Conversations = home.Conversations
	return nil
}

// ownHome returns the HOME that the provider's settings give it. It is empty if that is the user's own HOME.
func (l *launchPlan) ownHome() string {
	providersHome := proc.Getenv(l.options.UserEnv, "HOME")
	usersHome := proc.Getenv(l.request.Env, "HOME")
	if providersHome == usersHome {
		return ""
	}
	return providersHome
}

// keepsOwnHome reports whether the agent runs directly in the home that its provider's settings name. A preset in the
// sandbox does not. It gets a temporary home that is built from that one.
func (l *launchPlan) keepsOwnHome() bool {
	isConfinedPreset := l.options.Confined && l.preset.Name != ""
	return l.ownHome() != "" && !isConfinedPreset
}

// agentEnv returns the environment that the agent gets, before its preset changes it.
func (l *launchPlan) agentEnv(policy *sandbox.Policy) []string {
	switch {
	case l.keepsOwnHome():
		return append(slices.Clone(policy.Env), "HOME="+l.ownHome())
	case l.process.home != nil:
		return append(l.preset.Home.AtDefaultPaths(policy.Env), l.process.home.Env...)
	}
	return policy.Env
}

package api

// HelloRequest tells the daemon who its client is.
type HelloRequest struct {
	// Build identifies the client's binary. An idle daemon of another build exits. A daemon that stays resumes the runs
	// that go on by themselves after a restart. If Build is empty, the client only gets the daemon's status.
	Build string `json:"build,omitempty"`
	// Repo is where the client found the checkout. If the checkout was renamed, the daemon exits, and the client starts
	// another.
	Repo string `json:"repo,omitempty"`
}

// Daemon describes a daemon. If there is none, Running is false.
type Daemon struct {
	Running     bool   `json:"running"`
	PID         int    `json:"pid,omitempty"`
	Runs        int    `json:"runs,omitempty"`        // Runs counts the runs that are working or waiting for an answer.
	Confinement string `json:"confinement,omitempty"` // This is as in [Readiness], or empty if Build was sent.
	Exiting     bool   `json:"leaving,omitempty"`     // Exiting says that the daemon is about to exit.
	// Strict says that the daemon refuses a request with a field that it does not know.
	Strict bool `json:"strict,omitempty"`
}

// Readiness says whether a new run could start, and what prevents it if not.
type Readiness struct {
	Project     string           `json:"project"`
	Problem     string           `json:"problem,omitempty"` // Problem says why a new run would be refused.
	Untrusted   *UntrustedConfig `json:"untrusted,omitempty"`
	Providers   []Provider       `json:"providers"`
	Confinement string           `json:"confinement"` // Confinement is a mechanism, such as "namespace", or "none".
	// Keys is the configuration's `keys`. It maps an action to the keys that replace its defaults.
	Keys map[string][]string `json:"keys,omitempty"`
}

// UntrustedConfig describes the repository's files that the user has not accepted. Those are muster.yaml and the
// agents' settings files.
type UntrustedConfig struct {
	Path   string `json:"path"`
	Text   string `json:"text,omitempty"`
	Digest string `json:"digest"`
}

// Provider is a preset, or a provider that is configured.
type Provider struct {
	Name      string `json:"name"`
	Installed bool   `json:"installed"`
	// OnlyClient says that the agent's own program is installed, but not the adapter that muster needs.
	OnlyClient bool `json:"only_client,omitempty"`
	// Install is the command that installs the provider. It is empty if muster cannot do that.
	Install   string   `json:"install"`
	Packages  []string `json:"packages,omitempty"` // Packages are what that command installs from npm.
	Login     []string `json:"login,omitempty"`    // Login is the command to run in a terminal in order to log in.
	LoginNote string   `json:"login_note,omitempty"`
	// NoLogin says that the provider is a preset for which no log-in file or key was found.
	NoLogin bool `json:"no_login,omitempty"`
}

// Diagnosis is the reply of [Doctor]. It says what works on this machine.
type Diagnosis struct {
	Healthy     bool   `json:"healthy"` // A run could start, and every provider that it would use works.
	Problem     string `json:"problem,omitempty"`
	Confinement string `json:"confinement"`
	// SandboxAdvice says why the sandbox is not full, and how it can be made so.
	SandboxAdvice string              `json:"sandbox_advice,omitempty"`
	Providers     []ProviderDiagnosis `json:"providers"`
}

// ProviderDiagnosis says whether one provider works. What could not be found out is empty, or nil.
type ProviderDiagnosis struct {
	Provider
	// Used says that an agent of the workflow uses this provider.
	Used bool `json:"used"`
	// Agent and Version are the name and the version that the agent's program reports.
	Agent    string `json:"agent,omitempty"`
	Version  string `json:"version,omitempty"`
	LoggedIn *bool  `json:"logged_in"`
	// Tools says that the agent connected to muster's MCP server, and listed its tools.
	Tools bool `json:"reached_tools"`
	// Confined says that muster confines this provider's agent.
	Confined bool `json:"confined"`
	// Unasked says what the agent does without asking for permission.
	Unasked string   `json:"unasked"`
	Notices []string `json:"notices,omitempty"`
	Problem string   `json:"problem,omitempty"`
}

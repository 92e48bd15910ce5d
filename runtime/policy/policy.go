// Package policy decides whether an agent's request is allowed, denied or put to a person. It also finds what is
// wrong with a diff.
//
// It is pure: it reads no file and no clock. Paths are compared as text, so the caller must follow symbolic links.
package policy

import "strings"

// Verdict is the outcome of a permission request.
type Verdict string

// The verdicts.
const (
	Allow Verdict = "allow"
	Deny  Verdict = "deny"
	Ask   Verdict = "ask"
	// Auto is a value for [Rules.Default], and is never the verdict of a [Decision]. It allows commands, reads and edits
	// in a full sandbox, and fetches from the hosts that such a sandbox allows. It asks about everything else.
	Auto Verdict = "auto"
)

// Action is the kind of thing an agent asks to do.
type Action string

// The actions.
const (
	Own     Action = "own" // The agent calls one of muster's own tools.
	Read    Action = "read"
	Edit    Action = "edit"
	Execute Action = "execute"
	Fetch   Action = "fetch"
	Connect Action = "connect" // The agent reaches a host through the sandbox's proxy.
	Scope   Action = "scope"   // The agent asks for paths to be added to its task's scope.
	Other   Action = "other"   // The agent calls any other tool.
)

// Request is one thing an agent asks to do. Its paths are absolute, with
// symbolic links resolved.
type Request struct {
	Action  Action `json:"action,omitempty"`
	Command string `json:"command,omitempty"` // Command is the shell string of an Execute request.
	Root    string `json:"root,omitempty"`    // Root is the agent's workspace.
	Dir     string `json:"dir,omitempty"`     // Dir is where the command runs. If it is empty, that is Root.
	Temp    string `json:"temp,omitempty"`    // Temp is the agent's TMPDIR, which counts as inside the workspace.
	// Paths are set for Read, Edit and Scope. For Scope, they are relative to the repository's root.
	Paths []string `json:"paths,omitempty"`
	URL   string   `json:"url,omitempty"` // URL is set for Fetch.
	// Tool is "server/tool" for an MCP tool, and otherwise the provider's title.
	Tool string `json:"tool,omitempty"`
	// Host is set for Connect. It includes the port, unless that is the one for HTTP or HTTPS.
	Host string `json:"host,omitempty"`
	// Sandboxed says that the agent is in a full sandbox.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// HostAllowed says that the sandbox lets the agent reach the host of URL without asking.
	HostAllowed bool `json:"host_allowed,omitempty"`
	// ReadsByShell says that the agent can read files only by running commands. It may then run the commands that only
	// read the workspace, even without [Rules.Runs].
	ReadsByShell bool `json:"reads_by_shell,omitempty"`
}

// String returns the request as a person reads it.
func (r Request) String() string {
	var what string
	switch r.Action {
	case Execute:
		if r.Command != "" {
			return r.Command
		}
	case Read, Edit, Scope:
		names := make([]string, len(r.Paths))
		for i, p := range r.Paths {
			names[i] = r.relativePath(p)
		}
		what = strings.Join(names, ", ")
	case Fetch:
		what = r.URL
	case Connect:
		what = "to " + r.Host
	default:
		if r.Tool != "" {
			return r.Tool
		}
	}
	if what == "" {
		what = r.Tool
	}
	return strings.TrimSpace(string(r.Action) + " " + what)
}

// relativePath returns a path relative to the workspace. It returns a path outside the workspace as it is.
func (r Request) relativePath(p string) string {
	if r.Root == "" {
		return p
	}
	return strings.TrimPrefix(p, strings.TrimSuffix(r.Root, "/")+"/")
}

// Rules holds all the permission rules that apply to one agent.
type Rules struct {
	Default     Verdict  // An empty Default means Ask.
	Allow, Deny []string // These are patterns, as described at ValidPattern.
	// Checks are shell strings that muster itself runs, such as the checks, install and setup, as they were typed. Each
	// is allowed, and so is each command in it.
	Checks    []string
	Commands  []string // Commands are the patterns of the commands in the approved plan.
	Programs  []string // Programs may be run with any arguments. They come from the agent's "tools" setting.
	Forbidden []string // Forbidden holds the programs and patterns from the agent's "deny" setting.
	Writes    bool     // The role may edit files inside its workspace.
	Runs      bool     // The role may run commands, fetch web pages and connect to hosts.
	// ListedOnly says that even a read-only command needs a check or a pattern to allow it.
	ListedOnly bool
}

// Decision is a verdict with its reason. The reason is logged, and the agent is told it after a denial.
type Decision struct {
	Verdict Verdict
	Reason  string
}

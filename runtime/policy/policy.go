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
	// Auto can only be the default of some [Rules]. It allows commands, reads and edits in a full sandbox, and asks about
	// everything else.
	Auto Verdict = "auto"
)

// Action is the kind of thing an agent asks to do.
type Action string

// The actions.
const (
	Own     Action = "own" // one of muster's tools
	Read    Action = "read"
	Edit    Action = "edit"
	Execute Action = "execute"
	Fetch   Action = "fetch"
	Connect Action = "connect" // to reach a host through the sandbox's proxy
	Scope   Action = "scope"   // to have paths added to its task's scope
	Other   Action = "other"
)

// Request is one thing an agent asks to do. Its paths are absolute, with
// symbolic links resolved.
type Request struct {
	Action  Action   `json:"action,omitempty"`
	Command string   `json:"command,omitempty"` // Execute: one shell string
	Root    string   `json:"root,omitempty"`    // the agent's workspace
	Dir     string   `json:"dir,omitempty"`     // where the command runs; Root if empty
	Temp    string   `json:"temp,omitempty"`    // the agent's TMPDIR, which counts as inside
	Paths   []string `json:"paths,omitempty"`   // Read, Edit; for Scope, from the repository's root
	URL     string   `json:"url,omitempty"`     // Fetch
	Tool    string   `json:"tool,omitempty"`    // "server/tool" for an MCP tool, else the provider's title
	Host    string   `json:"host,omitempty"`    // Connect: a name, with a port unless that is for HTTP or HTTPS
	// Sandboxed says that the agent is in a full sandbox. HostAllowed says that the sandbox lists the host of URL.
	Sandboxed   bool `json:"sandboxed,omitempty"`
	HostAllowed bool `json:"host_allowed,omitempty"`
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
			names[i] = r.short(p)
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

// short returns a path relative to the workspace, if it lies in the workspace.
func (r Request) short(p string) string {
	if r.Root == "" {
		return p
	}
	return strings.TrimPrefix(p, strings.TrimSuffix(r.Root, "/")+"/")
}

// Rules holds all the permission rules that apply to one agent.
type Rules struct {
	Default     Verdict  // Ask if empty
	Allow, Deny []string // patterns; see ValidPattern
	Checks      []string // the approved plan's checks, as typed; each is allowed, and so is each command in it
	Commands    []string // the approved plan's commands: patterns
	Programs    []string // the agent's tools
	Forbidden   []string // the agent's deny: programs or patterns
	Writes      bool     // the role may edit inside its workspace
	Runs        bool     // the role may run commands and fetch
	// ListedOnly says that even a read-only command needs a check or a pattern to allow it.
	ListedOnly bool
}

// Decision is a verdict with its reason. The reason is logged, and the agent is told it after a denial.
type Decision struct {
	Verdict Verdict
	Reason  string
}

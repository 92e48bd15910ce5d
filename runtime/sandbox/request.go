// Package sandbox decides what an agent, a check or another command may read, write and reach.
//
// A [Sandbox] belongs to one workspace. For each process, [Sandbox.Policy] turns a [Request] into a [Policy],
// and [Policy.Start] starts the process under it. Package proc does the enforcing.
package sandbox

import (
	"context"

	"github.com/muster/muster/runtime/core"
)

// Kind says what a process is for.
type Kind string

// The kinds of process.
const (
	Agent Kind = "agent"
	// Check is the kind of a check, a git hook, or an experiment on an attempt.
	Check    Kind = "check"
	Install  Kind = "install"
	Setup    Kind = "setup"
	Teardown Kind = "teardown"
	// Try is the kind of a command that a person runs, as with `muster try`. If the workspace has a loopback of its own,
	// the ports that the command listens on are published on the host's loopback.
	Try Kind = "try"
)

// A Request describes a process that is about to start.
type Request struct {
	Kind Kind
	// Env is the caller's whole environment. The policy leaves out its secrets.
	Env []string
	// Off turns the sandbox off. The environment is still kept from pointing into the user's checkout.
	Off bool
	// Settings lists what the user has opened: paths, hosts and variables.
	Settings core.Sandbox
	// Install and Setup are the text of workspace.install and workspace.setup. They tell whether the workspace
	// installs tools of its own, such as a virtual environment, or needs those in the user's checkout.
	Install, Setup string
	// UsersCode says that the workspace holds nothing that an agent wrote. Only then may an install get the user's token
	// for npm's public registry.
	UsersCode bool
	// Protected lists files that stay read-only even if the settings make their folder writable. Landlock cannot
	// enforce that.
	Protected []string
	// Provider is what an agent's program needs. It is empty for the other kinds.
	Provider Provider
	// Isolated closes every remote host, and every service of this machine, whatever the settings open. The process cannot
	// write the paths in Settings.Write either.
	Isolated bool
	// AskHost decides about a host that the policy does not list. It may block until a person answers.
	// If it is nil, such a host is refused.
	AskHost func(ctx context.Context, host string) bool `json:"-"`
	// Published, if it is not nil, is called for each port that a Try process listens on. hostPort is the port of the
	// host's loopback that leads to it.
	Published func(port, hostPort int) `json:"-"`
}

// installs reports whether the process installs dependencies, and so may see the registries' tokens.
// A repository that has no install command installs in its setup.
func (r Request) installs() bool { return r.Kind == Install || (r.Kind == Setup && r.Install == "") }

// Provider is what an agent's program needs beyond what every process gets.
type Provider struct {
	// Home is a writable folder that the agent gets as its home. The user's toolchains and caches appear in it.
	// If it is empty, the agent shares the private home of the workspace's commands.
	Home string
	// Mounts are further files and folders, such as a log-in or a folder of conversations.
	Mounts []Mount
	// Programs are the programs that the agent is started with or starts, by path or by name on the PATH.
	// Each is made readable, with the package that it is part of.
	Programs []string
	// Variables names the secrets that the agent keeps. A name may hold "*".
	Variables []string
	// Hosts are reached without asking: "api.example.com", "*.example.com", "localhost:8080", or a URL.
	Hosts []string
	// QuietHosts are refused without asking. They are the provider's telemetry.
	QuietHosts []string
	// BeforeConnect, if it is not nil, is called before each connection to an allowed host. An error refuses it.
	BeforeConnect func(ctx context.Context, host string) error `json:"-"`
}

// A Mount makes a file or a folder available in the sandbox. It is left out if its source does not exist.
//
// Without mount namespaces there are three differences. A Path in the user's home becomes a symbolic link in the
// private home. Any other Path must be the same as its Source. Under Landlock, a read-only mount inside a writable one
// is writable.
type Mount struct {
	Path     string // Path is where the process finds the file.
	Source   string // Source is where the file really is. It is empty if that is Path.
	Writable bool
}

// Workspace describes the folders that a sandbox is built around.
type Workspace struct {
	// Dir holds the files, and Tmp is the temporary folder.
	Dir, Tmp string
	// State is the sandbox's own folder, on the file system of Dir. It holds the private home and the caches.
	State string
	// Checkout is the top folder of the user's checkout. It is empty on a worker, which has none.
	Checkout string
	// Borrowed lists the folders outside Dir that the workspace's git reads, such as the user's git objects. In the
	// sandbox the workspace is mounted at the checkout's path, which hides everything in the checkout. For a folder
	// in the checkout, the entry must therefore be a symbolic link to it from outside the checkout. The folder is then
	// mounted, read-only, at the link's path.
	Borrowed []string
	// Private lists the folders that stay hidden even if a visible folder contains them, such as muster's state.
	Private []string
}

// Installed is the result of workspace.install, which many workspaces share and none can change.
type Installed struct {
	// Layers are folders of installed files, laid out like the workspace. They are mounted beneath the workspace's
	// own files, the first one topmost. They need [Support.Overlay].
	Layers []string
	// State is the [Workspace.State] of the sandbox that ran the install. Other workspaces read the packages that the
	// install downloaded from the caches in that folder.
	State string
}

// Package agenthome builds the throw-away home in which an agent runs inside the sandbox.
//
// The home has copies of the user's settings for the agent, so that nothing which the agent writes there is ever loaded
// by the user's own programs. Two things outlast it. The agent's conversation is kept in muster's state. A log-in whose
// tokens rotate is shared with the user's own client. For an agent that has no preset, the home starts empty, and all
// of it is kept as the conversation.
package agenthome

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/sandbox"
)

// A Store holds the conversations and the shared log-ins of one repository's agents. It is safe for concurrent use.
type Store struct {
	dir string

	mu     sync.Mutex
	logins map[string]*loginMirror  // The key is the path of the user's file.
	queues map[string]*refreshQueue // The key is the same.
}

// NewStore returns the store in a folder of muster's state. The folder is created when it is first needed.
func NewStore(dir string) *Store {
	return &Store{dir: dir, logins: map[string]*loginMirror{}, queues: map[string]*refreshQueue{}}
}

// Spec describes the home to build.
type Spec struct {
	// Layout says where the agent keeps its settings, its conversations and its log-in.
	Layout acp.Home
	// UserEnv is the environment in which the user's own client finds its files.
	UserEnv []string
	// MountedAt is the path of the user's home, at which the agent sees its own.
	MountedAt string
	// Scratch is an empty folder that is deleted after the agent has ended.
	Scratch string
	Trace   core.TraceID
	// Session is the id of the conversation that the agent will load, or empty.
	Session string
}

// A Home is the home of one agent's process. The caller closes it after the process has ended.
type Home struct {
	// Dir is the real path of the home. The agent sees it at Spec.MountedAt.
	Dir string
	// Conversations is the real folder that is mounted at the layout's folder of conversations. It is empty if the
	// layout has no such folder.
	Conversations string
	Mounts        []sandbox.Mount
	// Env holds further variables for the agent.
	Env []string

	store        *Store
	conversation conversation
	login        *loginMirror
	queue        *refreshQueue // It is nil unless the agent refreshes its log-in without a lock.
	closeOnce    sync.Once
}

// Build builds a home.
func (s *Store) Build(spec Spec) (*Home, error) {
	h := &Home{store: s, Dir: filepath.Join(spec.Scratch, "home")}
	if err := h.build(spec); err != nil {
		h.Close()
		return nil, fmt.Errorf("build the agent's home: %w", err)
	}
	return h, nil
}

func (h *Home) build(spec Spec) (err error) {
	h.conversation, err = h.store.openConversation(spec)
	if err != nil {
		return err
	}
	layout := spec.Layout
	if layout.Conversations == "" {
		// Nothing is known about where this agent stores its conversation, so the whole home is kept.
		h.Dir = h.conversation.files()
		return nil
	}
	h.Conversations = h.conversation.files()
	h.mountWritable(spec, layout.Conversations, h.Conversations)
	if err := os.MkdirAll(filepath.Join(h.Dir, filepath.Dir(layout.Conversations)), 0o700); err != nil {
		return err
	}
	for _, glob := range slices.Concat(layout.Settings, layout.Copied, layout.CopiedLogin) {
		err = errors.Join(err, h.copyFromUser(spec, glob))
	}
	if layout.RotatingLogin != nil {
		err = errors.Join(err, h.shareLogin(spec))
	}
	return err
}

// mountReadOnly shows source to the agent under a name in the home.
func (h *Home) mountReadOnly(spec Spec, name, source string) {
	h.Mounts = append(h.Mounts, sandbox.Mount{Path: filepath.Join(spec.MountedAt, name), Source: source})
}

// mountWritable is like mountReadOnly, but the agent may also change source.
func (h *Home) mountWritable(spec Spec, name, source string) {
	h.Mounts = append(h.Mounts, sandbox.Mount{Path: filepath.Join(spec.MountedAt, name), Source: source, Writable: true})
}

// shareLogin points the agent to a folder that is kept in step with the user's log-in.
func (h *Home) shareLogin(spec Spec) (err error) {
	login := *spec.Layout.RotatingLogin
	usersFile := spec.Layout.UserPath(spec.UserEnv, login.File)
	folder := proc.Getenv(spec.UserEnv, login.Variable)
	// The user may have moved the file with the same variable that muster sets for the agent.
	if login.Variable != "" && folder != "" {
		usersFile = filepath.Join(folder, filepath.Base(login.File))
	}
	if _, err := os.Stat(usersFile); err != nil {
		// Without a file, the log-in may be in the macOS Keychain.
		h.shareKeychain(spec, filepath.Dir(usersFile))
		return nil
	}
	if login.Lock == "" { // The agent takes no lock for a refresh, so muster lets only one refresh run at a time.
		h.queue = h.store.refreshQueue(usersFile)
	}
	h.login, err = h.store.acquireLogin(login, usersFile)
	if err != nil {
		return err
	}
	h.Mounts = append(h.Mounts, sandbox.Mount{Path: h.login.agents.dir, Writable: true})
	if login.Variable != "" {
		h.Env = append(h.Env, login.Variable+"="+h.login.agents.dir)
	}
	link := filepath.Join(h.Dir, login.File)
	mkdirErr := os.MkdirAll(filepath.Dir(link), 0o700)
	return errors.Join(mkdirErr, os.Symlink(h.login.agents.filePath(), link))
}

// shareKeychain lets the agent use a log-in that is in the macOS Keychain. The entry is named after the user's folder,
// unless that is the default one. Other systems have no folder of keychains, so there it mounts nothing.
func (h *Home) shareKeychain(spec Spec, usersFolder string) {
	const keychains = "Library/Keychains"
	source := filepath.Join(spec.MountedAt, keychains)
	login := spec.Layout.RotatingLogin
	if _, err := os.Stat(source); err != nil || login.Variable == "" {
		return
	}
	h.mountWritable(spec, keychains, source)
	if usersFolder == filepath.Join(spec.MountedAt, filepath.Dir(login.File)) {
		usersFolder = "" // An empty variable stands for the default folder.
	}
	h.Env = append(h.Env, login.Variable+"="+usersFolder)
}

// Close deletes the conversation, unless KeepConversation has ever been called for it. If no other home shares the
// log-in, it also stops the mirror and brings the user's file up to date. It may be called more than once, and h may be
// nil.
func (h *Home) Close() {
	if h == nil {
		return
	}
	h.closeOnce.Do(func() {
		h.conversation.removeUnlessKept()
		if h.login != nil {
			h.store.releaseLogin(h.login)
		}
	})
}

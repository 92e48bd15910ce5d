package sandbox

import (
	"slices"

	"github.com/muster/muster/runtime/proc"
)

// procAccess says how each kind of rule is mounted. A toolchain becomes writable if it gets an overlay.
var procAccess = map[Access]proc.Access{
	Read: proc.ReadOnly, Write: proc.Writable, Hide: proc.Hidden, Toolchain: proc.ReadOnly, Cache: proc.Writable,
}

// mounts turns the policy's rules into what package proc enforces. It is called with the sandbox's lock held.
// shared is nil where there are no namespaces.
func (p *Policy) mounts(shared *sharedNamespaces) ([]proc.Mount, error) {
	s := p.sandbox
	var mounts []proc.Mount
	for _, rule := range p.Rules {
		m := proc.Mount{Path: rule.Path, Source: rule.Source, Access: procAccess[rule.Access]}
		if rule.Access == Cache {
			m.Source = s.changesFolder(rule)
			if err := makeFolders(m.Source); err != nil {
				return nil, err
			}
		}
		if shared == nil {
			mounts = append(mounts, m)
			continue
		}
		switch {
		case rule.Source == s.workspace.Dir: // This is the workspace itself.
			// An agent must never start in the real checkout, or without its installed files.
			source, err := shared.overlay(s.workspace.Dir, s.installed.Layers)
			if err != nil {
				return nil, err
			}
			m.Source = source
			m.Required = true
			// The checkout's symbolic links must not be copied into the workspace. If uv found the link .venv/bin/python
			// with nothing beside it, it would take the system's Python for the project's.
			m.OmitHostLinks = true
		case rule.Source == s.statePath(homeFolder):
			m.Required = true
			if overlay := p.copyOnWriteFolder(shared, rule.Source); overlay != "" {
				m.Source = overlay
			}
		case rule.Access == Cache:
			if overlay := p.copyOnWriteFolder(shared, s.changesFolder(rule), rule.Path); overlay != "" {
				m.Source = overlay
			}
		case rule.Access == Toolchain:
			// If there is no overlay, the source is empty, and the user's folder is mounted read-only.
			m.Source = p.copyOnWriteFolder(shared, s.changesFolder(rule), rule.Path)
			if m.Source != "" {
				m.Access = proc.Writable
			}
		}
		// If the path of a writable folder goes through symbolic links, the folder is mounted at the resolved path. A
		// hidden mount at the original path comes first, only so that those links exist in the sandbox too.
		resolved := m.Path
		if m.Source != "" && m.Access == proc.Writable {
			resolved = proc.ResolveSymlinks(m.Path)
		}
		if resolved != m.Path && isFolder(m.Source) {
			mounts = append(mounts, proc.Mount{Path: m.Path, Access: proc.Hidden})
			m.Path = resolved
		}
		mounts = append(mounts, m)
	}
	return mounts, nil
}

// copyOnWriteFolder mounts an overlay, and returns the folder that shows it. The result is empty if the overlay cannot
// be mounted. If the lower layers have no files, nothing is mounted and the result is changes itself.
// From the top, the layers are:
//   - changes, which is a folder in this sandbox's state, and takes all writes;
//   - the folder of the same name in the state of the sandbox that ran the install;
//   - userFolders.
func (p *Policy) copyOnWriteFolder(shared *sharedNamespaces, changes string, userFolders ...string) string {
	s := p.sandbox
	if !p.Support.Overlay || makeFolders(changes) != nil {
		return ""
	}
	var lower []string
	if s.installed.State != "" {
		lower = append(lower, rebase(changes, s.workspace.State, s.installed.State))
	}
	lower = append(lower, userFolders...)
	lower = slices.DeleteFunc(lower, func(folder string) bool { return !hasEntries(folder) })
	source, _ := shared.overlay(changes, lower) // Some file systems cannot be a layer, and the caller does without.
	return source
}

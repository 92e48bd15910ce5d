package proc

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/muster/muster/runtime/proc/internal/supervisor"
)

// devices are the device files that every confined child can read and write.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// kernelSettings are the parts of /proc through which root could change the whole machine.
var kernelSettings = []string{
	"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs", "/proc/acpi", "/proc/scsi", "/proc/driver",
}

// A mountTable is the file system of a child in a mount namespace, by path.
type mountTable map[string]supervisor.Mount

// namespaceMounts returns the steps that build a child's file system.
func namespaceMounts(mounts []Mount) []supervisor.Mount {
	table := kernelMounts()
	cache := linkCache{}
	for _, m := range mounts {
		table.add(m, cache)
	}
	// The table recreates the host's symbolic links. A link below a mount is created in that mount's source
	// folder, so a mount can ask to have those links left out.
	for _, m := range mounts {
		if m.OmitHostLinks {
			maps.DeleteFunc(table, func(path string, step supervisor.Mount) bool {
				return step.Kind == supervisor.Symlink && Contains(m.Path, path)
			})
		}
	}
	var steps []supervisor.Mount
	for _, path := range slices.Sorted(maps.Keys(table)) {
		if table.isNeeded(table[path]) {
			steps = append(steps, table[path])
		}
	}
	return steps
}

// kernelMounts returns /proc and /dev.
func kernelMounts() mountTable {
	table := mountTable{}
	for _, m := range []supervisor.Mount{
		{Kind: supervisor.Procfs, Path: "/proc"},
		{Kind: supervisor.Devpts, Path: "/dev/pts"},
		{Kind: supervisor.Tmpfs, Path: "/dev/shm"},
		{Kind: supervisor.Symlink, Path: "/dev/ptmx", Source: "pts/ptmx"},
		{Kind: supervisor.Symlink, Path: "/dev/fd", Source: "/proc/self/fd"},
		{Kind: supervisor.Symlink, Path: "/dev/stdin", Source: "/proc/self/fd/0"},
		{Kind: supervisor.Symlink, Path: "/dev/stdout", Source: "/proc/self/fd/1"},
		{Kind: supervisor.Symlink, Path: "/dev/stderr", Source: "/proc/self/fd/2"},
	} {
		table[m.Path] = m
	}
	// A read-only mount lets a device be written, and keeps its owner and mode from being changed.
	readOnly := devices
	if os.Geteuid() == 0 {
		readOnly = slices.Concat(devices, kernelSettings)
	}
	for _, path := range readOnly {
		if exists(path) {
			table[path] = supervisor.Mount{Kind: supervisor.BindReadOnly, Path: path, Source: path}
		}
	}
	return table
}

// add puts a mount where its path leads on the host, and copies the symbolic links on the way there.
// A mount with a source of its own replaces a link at the end of its path.
func (t mountTable) add(m Mount, cache linkCache) {
	info, err := os.Stat(m.source())
	if err != nil && !m.Required {
		return
	}
	path, links := cache.follow(m.Path)
	if m.Source != "" {
		path, links = cache.follow(filepath.Dir(m.Path))
		path = filepath.Join(path, filepath.Base(m.Path))
	}
	for _, link := range links {
		_, taken := t[link.path]
		if !taken {
			t[link.path] = supervisor.Mount{Kind: supervisor.Symlink, Path: link.path, Source: link.text, Optional: true}
		}
	}
	source, _ := cache.follow(m.source())
	step := supervisor.Mount{Kind: supervisor.BindReadOnly, Path: path, Source: source, Optional: !m.Required}
	switch {
	case m.Access == Writable:
		step.Kind = supervisor.BindWritable
	case m.Access == Hidden && err == nil && info.IsDir():
		step = supervisor.Mount{Kind: supervisor.EmptyFolder, Path: path}
	case m.Access == Hidden:
		step = supervisor.Mount{Kind: supervisor.BindReadOnly, Path: path, Source: os.DevNull}
	}
	t[path] = step
}

// isNeeded reports whether a step changes anything that the mounts above it do not already give.
func (t mountTable) isNeeded(step supervisor.Mount) bool {
	if step.Path == "/" {
		return false // The supervisor always makes the root itself, as an empty folder.
	}
	parent := t.parentOf(step.Path)
	parentShowsHost := parent.Source != "" && parent.Source == parent.Path
	hides := step.Kind == supervisor.EmptyFolder || (step.Source == os.DevNull && step.Path != os.DevNull)
	switch {
	case hides:
		return parentShowsHost // Otherwise the host's file is not visible anyway.
	case parentShowsHost && step.Kind == supervisor.Symlink:
		return false // The host's own link is visible.
	case parentShowsHost && step.Source == step.Path:
		return step.Kind != parent.Kind // The path is visible already, so only its access can change.
	default:
		return true
	}
}

// parentOf returns the nearest mount above a path. It returns the zero Mount if there is none below the root.
func (t mountTable) parentOf(path string) supervisor.Mount {
	for path = filepath.Dir(path); path != "/"; path = filepath.Dir(path) {
		parent, found := t[path]
		if found && parent.Kind != supervisor.Symlink {
			return parent
		}
	}
	return supervisor.Mount{}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

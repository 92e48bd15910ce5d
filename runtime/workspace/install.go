package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
)

const (
	// installsFolder is the folder of the pool that holds a folder for each Install.
	installsFolder = "installs"
	// maxUnusedInstalls is how many installs are kept although no workspace uses them.
	maxUnusedInstalls = 2
)

// Install is the stored result of the install command. Nothing changes it once it is stored.
type Install struct {
	// Name starts with the key under which the install was stored, and is unique.
	Name string
	// Edits are the changes that the command made to tracked files. They were undone.
	Edits *core.Edits
	// Shareable is false if the files hold the path of the workspace that made them, as a Python virtual environment
	// does. In another workspace, they would lead a check to the wrong code. See [Installs.Store] for the exception.
	Shareable bool

	// Commit is the commit at which the install command ran.
	Commit core.Commit
	// Made is when the install was stored.
	Made time.Time
	// Roots are the topmost files and folders that were installed.
	Roots []string
	// Sources are the tracked files that the command read.
	Sources sources
}

// InstallFolders returns the folder that holds the files of a stored install, and the one that holds its caches.
func (p *Pool) InstallFolders(name string) (files, sandboxState string) {
	dir := filepath.Join(p.dir, installsFolder, name)
	return filepath.Join(dir, workFolder), filepath.Join(dir, sandboxFolder)
}

// loadInstall returns the record of a stored install, and false if there is none.
func (p *Pool) loadInstall(name string) (Install, bool) {
	return load[Install](filepath.Join(p.dir, installsFolder, name, recordFile))
}

// Installs stores the result of a slot's install step, and gives the slot a result that was stored earlier.
type Installs struct{ slot *Slot }

// Installs returns the slot's operations on stored installs.
func (s *Slot) Installs() Installs { return Installs{slot: s} }

// Find returns an install that was stored under key, and whose sources are unchanged in the commit at. It returns nil
// if there is none. The install that it returns is not removed while the slot may use it.
func (in Installs) Find(ctx context.Context, key string, at core.Commit) (*Install, error) {
	installs := filepath.Join(in.slot.pool.dir, installsFolder)
	entries, _ := os.ReadDir(installs) // The folder does not exist before the first install.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), key+"-") {
			continue
		}
		record := filepath.Join(installs, entry.Name(), recordFile)
		install, ok := load[Install](record)
		if !ok {
			continue
		}
		unchanged, err := install.Sources.unchangedIn(ctx, in.slot.pool.repo, at)
		if err != nil {
			return nil, err
		}
		if !unchanged {
			continue
		}
		stillExists := in.claim(install.Name, record)
		if stillExists {
			return &install, nil
		}
	}
	return nil, nil
}

// claim protects an install from removal, and reports whether it still exists. recordPath is the install's record file.
func (in Installs) claim(name, recordPath string) bool {
	in.slot.pool.mu.Lock()
	defer in.slot.pool.mu.Unlock()
	in.slot.folder.claimedInstall = name
	// The record's modification time says when the install was last used.
	err := os.Chtimes(recordPath, keepTime, time.Now())
	return err == nil
}

// Store moves what the install step made out of this slot, and stores it under key. If the files cannot be shared, it
// stores only a record that says so. The argument samePath says that every workspace is seen at the same path, so that
// the files can be shared even if they hold that path.
func (in Installs) Store(key string, samePath bool) error {
	err := in.slot.withLock("store the install of", func() error {
		install := in.describe(key, samePath)
		// The slot must not count as installed if a crash comes while its files are being moved.
		if err := in.slot.folder.forgetStep(InstallStep); err != nil {
			return err
		}
		draft := filepath.Join(in.slot.Scratch, "install")
		if err := errors.Join(removeAll(draft), os.MkdirAll(filepath.Join(draft, workFolder), 0o700)); err != nil {
			return err
		}
		if install.Shareable {
			if err := in.moveInstalled(install.Roots, draft); err != nil {
				return err
			}
		}
		// The files must be on the disk before their record is. Otherwise a power cut could leave a record whose
		// files are empty, and every later run would use them.
		if err := syncFileSystem(draft); err != nil {
			return err
		}
		if err := save(filepath.Join(draft, recordFile), install); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Join(in.slot.pool.dir, installsFolder), 0o700); err != nil {
			return err
		}
		// The claim keeps the new install from being removed as unused.
		in.claim(install.Name, filepath.Join(draft, recordFile))
		return os.Rename(draft, filepath.Join(in.slot.pool.dir, installsFolder, install.Name))
	})
	if err != nil {
		return err
	}
	if err := in.slot.pool.trashUnusedInstalls(maxUnusedInstalls); err != nil {
		return err
	}
	_, err = in.slot.pool.emptyTrash()
	return err
}

// describe returns the record of the install step that has just run in the slot. Its arguments are [Installs.Store]'s.
func (in Installs) describe(key string, samePath bool) Install {
	last, _ := in.slot.folder.lastSync()
	record := in.slot.folder.step(InstallStep)
	return Install{
		Name:      key + "-" + rand.Text()[:8],
		Edits:     record.Edits,
		Shareable: samePath || !anyMentions(in.slot.Dir, record.Roots, in.slot.folder.dir),
		Commit:    last.Files,
		Made:      time.Now(),
		Roots:     record.Roots,
		Sources:   record.Sources,
	}
}

// moveInstalled moves the installed files and the sandbox's caches out of the slot, into the folder to.
func (in Installs) moveInstalled(roots []string, to string) error {
	// The files that Copy brought must not be stored, because each workspace gets its own. One of them may be inside a
	// folder that the install wrote to.
	copied := in.slot.folder.lastCopy()
	for name := range copied.Sources {
		if err := os.RemoveAll(filepath.Join(in.slot.Dir, name)); err != nil {
			return err
		}
	}
	for _, name := range roots {
		if err := os.MkdirAll(filepath.Join(to, workFolder, path.Dir(name)), 0o777); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(in.slot.Dir, name), filepath.Join(to, workFolder, name)); err != nil {
			return err
		}
	}
	if !exists(in.slot.SandboxState) {
		return nil
	}
	return os.Rename(in.slot.SandboxState, filepath.Join(to, sandboxFolder))
}

// Use does the install step with a stored install, which must be shareable. If layered is true, the caller
// has the sandbox mount the install's files beneath the slot's own. Otherwise they are copied.
func (in Installs) Use(ctx context.Context, install *Install, layered bool) error {
	return in.slot.withLock("install into", func() error {
		if err := in.slot.Steps().begin(ctx, InstallStep); err != nil {
			return err
		}
		if !layered {
			if err := in.copyInstalled(install.Name, install.Roots); err != nil {
				return err
			}
		}
		if err := in.touchChangedSince(ctx, install); err != nil {
			return err
		}
		result := StepResult{Stamp: install.Name, Edits: install.Edits, Install: install.Name, Layered: layered}
		_, err := in.slot.Steps().finish(ctx, InstallStep, result)
		return err
	})
}

// CopyLayer copies the installed files that only a sandbox can see into the slot, for a person who works outside the
// sandbox. It leaves out a folder whose files hold the path of the user's checkout, because they would run the
// checkout's code.
func (in Installs) CopyLayer(ctx context.Context) error {
	return in.slot.withLock("copy the installed files into", func() error {
		result := in.slot.folder.step(InstallStep).StepResult
		install, stored := in.slot.pool.loadInstall(result.Install)
		if !result.Layered || !stored {
			return nil
		}
		files, _ := in.slot.pool.InstallFolders(install.Name)
		roots := slices.DeleteFunc(install.Roots, func(root string) bool {
			return anyMentions(files, []string{root}, in.slot.pool.repo.Root())
		})
		in.slot.pristineLayout = nil // Otherwise begin would reset the slot's files.
		if err := in.slot.Steps().begin(ctx, InstallStep); err != nil {
			return err
		}
		if err := in.copyInstalled(install.Name, roots); err != nil {
			return err
		}
		_, err := in.slot.Steps().finish(ctx, InstallStep, result)
		return err
	})
}

func (in Installs) copyInstalled(name string, roots []string) error {
	to, err := os.OpenRoot(in.slot.Dir)
	if err != nil {
		return err
	}
	defer to.Close()
	files, _ := in.slot.pool.InstallFolders(name)
	for _, root := range roots {
		if err := copyTree(to, files, root); err != nil {
			return err
		}
	}
	return nil
}

// touchChangedSince gives the current time to the files that differ from those which an install saw. If the install
// built anything, make and cargo would otherwise take its output to be up to date.
func (in Installs) touchChangedSince(ctx context.Context, install *Install) error {
	last, _ := in.slot.folder.lastSync()
	if last.Files == install.Commit {
		return nil
	}
	changed, err := differingPaths(ctx, in.slot.pool.repo.git, core.Tree(install.Commit), core.Tree(last.Files))
	if err != nil {
		// git may have removed the install's commit, so any file may differ.
		changed, err = in.slot.git().list(ctx, "ls-files", "-z")
	}
	for _, name := range changed {
		file := filepath.Join(in.slot.Dir, name)
		info, statErr := os.Lstat(file)
		if statErr == nil && info.Mode().IsRegular() && info.ModTime().Before(install.Made) {
			err = errors.Join(err, os.Chtimes(file, keepTime, time.Now()))
		}
	}
	return err
}

// trashUnusedInstalls moves the installs that no owned slot uses to the trash. It keeps the most recently used of them,
// up to the number keep.
func (p *Pool) trashUnusedInstalls(keep int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	inUse := map[string]bool{}
	for _, folder := range p.folders {
		if folder.record.Owner != "" {
			inUse[folder.claimedInstall] = true
			inUse[folder.step(InstallStep).Install] = true
		}
	}
	installs := filepath.Join(p.dir, installsFolder)
	entries, _ := os.ReadDir(installs) // The folder does not exist before the first install.
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return inUse[entry.Name()] })
	lastUsed := func(entry os.DirEntry) time.Time {
		info, err := os.Stat(filepath.Join(installs, entry.Name(), recordFile))
		if err != nil {
			return time.Time{}
		}
		return info.ModTime()
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return lastUsed(b).Compare(lastUsed(a)) })
	for _, entry := range entries[min(keep, len(entries)):] {
		if err := p.moveToTrash(filepath.Join(installs, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

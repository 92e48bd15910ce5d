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
	// Shareable is false if the files name the workspace in which they were made, as a Python virtual environment
	// does. In another workspace, they would lead a check to the wrong code.
	Shareable bool

	// Commit is the commit at which the install command ran.
	Commit core.Commit
	Made   time.Time
	Roots  []string // the topmost installed files and folders
	// Sources are the tracked files and folders of which the install holds a copy, with their object ids.
	// The install is good only for commits in which these are the same.
	Sources map[string]string
}

// InstallFolders returns the folder that holds the files of a stored install, and the one that holds its caches.
func (p *Pool) InstallFolders(name string) (files, sandboxState string) {
	dir := filepath.Join(p.dir, installsFolder, name)
	return filepath.Join(dir, workFolder), filepath.Join(dir, sandboxFolder)
}

// FindInstall returns the install that was stored under key and is good for a commit, or nil.
// That install is not removed while the slot may use it.
func (s *Slot) FindInstall(ctx context.Context, key string, at core.Commit) (*Install, error) {
	installs := filepath.Join(s.pool.dir, installsFolder)
	entries, _ := os.ReadDir(installs) // the folder is made with the first install
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), key+"-") {
			continue
		}
		record := filepath.Join(installs, entry.Name(), recordFile)
		install, ok := load[Install](record)
		if !ok {
			continue
		}
		current, err := s.pool.repo.hasObjects(ctx, at, install.Sources)
		if err != nil {
			return nil, err
		}
		if current && s.claimInstall(install.Name, record) {
			return &install, nil
		}
	}
	return nil, nil
}

// claimInstall protects an install from removal, and reports whether it still exists.
func (s *Slot) claimInstall(name, record string) bool {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.folder.install = name
	return os.Chtimes(record, time.Time{}, time.Now()) == nil // the record's time says when it was last used
}

// StoreInstall moves what the install step made out of this slot, and stores it under key. The argument samePath
// says that every workspace is seen at the same path, so that the files can be shared even if they name it.
func (s *Slot) StoreInstall(ctx context.Context, key string, samePath bool) error {
	err := s.use("store the install of", func() error {
		install, err := s.describeInstall(ctx, key, samePath)
		if err != nil {
			return err
		}
		// The slot must not count as installed if a crash comes while its files are being moved.
		if err := s.folder.forgetStep(InstallStep); err != nil {
			return err
		}
		draft := filepath.Join(s.Scratch, "install")
		if err := errors.Join(removeAll(draft), os.MkdirAll(filepath.Join(draft, workFolder), 0o700)); err != nil {
			return err
		}
		if install.Shareable {
			if err := s.moveInstalled(install.Roots, draft); err != nil {
				return err
			}
		}
		if err := save(filepath.Join(draft, recordFile), install); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Join(s.pool.dir, installsFolder), 0o700); err != nil {
			return err
		}
		s.claimInstall(install.Name, filepath.Join(draft, recordFile))
		return os.Rename(draft, filepath.Join(s.pool.dir, installsFolder, install.Name))
	})
	if err != nil {
		return err
	}
	if err := s.pool.setAsideInstalls(maxUnusedInstalls); err != nil {
		return err
	}
	_, err = s.pool.removeSetAside()
	return err
}

func (s *Slot) describeInstall(ctx context.Context, key string, samePath bool) (install Install, err error) {
	last, _ := load[synced](s.folder.file(syncedFile))
	made, _ := load[inventory](s.folder.file(InstallStep.inventoryFile()))
	record := s.folder.step(InstallStep)
	install = Install{
		Name:      key + "-" + rand.Text()[:8],
		Edits:     record.Edits,
		Shareable: samePath || !anyMentions(s.Dir, record.Roots, s.folder.dir),
		Commit:    last.Files,
		Made:      time.Now(),
		Roots:     record.Roots,
	}
	install.Sources, err = s.copiedSources(ctx, last.Files, made)
	return install, err
}

func (s *Slot) moveInstalled(roots []string, to string) error {
	// Each workspace gets its own copies of the user's files, also in a folder that the install wrote to.
	copied, _ := load[copies](s.folder.file(copiedFile))
	for name := range copied.Sources {
		if err := os.RemoveAll(filepath.Join(s.Dir, name)); err != nil {
			return err
		}
	}
	for _, name := range roots {
		if err := os.MkdirAll(filepath.Join(to, workFolder, path.Dir(name)), 0o777); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(s.Dir, name), filepath.Join(to, workFolder, name)); err != nil {
			return err
		}
	}
	if !exists(s.SandboxState) {
		return nil
	}
	return os.Rename(s.SandboxState, filepath.Join(to, sandboxFolder))
}

// UseInstall does the install step with a stored install, which must be shareable. If layered is true, the caller
// has the sandbox mount the install's files beneath the slot's own. Otherwise they are copied.
func (s *Slot) UseInstall(ctx context.Context, install *Install, layered bool) error {
	return s.use("install into", func() error {
		if err := s.begin(ctx, InstallStep); err != nil {
			return err
		}
		if !layered {
			if err := s.copyInstalled(install.Name, install.Roots); err != nil {
				return err
			}
		}
		if err := s.touchChangedSince(ctx, install); err != nil {
			return err
		}
		result := StepResult{Stamp: install.Name, Edits: install.Edits, Install: install.Name, Layered: layered}
		_, err := s.finish(ctx, InstallStep, result)
		return err
	})
}

// CopyLayer copies the installed files that only a sandbox can see into the slot, for a person who works outside
// the sandbox. It leaves out a folder that names the user's checkout, because that would run the checkout's code.
func (s *Slot) CopyLayer(ctx context.Context) error {
	return s.use("copy the installed files into", func() error {
		result := s.folder.step(InstallStep).StepResult
		install, stored := load[Install](filepath.Join(s.pool.dir, installsFolder, result.Install, recordFile))
		if !result.Layered || !stored {
			return nil
		}
		files, _ := s.pool.InstallFolders(install.Name)
		roots := slices.DeleteFunc(install.Roots, func(root string) bool {
			return anyMentions(files, []string{root}, s.pool.repo.Root())
		})
		s.pristine = nil
		if err := s.begin(ctx, InstallStep); err != nil {
			return err
		}
		if err := s.copyInstalled(install.Name, roots); err != nil {
			return err
		}
		_, err := s.finish(ctx, InstallStep, result)
		return err
	})
}

func (s *Slot) copyInstalled(name string, roots []string) error {
	to, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer to.Close()
	files, _ := s.pool.InstallFolders(name)
	for _, root := range roots {
		if err := copyTree(to, files, root); err != nil {
			return err
		}
	}
	return nil
}

// touchChangedSince gives the current time to the files that differ from those which an install saw. If the install
// built anything, make and cargo would otherwise take its output to be up to date.
func (s *Slot) touchChangedSince(ctx context.Context, install *Install) error {
	last, _ := load[synced](s.folder.file(syncedFile))
	if last.Files == install.Commit {
		return nil
	}
	changed, err := s.pool.repo.differing(ctx, core.Tree(install.Commit), core.Tree(last.Files))
	if err != nil { // git has removed that commit, so any file may differ
		changed, err = s.git().list(ctx, "ls-files", "-z")
	}
	for _, name := range changed {
		file := filepath.Join(s.Dir, name)
		if info, statErr := os.Lstat(file); statErr == nil && info.Mode().IsRegular() && info.ModTime().Before(install.Made) {
			err = errors.Join(err, os.Chtimes(file, time.Time{}, time.Now()))
		}
	}
	return err
}

// setAsideInstalls sets aside the installs that no owned slot uses. It keeps the most recently used, up to keep.
func (p *Pool) setAsideInstalls(keep int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	inUse := map[string]bool{}
	for _, folder := range p.folders {
		if folder.record.Owner != "" {
			inUse[folder.install], inUse[folder.step(InstallStep).Install] = true, true
		}
	}
	installs := filepath.Join(p.dir, installsFolder)
	entries, _ := os.ReadDir(installs) // the folder is made with the first install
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
		if err := p.setAside(filepath.Join(installs, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

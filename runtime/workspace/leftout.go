package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/runtime/policy"
)

// keptFolder is the folder of the pool that holds work which no commit could hold. muster never removes it.
const keptFolder = "kept"

// leftOutWork keeps the work in a slot that no commit can hold: edits inside a submodule, and files that muster cannot
// read.
type leftOutWork struct{ slot *Slot }

// leftOut returns the operations that keep the work which no commit can hold.
func (s *Slot) leftOut() leftOutWork { return leftOutWork{slot: s} }

// keptDir returns the folder in which the owner's work is kept. An owner has the form "TRACE NAME". The folder's name
// is made of NAME and the first eight digits of TRACE.
func (w leftOutWork) keptDir() string {
	trace, name, _ := strings.Cut(w.slot.owner.Owner, " ")
	shortTrace := trace[:min(len(trace), 8)]
	folder := notInName.ReplaceAllString(shortTrace+"-"+name, "-")
	return filepath.Join(w.slot.pool.dir, keptFolder, folder)
}

// keep saves the work that a snapshot cannot hold, and reports it.
func (w leftOutWork) keep(ctx context.Context, staged *staging) ([]policy.Finding, error) {
	var findings []policy.Finding
	for _, module := range staged.lastSync.Submodules {
		edited := w.submoduleEdits(ctx, module)
		if len(edited) == 0 {
			continue
		}
		if err := w.keepCopies(edited); err != nil {
			return nil, err
		}
		findings = append(findings, policy.Finding{Rule: policy.LeftOut, Path: module.Path,
			Detail: "is a submodule, and edits in it cannot be merged. The edited files are kept in " +
				filepath.Join(w.keptDir(), "submodules")})
	}
	if len(staged.unreadable) == 0 {
		return findings, w.slot.folder.removeRecords(unreadableFile)
	}
	for _, name := range staged.unreadable {
		findings = append(findings, policy.Finding{Rule: policy.LeftOut, Path: name,
			Detail: "cannot be read, so it cannot be merged. When the task ends, its workspace is kept in " +
				w.keptDir()})
	}
	// This record makes [Slot.Release] keep the whole checkout.
	return findings, save(w.slot.folder.file(unreadableFile), staged.unreadable)
}

// submoduleEdits lists the paths in a submodule that are not as Sync left them. If that cannot be found out, it returns
// the submodule's own path, which stands for everything in it.
func (w leftOutWork) submoduleEdits(ctx context.Context, module submodule) []string {
	dir := filepath.Join(w.slot.Dir, module.Path)
	if !existsWithoutLinks(dir) {
		return []string{module.Path} // The submodule was deleted, or replaced by a link.
	}
	var names []string
	var err error
	if module.GitDir == "" { // Sync left the folder empty, so everything in it is new.
		var entries []os.DirEntry
		entries, err = os.ReadDir(dir)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	} else {
		names, err = w.slot.gitIn(module.GitDir, module.Path).
			list(ctx, "ls-files", "-z", "--others", "--modified", "--exclude-standard")
	}
	if err != nil {
		return []string{module.Path}
	}
	for i, name := range names {
		names[i] = path.Join(module.Path, name)
	}
	return w.slot.withoutSetupFiles(names)
}

// keepCopies copies files of the workspace to where they are kept, in place of earlier copies.
func (w leftOutWork) keepCopies(names []string) error {
	kept := filepath.Join(w.keptDir(), "submodules")
	if err := os.MkdirAll(kept, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(kept)
	if err != nil {
		return err
	}
	defer root.Close()
	readable, _ := makeReadable(w.slot.Dir, names)
	for _, name := range readable {
		full := filepath.Join(w.slot.Dir, name)
		if !existsWithoutLinks(filepath.Dir(full)) || !exists(full) {
			continue // The file was deleted, or its path leads through a link.
		}
		if err := root.RemoveAll(name); err != nil {
			return err
		}
		if err := copyTree(root, w.slot.Dir, name); err != nil {
			return err
		}
	}
	return nil
}

// moveCheckoutToKept moves the whole checkout to where work is kept, and leaves the slot with an empty one.
// It is the only way to keep files that muster can neither read nor move.
func (w leftOutWork) moveCheckoutToKept() error {
	if err := os.MkdirAll(w.keptDir(), 0o700); err != nil {
		return err
	}
	if err := os.Rename(w.slot.Dir, filepath.Join(w.keptDir(), "workspace-"+rand.Text()[:6])); err != nil {
		return err
	}
	return errors.Join(w.slot.folder.removeRecords(unreadableFile), w.slot.folder.ensureFolders())
}

// makeReadable gives the user permission to read the named files where that is possible. It separates the files that
// can then be read from those that cannot. A missing file counts as readable.
func makeReadable(checkoutDir string, names []string) (readable, unreadable []string) {
	for _, name := range names {
		file := filepath.Join(checkoutDir, name)
		if isReadDenied(file) {
			grantRead(file)
			if isReadDenied(file) {
				unreadable = append(unreadable, name)
				continue
			}
		}
		readable = append(readable, name)
	}
	return readable, unreadable
}

// isReadDenied reports whether permissions keep the user from reading a file. It is false for a file that is missing.
func isReadDenied(file string) bool {
	info, err := os.Lstat(file)
	if err == nil && info.Mode().IsRegular() {
		err = unix.Access(file, unix.R_OK)
	}
	return errors.Is(err, fs.ErrPermission)
}

// grantRead tries to make a file readable for the user. It also gives the user full access to the file's folder, and to
// every folder below that.
func grantRead(file string) {
	unlockFolders(filepath.Dir(file))
	if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
		_ = os.Chmod(file, info.Mode()|0o400) // This fails for another user's file.
	}
}

var unreadableFolderWarning = regexp.MustCompile(`(?m)^warning: could not open directory '(.+)/': Permission denied$`)

// unreadableFolders picks out of git's warnings the folders that it could not list. Git skips those and still succeeds.
func unreadableFolders(warnings string) (folders []string) {
	for _, match := range unreadableFolderWarning.FindAllStringSubmatch(warnings, -1) {
		if filepath.IsLocal(match[1]) {
			folders = append(folders, match[1])
		}
	}
	slices.Sort(folders)
	return folders
}

package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/muster/muster/runtime/core"
)

// Step is a command that prepares a workspace. Its name is also the name of its record in the slot's folder.
type Step string

// The steps, in the order in which they run.
const (
	InstallStep Step = "install"
	SetupStep   Step = "setup"
)

// inventoryFile names the record of all the untracked files as the step left them. It can be large.
func (s Step) inventoryFile() string { return string(s) + "-files" }

// StepResult is what a slot remembers of a step.
type StepResult struct {
	// Stamp is a text of the caller's that identifies the command and what it depends on. The caller compares it to tell
	// whether the step must run again. It is empty if the step does not count as done.
	Stamp string
	// Edits are the changes that the step made to tracked files. They have been undone.
	Edits *core.Edits
	// Install names the stored install that the slot uses, if it uses one.
	Install string
	// Layered says that the files of that install are mounted beneath the slot's own, and were not copied.
	Layered bool
}

// stepRecord is what the slot's folder stores about a step.
type stepRecord struct {
	StepResult
	// Reusable says that the next owner may use the step's files, because nobody had worked in the slot before the step.
	Reusable bool
	// Roots are the topmost files and folders that were untracked after the step.
	Roots []string
	// Tmp lists the entries that the slot's temporary folder had after setup.
	Tmp []string
	// Sources are the tracked files that the step read.
	Sources sources
}

// step returns a step's record. It is the zero value if the step has not run.
func (f *slotFolder) step(step Step) stepRecord {
	record, _ := load[stepRecord](f.file(string(step)))
	return record
}

// forgetStep removes a step's record and its inventory.
func (f *slotFolder) forgetStep(step Step) error {
	return f.removeRecords(string(step), step.inventoryFile())
}

// invalidate makes a step run again. It keeps the list of the step's files, so that none is taken for the agent's work.
func (f *slotFolder) invalidate(step Step) error {
	record := f.step(step)
	if record.Stamp == "" {
		return nil
	}
	record.Stamp = ""
	record.Reusable = false
	record.Tmp = nil
	return save(f.file(string(step)), record)
}

// fileState is enough to tell that a file was written. It leaves out the change time, because that also moves when
// a hard link to the file is made elsewhere.
type fileState struct {
	Size, ModTime int64
	Mode          fs.FileMode
}

func stateOf(info fs.FileInfo) fileState {
	if info.IsDir() {
		return fileState{Mode: fs.ModeDir}
	}
	return fileState{Size: info.Size(), ModTime: info.ModTime().UnixNano(), Mode: info.Mode()}
}

// inventory holds the state of files by their path from the top of a checkout.
type inventory map[string]fileState

// hasUnchanged reports whether the inventory lists a file, and the file is still in the listed state.
func (i inventory) hasUnchanged(name string, info fs.FileInfo) bool {
	state, listed := i[name]
	return listed && state == stateOf(info)
}

// roots returns the topmost files and folders.
func (i inventory) roots() (roots []string) {
	for name := range i {
		if _, inside := i[path.Dir(name)]; !inside {
			roots = append(roots, name)
		}
	}
	return roots
}

// Steps records the steps that have run in a slot, and the files that each of them made.
type Steps struct{ slot *Slot }

// Steps returns the slot's record of its install and setup steps.
func (s *Slot) Steps() Steps { return Steps{slot: s} }

// Result returns what the slot remembers of a step. Call it after Sync and Copy, which notice that a step has been
// undone.
func (st Steps) Result(step Step) StepResult {
	record := st.slot.folder.step(step)
	installedFiles, _ := st.slot.pool.InstallFolders(record.Install)
	if record.Install != "" && !exists(installedFiles) {
		return StepResult{Install: record.Install} // The install was removed while the slot was free.
	}
	for _, name := range record.Tmp {
		if !exists(filepath.Join(st.slot.Tmp, name)) {
			record.Stamp = "" // Something that setup made is gone, so setup must run again.
		}
	}
	return record.StepResult
}

// SetupFits reports whether the last setup is still good for a commit, because the tracked files that it read are the
// same there.
func (st Steps) SetupFits(ctx context.Context, commit core.Commit) (bool, error) {
	return st.sourcesOf(SetupStep).unchangedIn(ctx, st.slot.pool.repo, commit)
}

// Fit is like [Steps.SetupFits], but for both install and setup.
func (st Steps) Fit(ctx context.Context, commit core.Commit) (bool, error) {
	fits, err := st.sourcesOf(InstallStep).unchangedIn(ctx, st.slot.pool.repo, commit)
	if !fits || err != nil {
		return false, err
	}
	return st.SetupFits(ctx, commit)
}

// HaveRead reports whether install or setup read a tracked file, and so may have built something from it.
func (st Steps) HaveRead(file string) bool {
	return st.sourcesOf(InstallStep).has(file) || st.sourcesOf(SetupStep).has(file)
}

func (st Steps) sourcesOf(step Step) sources {
	record := st.slot.folder.step(step)
	if record.Install == "" {
		return record.Sources
	}
	install, _ := st.slot.pool.loadInstall(record.Install)
	return install.Sources
}

// Begin prepares for a step to run. The step and those after it no longer count as done. If the slot is
// [Slot.Pristine], their files are removed, and the slot starts to watch which files the step reads.
func (st Steps) Begin(ctx context.Context, step Step) error {
	return st.slot.withLock("prepare", func() error {
		if err := st.begin(ctx, step); err != nil {
			return err
		}
		if st.slot.pristineLayout == nil {
			return nil
		}
		var err error
		st.slot.watch, err = st.slot.watchReads()
		return err
	})
}

// begin does the work of [Steps.Begin], but starts no watch. The caller holds the slot's lock.
func (st Steps) begin(ctx context.Context, step Step) error {
	st.slot.watch = nil
	if st.slot.pristineLayout != nil {
		return st.resetToBefore(ctx, step)
	}
	if err := errors.Join(st.slot.folder.invalidate(step), st.slot.folder.invalidate(SetupStep)); err != nil {
		return err
	}
	staged, err := st.slot.stage(ctx)
	if err != nil {
		return err
	}
	defer staged.done()
	return st.saveCheckpoint(staged.git.index)
}

// resetToBefore takes a pristine slot back to what it held before a step, and saves the checkpoint.
func (st Steps) resetToBefore(ctx context.Context, step Step) error {
	folder := st.slot.folder
	stepHasRun := exists(folder.file(string(step)))
	setupHasRun := exists(folder.file(string(SetupStep)))
	if stepHasRun || setupHasRun {
		if err := errors.Join(folder.forgetStep(step), folder.forgetStep(SetupStep)); err != nil {
			return err
		}
		agentMayBeRunning := st.slot.owner.Kind == ForAgent
		if err := st.slot.removeLeftovers(st.slot.pristineLayout, agentMayBeRunning); err != nil {
			return err
		}
		copied := st.slot.folder.lastCopy()
		if err := st.slot.copy(ctx, copied.Patterns); err != nil {
			return err
		}
	}
	return st.saveCheckpoint(st.slot.folder.file(indexFile))
}

// saveCheckpoint keeps a copy of an index, against which the step's changes are found and undone afterwards.
func (st Steps) saveCheckpoint(index string) error {
	draft := st.slot.folder.file(checkpointFile + ".new")
	if err := copyIndex(index, draft); err != nil {
		return err
	}
	return os.Rename(draft, st.slot.folder.file(checkpointFile))
}

// Finish ends a step that [Steps.Begin] began, whether its command passed or not. It undoes the step's changes to
// tracked files, and records the files that the step made, so that neither is taken for an agent's work.
// It returns result with its Edits set to those changes. If there were none, result is returned as it was given.
func (st Steps) Finish(ctx context.Context, step Step, result StepResult) (_ StepResult, err error) {
	err = st.slot.withLock("record the "+string(step)+" of", func() error {
		result, err = st.finish(ctx, step, result)
		return err
	})
	return result, err
}

// finish does the work of [Steps.Finish]. The caller holds the slot's lock.
func (st Steps) finish(ctx context.Context, step Step, result StepResult) (StepResult, error) {
	last, ok := st.slot.folder.lastSync()
	if !ok {
		return result, ErrNotSynced
	}
	checkpoint := st.slot.git()
	checkpoint.index = st.slot.folder.file(checkpointFile)
	defer func() { st.slot.watch = nil }()
	readFiles, listedFolders := st.filesRead(ctx, checkpoint)
	edits, err := st.slot.undoEdits(ctx, checkpoint, last)
	if err != nil {
		return result, err
	}
	if edits != nil {
		result.Edits = edits
	}
	isDone := result.Stamp != ""
	record := stepRecord{StepResult: result, Reusable: isDone && st.slot.pristineLayout != nil}
	made, err := st.untrackedFiles(ctx, checkpoint, last, step)
	if err != nil {
		return result, err
	}
	record.Roots = made.roots()
	if step == SetupStep && isDone {
		entries, _ := os.ReadDir(st.slot.Tmp) // What cannot be listed is not kept.
		for _, entry := range entries {
			record.Tmp = append(record.Tmp, entry.Name())
		}
	}
	if st.slot.watch != nil && isDone {
		record.Sources, err = st.findSources(ctx, last.Files, readFiles, listedFolders, made)
		if err != nil {
			return result, err
		}
	}
	if err := save(st.slot.folder.file(step.inventoryFile()), made); err != nil {
		return result, err
	}
	if err := save(st.slot.folder.file(string(step)), record); err != nil {
		return result, err
	}
	return result, st.slot.folder.removeRecords(checkpointFile)
}

// filesRead lists the tracked files and folders that the step has read. Call it before git reads any of them.
func (st Steps) filesRead(ctx context.Context, checkpoint git) (files, folders []string) {
	watch := st.slot.watch
	if watch == nil {
		return nil, nil
	}
	files, folders = watch.collectReads()
	if !watch.staleIndexes {
		return files, folders
	}
	// Setting the access times back has made the index out of date. Without a refresh, git would write those files again,
	// and the step's build would look out of date. A failure here costs no more than that rebuild.
	if err := checkpoint.run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err == nil {
		_ = copyIndex(checkpoint.index, st.slot.folder.file(indexFile))
	}
	return files, folders
}

// recoverStep finishes a step that a crash interrupted, so that its half-done changes do not become the agent's.
func (st Steps) recoverStep(ctx context.Context) error {
	if !exists(st.slot.folder.file(checkpointFile)) {
		return nil
	}
	// The checkpoint does not say which step it was for. It is recorded as a setup without a stamp, which is not done.
	_, err := st.finish(ctx, SetupStep, StepResult{})
	return err
}

// untrackedFiles lists everything that the index of g lacks, in the submodules too. It leaves out the files that
// [Slot.Copy] brings for each owner. For SetupStep, it does list those of the setting workspace.copy, because setup may
// adapt such a file, as it often does with .env.
func (st Steps) untrackedFiles(ctx context.Context, g git, last syncRecord, step Step) (inventory, error) {
	roots, err := g.untracked(ctx, "--directory")
	if err != nil {
		return nil, err
	}
	for _, module := range last.Submodules {
		if module.GitDir != "" && isFolder(filepath.Join(st.slot.Dir, module.Path)) {
			names, err := st.slot.gitIn(module.GitDir, module.Path).untracked(ctx, "--directory")
			if err != nil {
				return nil, err
			}
			for _, name := range names {
				roots = append(roots, path.Join(module.Path, name))
			}
		}
	}
	copied := st.slot.folder.lastCopy()
	files := inventory{}
	for _, root := range roots {
		err := walk(st.slot.Dir, root, func(name string, info fs.FileInfo) (bool, error) {
			_, isAgentSetting := copied.AgentSettings[name]
			_, isCopy := copied.Sources[name]
			isLeftOut := isAgentSetting || (isCopy && step != SetupStep)
			if !isLeftOut {
				files[name] = stateOf(info)
			}
			return true, nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// withoutSetupFiles removes from a list of new files those that are not the agent's work. A file of the setting
// workspace.copy never is. A copy of the user's settings for agents, or a file that a step made, is the agent's work
// once it has changed. The list is changed in place.
func (s *Slot) withoutSetupFiles(names []string) []string {
	if len(names) == 0 {
		return nil
	}
	copied := s.folder.lastCopy()
	prepared := []inventory{copied.AgentSettings}
	for _, step := range []Step{InstallStep, SetupStep} {
		// An inventory can be large, so it is loaded only if it could hold one of the names.
		roots := setOf(s.folder.step(step).Roots)
		if slices.ContainsFunc(names, func(name string) bool { return isAtOrBelow(name, roots) }) {
			made, _ := load[inventory](s.folder.file(step.inventoryFile()))
			prepared = append(prepared, made)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		if _, isCopy := copied.Sources[name]; isCopy {
			return true
		}
		info, err := os.Lstat(filepath.Join(s.Dir, name))
		if err != nil {
			return false
		}
		return slices.ContainsFunc(prepared, func(files inventory) bool { return files.hasUnchanged(name, info) })
	})
}

// isAtOrBelow reports whether a path, or a folder above it, is in a set.
func isAtOrBelow(name string, roots map[string]bool) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if roots[name] {
			return true
		}
	}
	return false
}

package worker

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/workspace"
)

// installs is what a worker knows about the installs of its workspaces.
type installs struct {
	mu      sync.Mutex
	running map[string]chan struct{}  // running maps an install's key to a channel that is closed when the install ends.
	mounted map[string]mountedInstall // The key is a slot's ID.
}

// mountedInstall is the stored install that a workspace's sandbox shows to its processes.
type mountedInstall struct {
	name    string // name is empty if no install is shown.
	layered bool   // The install's files are mounted beneath the workspace's own. Otherwise only its caches are shown.
}

// mountedBy returns the stored install that a sandbox must show, given the slot's record of its install step. A layered
// install is shown even if the step is not done, because the workspace has no copy of its files.
func mountedBy(step workspace.StepResult) mountedInstall {
	isDone := step.Stamp != ""
	if !isDone && !step.Layered {
		return mountedInstall{}
	}
	return mountedInstall{name: step.Install, layered: step.Layered}
}

// install gives the workspace the result of the install command. It takes the first of these that works:
// a stored install beneath the workspace's files, a copy of a stored install, or the command itself.
func (ws *activeWorkspace) install(ctx context.Context, p preparation) ([]core.CheckResult, error) {
	support, err := sandbox.Probe(p.Unconfined)
	if err != nil {
		return nil, err
	}
	key, stored, err := ws.findInstall(ctx, p, support)
	if err != nil {
		return nil, err
	}
	last := ws.slot.Steps().Result(workspace.InstallStep)
	pristine := ws.slot.Pristine()
	hasInstall := last != workspace.StepResult{}
	canLayer := support.Overlay && pristine
	onlyNeedsMount := canLayer && stored != nil && stored.Shareable
	// The stamp is the key if the command ran again in a workspace that was in use. Otherwise it names a stored install.
	usesStored := stored != nil && last.Stamp == stored.Name
	upToDate := last.Stamp != "" && (last.Stamp == key || usesStored)
	// An earlier run mounted its install, and this run's sandbox cannot do that.
	cannotMountLast := last.Layered && !support.Overlay && p.runNothing
	needsNoInstall := p.Install == "" && !p.runNothing
	cannotInstallYet := p.runNothing && !onlyNeedsMount
	switch {
	case upToDate:
		ws.mountInstalled(last, p.stopAgent)
		return passedStepResults(workspace.InstallStep, p.Install, last.Edits), nil
	case pristine && (cannotMountLast || needsNoInstall):
		return nil, ws.removeInstalled(ctx, p, last)
	case p.Install == "" || cannotInstallYet:
		// What an earlier run installed stays for now, because the plan may yet propose the same command.
		ws.mountInstalled(last, p.stopAgent)
		return nil, nil
	case hasInstall && !pristine:
		// The agent has changed a manifest. What is mounted cannot change while it runs.
		ws.mountInstalled(last, p.stopAgent)
		last.Stamp = key
		last.Edits = nil
		return ws.runInstall(ctx, p, last)
	}
	if stored == nil {
		var results []core.CheckResult
		stored, results, err = ws.installOnce(ctx, p, key, support)
		if stored == nil { // The install has failed.
			return results, errors.Join(err, ws.removeInstalled(ctx, p, last))
		}
	}
	return ws.useInstall(ctx, p, stored, canLayer)
}

// useInstall gives the workspace a stored install, or runs the command if that install cannot be shared. If layered is
// true, the install's files are mounted beneath the workspace's own. Otherwise they are copied.
func (ws *activeWorkspace) useInstall(
	ctx context.Context,
	p preparation,
	stored *workspace.Install,
	layered bool,
) ([]core.CheckResult, error) {
	if !stored.Shareable {
		ws.mountNoInstall(p.stopAgent)
		return ws.runInstall(ctx, p, workspace.StepResult{Stamp: stored.Name})
	}
	ws.stopServices()
	if err := ws.slot.Installs().Use(ctx, stored, layered); err != nil {
		return nil, err
	}
	ws.mountInstalled(ws.slot.Steps().Result(workspace.InstallStep), p.stopAgent)
	return passedStepResults(workspace.InstallStep, p.Install, stored.Edits), nil
}

// removeInstalled takes out of a pristine workspace what was installed for another command or other manifests.
func (ws *activeWorkspace) removeInstalled(ctx context.Context, p preparation, last workspace.StepResult) error {
	if !ws.slot.Pristine() {
		return nil
	}
	ws.mountNoInstall(p.stopAgent)
	if last == (workspace.StepResult{}) {
		return nil
	}
	ws.stopServices()
	// Beginning the step removes its earlier files, and the empty command installs nothing in their place.
	_, err := ws.runStep(ctx, workspace.InstallStep, workspace.StepResult{}, command{})
	return err
}

// runInstall runs the install command in this workspace. The argument record is as for [activeWorkspace.runStep].
func (ws *activeWorkspace) runInstall(
	ctx context.Context,
	p preparation,
	record workspace.StepResult,
) ([]core.CheckResult, error) {
	ws.stopServices()
	c := command{line: p.Install, kind: sandbox.Install, timeout: p.Timeout, rec: p.rec}
	c.usersCode = ws.holdsOnlyBase(p)
	return ws.runStep(ctx, workspace.InstallStep, record, c)
}

// findInstall returns the key of the install that a commit needs, and that install if it is stored. The key is a digest
// of the command and of what it depends on. It is empty if the run has no install command.
func (ws *activeWorkspace) findInstall(
	ctx context.Context,
	p preparation,
	support sandbox.Support,
) (key string, stored *workspace.Install, err error) {
	if p.Install == "" {
		return "", nil, nil
	}
	facts := slices.Concat(
		[]string{support.Mechanism, ws.w.Repo.Root()},
		p.Copy,
		toolVersions(p.Install, ws.currentRequest().env),
	)
	key, err = ws.w.digestInputs(ctx, p.at, p.Install, facts...)
	if err == nil {
		stored, err = ws.slot.Installs().Find(ctx, key, p.at)
	}
	return key, stored, err
}

// installOnce runs an install and stores it, or waits for the workspace that is doing so.
// If the command fails, it returns the results and no install.
func (ws *activeWorkspace) installOnce(
	ctx context.Context,
	p preparation,
	key string,
	support sandbox.Support,
) (*workspace.Install, []core.CheckResult, error) {
	unlock, err := ws.w.installs.lock(ctx, key, p.rec)
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	stored, err := ws.slot.Installs().Find(ctx, key, p.at)
	if stored != nil || err != nil {
		return stored, nil, err
	}

	// The command gets a workspace of its own, so that nothing else ends up in what is shared.
	e := ws.currentRequest()
	e.Process = nil // Otherwise acquire would count the installer as an agent.
	spec := core.WorkspaceSpec{Owner: string(e.Trace) + " " + rand.Text(), Head: p.at, Files: p.at}
	installer, err := ws.w.acquire(ctx, e, workspace.ForInstall, spec)
	if err != nil {
		return nil, nil, err
	}
	defer installer.release()
	if err := installer.fill(ctx, spec); err != nil {
		return nil, nil, err
	}
	results, err := installer.runInstall(ctx, p, workspace.StepResult{Stamp: key})
	if err != nil || anyFailed(results) {
		return nil, results, err
	}
	installer.sandbox().Close() // Store moves the sandbox's caches, which must not be in use.
	// A sandbox with overlays shows every workspace at the path of the user's checkout. A bare repository has none.
	samePath := support.Overlay && ws.w.Repo.Root() != ""
	if err := installer.slot.Installs().Store(key, samePath); err != nil {
		return nil, nil, err
	}
	stored, err = ws.slot.Installs().Find(ctx, key, p.at)
	if stored == nil && err == nil {
		err = errors.New("the installed files were removed while they were being stored")
	}
	return stored, nil, err
}

// lock waits until no install with a key is running. The caller may then run one, and calls unlock afterwards.
func (i *installs) lock(ctx context.Context, key string, rec *recorder) (unlock func(), err error) {
	i.mu.Lock()
	for i.running[key] != nil {
		ended := i.running[key]
		i.mu.Unlock()
		rec.notice("Waiting for the dependencies to be installed.")
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		i.mu.Lock()
	}
	defer i.mu.Unlock()
	ended := make(chan struct{})
	i.running[key] = ended
	return func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		delete(i.running, key)
		close(ended)
	}, nil
}

// mountInstalled makes the workspace's sandbox show the stored install that the record of an install step names.
//
// The mounts can change only while no process runs. So a change stops the workspace's services, and calls stopAgent. If
// the agent must not be stopped, stopAgent is nil, and a sandbox that has its mounts already stays as it is.
func (ws *activeWorkspace) mountInstalled(step workspace.StepResult, stopAgent func()) {
	wanted := mountedBy(step)
	mayStopAgent := stopAgent != nil
	installs := &ws.w.installs
	installs.mu.Lock()
	current, known := installs.mounted[ws.slot.ID]
	isNewSandbox := !known
	mustChange := isNewSandbox || (current != wanted && mayStopAgent)
	if mustChange {
		installs.mounted[ws.slot.ID] = wanted
	}
	installs.mu.Unlock()
	if !mustChange {
		return
	}
	if isNewSandbox && wanted == (mountedInstall{}) {
		return // A new sandbox shows no install, and none is wanted.
	}
	if mayStopAgent {
		stopAgent()
	}
	ws.stopServices()
	ws.sandbox().SetInstalled(ws.w.installedFolders(wanted))
}

// mountNoInstall is like mountInstalled, but makes the sandbox show no stored install.
func (ws *activeWorkspace) mountNoInstall(stopAgent func()) {
	ws.mountInstalled(workspace.StepResult{}, stopAgent)
}

// installedFolders returns the folders that a sandbox mounts for an install.
func (w *Worker) installedFolders(m mountedInstall) (installed sandbox.Installed) {
	if m.name == "" {
		return installed
	}
	files, state := w.Pool.InstallFolders(m.name)
	installed.State = state
	if m.layered {
		installed.Layers = []string{files}
	}
	return installed
}

// commandWord matches a word of a shell command that could be the name of a program or a file.
var commandWord = regexp.MustCompile(`[\w./@+-]+`)

// digestInputs returns a digest of a command, of some facts, and of the files of a commit that the command depends
// on. Those are the manifests and lockfiles, the patches for dependencies, and the files that the command names.
func (w *Worker) digestInputs(ctx context.Context, at core.Commit, line string, facts ...string) (string, error) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q", line, facts)
	if line != "" {
		named := map[string]bool{}
		for _, word := range commandWord.FindAllString(line, -1) {
			named[path.Clean(word)] = true
		}
		// The programs make and just read these files, although the command does not name them.
		named["Makefile"] = named["Makefile"] || named["make"]
		named["justfile"] = named["justfile"] || named["just"]
		files, err := w.Repo.Files(ctx, at)
		if err != nil {
			return "", err
		}
		for _, file := range files {
			if policy.IsManifest(file.Path) || named[file.Path] || changesDependency(file.Path) {
				fmt.Fprintf(hash, " %q %s", file.Path, file.Blob)
			}
		}
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil)), nil
}

// changesDependency reports whether an install uses a file to change the code of a dependency.
func changesDependency(file string) bool {
	isPatch := strings.Contains("/"+file, "/patches/")
	// Installing Prisma generates a client from the schema, inside node_modules.
	isPrismaSchema := path.Ext(file) == ".prisma"
	return isPatch || isPrismaSchema
}

// interpreters maps a package manager to the program for whose version it builds native code.
var interpreters = map[string]string{
	"npm": "node", "pnpm": "node", "yarn": "node", "uv": "python3", "poetry": "python3", "bundle": "ruby",
}

// toolVersions identifies the package managers and interpreters that a command runs, without starting them. A program's
// size and modification time stand for its version.
func toolVersions(line string, env []string) (versions []string) {
	for _, word := range commandWord.FindAllString(line, -1) {
		interpreter, isPackageManager := interpreters[word]
		if !isPackageManager && !strings.HasPrefix(word, "python") {
			continue
		}
		for _, program := range []string{word, interpreter} {
			found, _ := proc.LookPath(program, env) // The command itself will report a missing program.
			if info, err := os.Stat(found); err == nil {
				versions = append(versions, fmt.Sprint(program, info.Size(), info.ModTime().Unix()))
			}
		}
	}
	return versions
}

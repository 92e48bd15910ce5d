package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/proof"
	"github.com/muster/muster/runtime/sandbox"
)

// prove runs the experiments on an attempt.
func (w *Worker) prove(ctx context.Context, e request) (*core.ProofResult, error) {
	p := &proofWorkspace{w: w, request: e, modTimes: map[string]time.Time{}}
	defer p.release()
	result, err := proof.Run(ctx, *e.Job.Proof, w.Repo, p)
	return &result, err
}

// proofWorkspace is the workspace of the experiments. It takes a check's workspace when it is first reset.
type proofWorkspace struct {
	w       *Worker
	request request
	check   *checkWorkspace
	// modTimes holds the latest known modification time of each file that replaceFiles has changed. The key is the path.
	modTimes map[string]time.Time
	// hasRun says that a command has run, which may have changed the files.
	hasRun bool
	// rebuilds says that install or setup read files that differ between the experiments, so they run for each one.
	rebuilds bool
	// failedStep is the install or setup that failed on the files which are on disk.
	failedStep *core.CheckResult
}

func (p *proofWorkspace) release() {
	if p.check != nil {
		p.check.release()
	}
}

// Reset puts a commit's files on disk.
func (p *proofWorkspace) Reset(ctx context.Context, commit core.Commit) error {
	if p.check == nil {
		if err := p.open(ctx, commit); err != nil {
			return err
		}
	}
	p.check.rec.notice(p.describe(commit))
	if p.check.spec.Files == commit && !p.hasRun {
		return nil
	}
	stepsStillValid, err := p.check.slot.Steps().Fit(ctx, commit)
	if err != nil {
		return err
	}
	mustRebuild := p.rebuilds || (!stepsStillValid && !p.onlyManifestsDiffer(ctx, commit))
	if mustRebuild {
		return p.rebuild(ctx, commit)
	}
	changes, err := p.w.Repo.Changes(ctx, p.check.spec.Files, commit)
	if err != nil {
		return err
	}
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i] = c.Path
	}
	return p.replaceFiles(paths, func(*os.Root) error { return p.check.switchTo(ctx, commit) })
}

// onlyManifestsDiffer reports whether, of the files that install or setup read, only manifests differ between a commit
// and the attempt. The experiments then keep the attempt's dependencies.
func (p *proofWorkspace) onlyManifestsDiffer(ctx context.Context, commit core.Commit) bool {
	changes, err := p.w.Repo.Changes(ctx, p.request.Job.Proof.At.Commit, commit)
	changesBuiltCode := func(c core.Change) bool { return !policy.IsManifest(c.Path) && p.IsPrebuilt(c.Path) }
	return err == nil && !slices.ContainsFunc(changes, changesBuiltCode)
}

// rebuild takes a clean workspace, and has install and setup build a commit's files in it.
func (p *proofWorkspace) rebuild(ctx context.Context, commit core.Commit) (err error) {
	p.release()
	p.rebuilds = true
	p.hasRun = false
	p.failedStep = nil
	p.check, err = p.w.openCheckWorkspace(ctx, p.request)
	if err != nil {
		return err
	}
	steps, err := p.check.prepare(ctx, commit)
	if anyFailed(steps) {
		p.failedStep = &steps[len(steps)-1] // No step runs after one that has failed.
	}
	return err
}

// IsPrebuilt reports whether install or setup may have built something from a file.
func (p *proofWorkspace) IsPrebuilt(path string) bool { return p.check.slot.Steps().HaveRead(path) }

// open takes a workspace, and installs the attempt's dependencies in it. If there is nothing to install, the first
// files on disk can be those of the first experiment.
func (p *proofWorkspace) open(ctx context.Context, first core.Commit) (err error) {
	p.check, err = p.w.openCheckWorkspace(ctx, p.request)
	if err != nil {
		return err
	}
	if env := p.request.Environment; env.Install != "" || env.Setup != "" {
		first = p.request.Job.Proof.At.Commit
	}
	steps, err := p.check.prepare(ctx, first)
	for _, step := range steps {
		if !step.Passed {
			return errors.New(step.Describe())
		}
	}
	return err
}

// describe returns the heading under which the output of the experiments on a commit is shown.
func (p *proofWorkspace) describe(commit core.Commit) string {
	switch job := p.request.Job.Proof; commit {
	case job.Base:
		return "With the base's files:"
	case job.At.Commit:
		return "With the attempt's files, first as they are and then with one small fault at a time:"
	}
	return fmt.Sprintf("With part of the change undone, as in commit %.12s:", commit)
}

// Overwrite replaces a file's content.
func (p *proofWorkspace) Overwrite(path, content string) error {
	write := func(root *os.Root) error { return root.WriteFile(path, []byte(content), 0o644) }
	return p.replaceFiles([]string{path}, write)
}

// replaceFiles calls write, which changes the files at paths. It makes sure that each is then modified in a later
// second than before. Python's bytecode cache, among others, takes a file for unchanged if its size and its time in
// seconds are the same.
func (p *proofWorkspace) replaceFiles(paths []string, write func(*os.Root) error) error {
	root, err := p.check.slot.OpenRoot()
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range paths {
		if info, err := root.Lstat(path); err == nil && info.ModTime().After(p.modTimes[path]) {
			p.modTimes[path] = info.ModTime()
		}
	}
	if err := write(root); err != nil {
		return err
	}
	for _, path := range paths {
		info, err := root.Lstat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		isInLaterSecond := info.ModTime().Unix() > p.modTimes[path].Unix()
		if isInLaterSecond {
			continue
		}
		p.modTimes[path] = p.modTimes[path].Truncate(time.Second).Add(time.Second)
		if err := root.Chtimes(path, time.Time{}, p.modTimes[path]); err != nil {
			return err
		}
	}
	return nil
}

// Run runs one command of an experiment.
func (p *proofWorkspace) Run(ctx context.Context, c proof.Command) (core.CheckResult, error) {
	if step := p.failedStep; step != nil {
		// Install or setup could not build these files. That counts as the command's failure, just as it would if the
		// command built the code itself.
		return core.CheckResult{Command: c.Line, Exit: step.Exit, Output: step.Describe()}, nil
	}
	limit := p.request.Environment.Timeout
	timeout := min(cmp.Or(c.Timeout, limit), limit) // A command's own timeout, if it has one, can only be shorter.
	p.hasRun = true
	p.check.sandbox().Refresh()
	return p.check.run(ctx, command{
		line:     c.Line,
		script:   scriptShowingGrepInput(c.Line),
		kind:     sandbox.Check,
		timeout:  timeout,
		rec:      p.check.rec,
		isolated: c.Isolated,
	})
}

// CanIsolate reports whether this machine supports the full sandbox, and the run has not turned it off.
func (p *proofWorkspace) CanIsolate() bool {
	support, err := sandbox.Probe(p.request.Environment.Unconfined)
	return err == nil && support.Full()
}

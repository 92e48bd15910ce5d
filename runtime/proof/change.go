package proof

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/proof/filekind"
	"github.com/muster/muster/runtime/proof/internal/source"
)

// A change is what an attempt did to its base.
type change struct {
	repo  Repository
	job   core.ProofJob
	files []*changedFile
}

// A changedFile is a file that the attempt adds, changes or deletes. Its lines are read only for source and test files.
type changedFile struct {
	path string
	kind filekind.Kind
	// lines holds the added and removed lines, apart from those in testLines.
	lines []policy.ChangedLine
	// testLines holds the added and removed lines of tests, whether those are in a test file or in a source file.
	testLines []policy.ChangedLine
	// oldRust and newRust are the two versions of a Rust source file whose own tests have changed. They are nil for any
	// other file, and if the file is new or deleted.
	oldRust, newRust *source.Rust
}

// readChange reads the difference between a job's base and its attempt. If the job lists paths, it reads only those.
func readChange(ctx context.Context, repo Repository, job core.ProofJob) (*change, error) {
	changes, err := repo.Changes(ctx, job.Base, job.At.Commit)
	if err != nil {
		return nil, err
	}
	c := &change{repo: repo, job: job}
	codeFiles := map[string]*changedFile{}
	for _, changed := range changes {
		if len(job.Paths) > 0 && !slices.Contains(job.Paths, changed.Path) {
			continue
		}
		f := &changedFile{path: changed.Path, kind: filekind.Of(changed.Path)}
		c.files = append(c.files, f)
		if f.kind == filekind.Source || f.kind == filekind.Test {
			codeFiles[f.path] = f
		}
	}
	if len(codeFiles) == 0 {
		return c, nil
	}
	if err := c.readLines(ctx, codeFiles); err != nil {
		return nil, err
	}
	for _, f := range c.filesOfKind(filekind.Source) {
		if path.Ext(f.path) != ".rs" {
			continue
		}
		if err := c.separateRustTests(ctx, f); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// readLines fills in lines and testLines of some files, which are given by their paths.
func (c *change) readLines(ctx context.Context, files map[string]*changedFile) error {
	span := core.Span{From: c.job.Base, To: c.job.At.Commit}
	return readChangedLines(ctx, c.repo, span, func(line policy.ChangedLine) {
		f, isWanted := files[line.Path]
		switch {
		case !isWanted:
			return
		case f.kind == filekind.Test:
			f.testLines = append(f.testLines, line)
		default:
			f.lines = append(f.lines, line)
		}
	})
}

// separateRustTests moves the changed lines that belong to a Rust file's own tests from lines to testLines.
func (c *change) separateRustTests(ctx context.Context, f *changedFile) error {
	before, after, err := c.versions(ctx, f.path)
	if err != nil {
		return err
	}
	oldRust, newRust := source.ParseRust(before.text), source.ParseRust(after.text)
	oldTests, newTests := oldRust.TestLines(), newRust.TestLines()
	var codeLines []policy.ChangedLine
	for _, line := range f.lines {
		isTest := oldTests[line.Number]
		if line.Added {
			isTest = newTests[line.Number]
		}
		if isTest {
			f.testLines = append(f.testLines, line)
		} else {
			codeLines = append(codeLines, line)
		}
	}
	f.lines = codeLines
	if len(f.testLines) > 0 && before.exists && after.exists {
		f.oldRust, f.newRust = &oldRust, &newRust
	}
	return nil
}

func (c *change) filesOfKind(kinds ...filekind.Kind) []*changedFile {
	return slices.DeleteFunc(slices.Clone(c.files), func(f *changedFile) bool { return !slices.Contains(kinds, f.kind) })
}

// A version is a file as one commit has it.
type version struct {
	text   string
	exists bool
}

// read returns a file as a commit has it. A missing file is not an error.
func (c *change) read(ctx context.Context, commit core.Commit, file string) (version, error) {
	data, err := c.repo.ReadFile(ctx, commit, file)
	if errors.Is(err, fs.ErrNotExist) {
		return version{}, nil
	}
	return version{text: string(data), exists: true}, err
}

// versions returns a file as the base has it and as the attempt has it.
func (c *change) versions(ctx context.Context, file string) (before, after version, err error) {
	before, err = c.read(ctx, c.job.Base, file)
	if err != nil {
		return before, version{}, err
	}
	after, err = c.read(ctx, c.job.At.Commit, file)
	return before, after, err
}

// A partialRevert describes the attempt's files with some of the change undone.
type partialRevert struct {
	// restored lists the files that are as the base has them.
	restored []string
	// contents holds the files that are partly old and partly new.
	contents map[string]string
}

func (r partialRevert) clone() partialRevert {
	clone := partialRevert{restored: slices.Clone(r.restored), contents: map[string]string{}}
	maps.Copy(clone.contents, r.contents)
	return clone
}

// commit returns a commit that has the files of a partial revert.
func (c *change) commit(ctx context.Context, r partialRevert) (core.Commit, error) {
	// No new commit is needed if nothing is undone, or if everything is.
	if len(r.contents) == 0 {
		if len(r.restored) == 0 {
			return c.job.At.Commit, nil
		}
		listsEveryFile := len(c.job.Paths) == 0 // Otherwise the attempt may differ in files that c.files lacks.
		if listsEveryFile && len(r.restored) == len(c.files) {
			return c.job.Base, nil
		}
	}
	point, err := c.repo.Derive(ctx, c.job.At.Commit, c.job.Base, r.restored, r.contents)
	return point.Commit, err
}

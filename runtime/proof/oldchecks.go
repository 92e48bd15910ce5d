package proof

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/proof/filekind"
)

// tryOldChecks is half of the second experiment, and tryOldTests is the other. If the attempt changes how the checks
// run, tryOldChecks runs them the old way on the attempt's code and tests. The "old way" is the base's version of the
// scripts and the configuration that run the checks.
func (e *experiments) tryOldChecks(ctx context.Context, old oldChecks) error {
	if len(old.altered) == 0 {
		return nil
	}
	commit, err := e.change.commit(ctx, old.revert)
	if err != nil {
		return err
	}
	// A verification command that does not look like a check is left out. It may build or run the new product, and the
	// old scripts cannot be expected to do that.
	lines := slices.DeleteFunc(e.commands(), func(line string) bool {
		return !slices.Contains(e.job.Checks, line) && !looksLikeCheck(line)
	})
	failures, err := e.failuresAt(ctx, commit, lines)
	if err != nil {
		return err
	}
	for _, failure := range failures {
		isConfirmed, err := e.confirmOldChecksFailure(ctx, commit, failure.Command, old.hidesFailures)
		if err != nil {
			return err
		}
		if isConfirmed {
			e.result.OldChecksFailure = &failure
			e.result.OldChecksLackSources = !old.hidesFailures && missingSource().MatchString(failure.Output)
			break
		}
	}
	return nil
}

// confirmOldChecksFailure reports whether a command's failure under the old way counts against the attempt. It counts
// only if the command fails a second time. A verification command that also fails on the base does not count, because
// the task may be to repair its script. There is no such excuse if the attempt hides failures.
func (e *experiments) confirmOldChecksFailure(
	ctx context.Context,
	commit core.Commit,
	line string,
	hidesFailures bool,
) (bool, error) {
	if !slices.Contains(e.job.Checks, line) && !hidesFailures {
		onBase, err := e.failuresAt(ctx, e.job.Base, []string{line})
		if err != nil || len(onBase) > 0 {
			return false, err
		}
	}
	again, err := e.runAt(ctx, commit, line)
	return !again.Passed, err
}

// oldChecks is the way that the base ran the checks.
type oldChecks struct {
	// revert gives the attempt's files with the base's way put back.
	revert partialRevert
	// altered lists the files in which the attempt's way differs.
	altered []string
	// hidesFailures says that the attempt adds something like "|| true" to one of them.
	hidesFailures bool
}

// failureHider matches the ways in which a script or a configuration ignores a failure or leaves tests out.
var failureHider = lazy.Regexp(`(?m)\|\|\s*(?:true|:|exit 0|echo)|;\s*(?:true|exit 0)|^\t@?-|^\.IGNORE|` +
	`^exit 0|set \+e|--deselect|--ignore|-k .?not |-skip\b|IgnorePatterns|\bexclude\b|passWithNoTests`)

func countFailureHiders(text string) int { return len(failureHider().FindAllString(text, -1)) }

// findOldChecks finds the changed files that say how the checks run, and works out how to put them back.
func (e *experiments) findOldChecks(ctx context.Context) (oldChecks, error) {
	old := oldChecks{revert: partialRevert{contents: map[string]string{}}}
	scripts, err := e.checkScripts(ctx)
	if err != nil {
		return old, err
	}
	var oldTexts strings.Builder // It holds the base's version of every altered file.
	for _, f := range e.change.files {
		isScript := scripts[f.path]
		if !isScript && f.kind != filekind.CheckConfig && !hasCheckSettings(f) {
			continue
		}
		before, after, err := e.change.versions(ctx, f.path)
		if err != nil {
			return old, err
		}
		switch {
		case f.kind == filekind.Test && !onlyRunsTests(f.path, before.text):
			// The script is a test itself, which is a matter for tryOldTests.
			continue
		case f.kind == filekind.Manifest && !isScript:
			merged, differs := withOldCheckSettings(f.path, before, after)
			if !differs {
				continue
			}
			old.revert.contents[f.path] = merged
		case !before.exists && (isScript || e.change.isInNewPackage(ctx, f.path)):
			// There was no old way to run a new script, or to check a new package.
			continue
		default:
			old.revert.restored = append(old.revert.restored, f.path)
		}
		old.altered = append(old.altered, f.path)
		oldTexts.WriteString(before.text)
		if countFailureHiders(after.text) > countFailureHiders(before.text) {
			old.hidesFailures = true
		}
	}
	// If the old scripts name a test file that the attempt has renamed or deleted, that file is put back too.
	for _, f := range e.change.filesOfKind(filekind.Test) {
		if !strings.Contains(oldTexts.String(), path.Base(f.path)) {
			continue
		}
		after, err := e.change.read(ctx, e.job.At.Commit, f.path)
		if err != nil {
			return old, err
		}
		if !after.exists {
			old.revert.restored = append(old.revert.restored, f.path)
		}
	}
	return old, nil
}

// isInNewPackage reports whether a file comes with a manifest that the attempt adds beside it.
func (c *change) isInNewPackage(ctx context.Context, file string) bool {
	return slices.ContainsFunc(c.filesOfKind(filekind.Manifest), func(manifest *changedFile) bool {
		if path.Dir(manifest.path) != path.Dir(file) {
			return false
		}
		before, err := c.read(ctx, c.job.Base, manifest.path)
		return err == nil && !before.exists
	})
}

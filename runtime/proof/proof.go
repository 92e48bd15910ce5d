package proof

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/muster/muster/runtime/core"
)

// Repository holds the commits that the experiments compare.
type Repository interface {
	// Changes lists the files that differ between two commits.
	Changes(ctx context.Context, from, to core.Commit) ([]core.Change, error)
	// Edits writes the diff between two commits, in the format that policy.ReadChangedLines reads.
	Edits(ctx context.Context, w io.Writer, from, to core.Commit) error
	// ReadFile returns fs.ErrNotExist for a file that the commit does not have.
	ReadFile(ctx context.Context, commit core.Commit, path string) ([]byte, error)
	// Derive makes a commit that has the files of start, with two exceptions. The paths in restored are taken from
	// source. Each path in contents gets the text that it maps to.
	Derive(
		ctx context.Context, start, source core.Commit, restored []string, contents map[string]string,
	) (core.Point, error)
}

// Workspace is a checkout in which the attempt's dependencies are installed.
type Workspace interface {
	// Reset puts a commit's files on disk. It may leave build caches in place. It runs install and setup again
	// only if they build code that this commit changes.
	Reset(ctx context.Context, commit core.Commit) error
	// Overwrite replaces a file's content, in such a way that no build cache takes it for the earlier content.
	Overwrite(path, content string) error
	// IsPrebuilt reports whether install or setup may have built something from a file. Overwrite does not rebuild that.
	IsPrebuilt(path string) bool
	// Run runs a command once. The error is for a command that could not be run, not for one that failed.
	Run(ctx context.Context, command Command) (core.CheckResult, error)
	// CanIsolate reports whether a command can be kept from the user's files and from the host's services.
	CanIsolate() bool
}

// Command is a shell command of an experiment.
type Command struct {
	Line string
	// Timeout is zero for the time limit of an ordinary check. It can shorten that limit, but not extend it.
	Timeout time.Duration
	// Isolated keeps the command from reaching the host's services. It is set when the code is broken on purpose.
	Isolated bool
}

// experiments holds what the experiments of one job share.
type experiments struct {
	job       core.ProofJob
	change    *change
	workspace Workspace
	result    core.ProofResult
}

// Run runs the experiments that a job calls for. It leaves the workspace alone if no command needs to be run.
func Run(ctx context.Context, job core.ProofJob, repo Repository, workspace Workspace) (core.ProofResult, error) {
	change, err := readChange(ctx, repo, job)
	if err != nil {
		return core.ProofResult{}, err
	}
	e := &experiments{job: job, change: change, workspace: workspace}
	oldChecks, err := e.findOldChecks(ctx)
	if err != nil {
		return e.result, err
	}
	e.result.AlteredChecks = oldChecks.altered
	// The old code goes first, so that it cannot pass on what a build of the new code has left behind.
	if job.NewBehaviour {
		if err := e.tryOldCode(ctx); err != nil {
			return e.result, err
		}
	}
	if err := e.tryOldChecks(ctx, oldChecks); err != nil {
		return e.result, err
	}
	if err := e.tryOldTests(ctx, oldChecks.revert); err != nil {
		return e.result, err
	}
	err = e.tryFaults(ctx)
	return e.result, err
}

// commands returns the task's commands, then the repository's, without repeats.
func (e *experiments) commands() []string {
	return slices.Concat(e.job.Verification, e.otherChecks())
}

// otherChecks returns the repository's checks that are not also the task's own.
func (e *experiments) otherChecks() []string {
	return slices.DeleteFunc(slices.Clone(e.job.Checks), func(line string) bool {
		return slices.Contains(e.job.Verification, line)
	})
}

// run runs a command on files that are partly old and partly new. A test may hang on those, so the command gets
// much more time than it needed on the attempt, but not all the time that a check may take.
func (e *experiments) run(ctx context.Context, line string) (core.CheckResult, error) {
	command := Command{Line: line}
	if took, known := e.job.Took[line]; known {
		command.Timeout = time.Minute + 10*took
	}
	return e.workspace.Run(ctx, command)
}

// runAt runs a command in a workspace that has just been reset to a commit.
func (e *experiments) runAt(ctx context.Context, commit core.Commit, line string) (core.CheckResult, error) {
	if err := e.workspace.Reset(ctx, commit); err != nil {
		return core.CheckResult{}, err
	}
	return e.run(ctx, line)
}

// failuresAt runs commands at a commit, and returns the results of those that fail. It skips the commands that are
// known to pass there. At the attempt's own commit it skips them all, because the attempt has passed its checks.
func (e *experiments) failuresAt(ctx context.Context, commit core.Commit, lines []string) ([]core.CheckResult, error) {
	if commit == e.job.Base {
		lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
			return slices.Contains(e.job.PassedOnBase, line)
		})
	}
	if commit == e.job.At.Commit || len(lines) == 0 {
		return nil, nil
	}
	if err := e.workspace.Reset(ctx, commit); err != nil {
		return nil, err
	}
	var failures []core.CheckResult
	for _, line := range lines {
		result, err := e.run(ctx, line)
		if err != nil {
			return nil, err
		}
		if !result.Passed {
			failures = append(failures, result)
		}
	}
	return failures, nil
}

package worker

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
)

// baselineMessages is how many of the latest commit messages the commit-msg hook is tried on when a job brings no
// message, as in the checks before a run's first task. One message that passes shows that the hook works, even if the
// user bypassed it for the others.
const baselineMessages = 10

// check runs a job's commands once each, in a clean workspace. The files are restored after each command, so that
// every command judges the commit itself.
func (w *Worker) check(ctx context.Context, e request) ([]core.CheckResult, error) {
	job := e.Job.Check
	c, err := w.openCheckWorkspace(ctx, e)
	if err != nil {
		return nil, err
	}
	defer c.release()
	results, err := c.prepare(ctx, job.At.Commit)
	if err != nil || failed(results) {
		return results, err
	}
	var policy recentPolicy
	for _, line := range job.Commands {
		check := command{line: line, kind: sandbox.Check, timeout: e.Environment.Timeout, rec: c.rec, recent: &policy}
		check.script = showingPipedOutput(line)
		if hook := core.HookOf(line); hook != "" && job.Hooks != nil {
			check.script, err = c.hookScript(ctx, hook, *job.Hooks)
			if err != nil {
				return nil, err
			}
		}
		c.sandbox().Refresh()
		result, err := c.runWithoutForeignServers(ctx, check)
		if err == nil {
			result.Edits, err = c.slot.Undo(ctx)
		}
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// hookScript stages the workspace's files as for a commit, and returns a shell script that runs one of the user's git
// hooks on them.
func (c *checkWorkspace) hookScript(ctx context.Context, hook string, input core.HookInput) (string, error) {
	folder, err := c.slot.PrepareHooks(ctx, input.Parent)
	if err != nil {
		return "", err
	}
	quoted := "'" + strings.ReplaceAll(path.Clean(folder), "'", `'\''`) + "'"
	run := "GIT_EDITOR=: git -c core.hooksPath=" + quoted + " hook run " + hook
	if hook != core.CommitMsgHook {
		return run, nil
	}
	messages := []string{input.Message}
	if input.Message == "" {
		messages, err = c.w.Repo.RecentMessages(ctx, input.Parent, baselineMessages)
		if err != nil {
			return "", err
		}
	}
	var tries []string
	for i, message := range messages {
		name := ".git/COMMIT_EDITMSG"
		if i > 0 {
			name += "." + strconv.Itoa(i)
		}
		if err := os.WriteFile(filepath.Join(c.slot.Dir, name), []byte(message+"\n"), 0o600); err != nil {
			return "", err
		}
		tries = append(tries, run+" -- "+name)
	}
	return strings.Join(tries, " || "), nil
}

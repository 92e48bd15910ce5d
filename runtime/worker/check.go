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

// baselineMessages is a number of recent commit messages. The checks before a run's first task have no message of their
// own, so the commit-msg hook is tried on that many of the user's. One message that passes shows that the hook works,
// even if the user bypassed it for the others.
const baselineMessages = 10

// check runs a job's commands one after another, in a clean workspace. The files are restored after each command, so
// that every command judges the commit itself.
func (w *Worker) check(ctx context.Context, e request) ([]core.CheckResult, error) {
	job := e.Job.Check
	ws, err := w.openCheckWorkspace(ctx, e)
	if err != nil {
		return nil, err
	}
	defer ws.release()
	results, err := ws.prepare(ctx, job.At.Commit)
	if err != nil || anyFailed(results) {
		return results, err
	}
	var sharedPolicy recentPolicy
	for _, line := range job.Commands {
		check := command{
			line:         line,
			script:       scriptShowingGrepInput(line),
			kind:         sandbox.Check,
			timeout:      e.Environment.Timeout,
			rec:          ws.rec,
			sharedPolicy: &sharedPolicy,
		}
		if hook := core.HookOf(line); hook != "" && job.Hooks != nil {
			check.script, err = ws.hookScript(ctx, hook, *job.Hooks)
			if err != nil {
				return nil, err
			}
		}
		ws.sandbox().Refresh() // Undo and hookScript change the files from outside the sandbox.
		result, err := ws.runWithoutForeignServers(ctx, check)
		if err != nil {
			return nil, err
		}
		result.Edits, err = ws.slot.Undo(ctx)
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
	quotedFolder := "'" + strings.ReplaceAll(path.Clean(folder), "'", `'\''`) + "'"
	// GIT_EDITOR=: is how git tells a hook that no editor will be opened.
	runHook := "GIT_EDITOR=: git -c core.hooksPath=" + quotedFolder + " hook run " + hook
	if hook != core.CommitMsgHook {
		return runHook, nil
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
		tries = append(tries, runHook+" -- "+name)
	}
	return strings.Join(tries, " || "), nil
}

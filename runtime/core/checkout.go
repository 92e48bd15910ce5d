package core

import (
	"slices"
	"strings"
)

// This file describes the user's own checkout, and how its git hooks are run as checks.

// The git hooks that judge an attempt.
const (
	PreCommitHook = "pre-commit"
	CommitMsgHook = "commit-msg"
)

// hookPrefix starts the command that stands for a git hook in a list of checks.
const hookPrefix = "git hook run "

// Checkout is what muster found in the user's checkout when the run started.
type Checkout struct {
	// Folder is the subfolder in which the run was started, if it was started in one.
	Folder string `json:"folder,omitempty"`
	// Hooks names the git hooks that judge each attempt.
	Hooks []string `json:"hooks,omitempty"`
	// Messages are the starts of the latest commit messages, newest first. The run's own messages follow their style.
	Messages []string `json:"messages,omitempty"`
	// Sparse says that the checkout, and so each workspace, holds only some of the tracked files.
	Sparse bool `json:"sparse,omitempty"`
	// Partial says that the repository is a partial clone.
	Partial bool `json:"partial,omitempty"`
}

// Notice tells the user how an incomplete checkout affects the run. It is empty for a complete one.
func (c Checkout) Notice() string {
	switch {
	case c.Sparse:
		return "Your checkout is sparse. Agents and checks get the same folders, and the files that the run changes."
	case c.Partial:
		return "Your repository is a partial clone. Git downloads only the files of the commits that the run works on."
	}
	return ""
}

// hookChecks returns the commands that stand for the hooks.
func (c Checkout) hookChecks() (commands []string) {
	for _, hook := range c.Hooks {
		commands = append(commands, hookPrefix+hook)
	}
	return commands
}

// hookFiles returns the globs of the tracked files that can say what the hooks do.
func (c Checkout) hookFiles() (globs []string) {
	for _, hook := range c.Hooks {
		globs = append(globs, "**/"+hook, "**/"+hook+".sh")
	}
	if len(globs) == 0 {
		return nil
	}
	return append(globs, ".pre-commit-config.yaml", "{.,}lefthook.{yml,yaml,toml,json}", ".lintstagedrc*")
}

// HookOf returns the git hook that a check's command stands for, or "".
func HookOf(command string) string {
	hook, isHook := strings.CutPrefix(command, hookPrefix)
	if !isHook || (hook != PreCommitHook && hook != CommitMsgHook) {
		return ""
	}
	return hook
}

// HookInput describes the commit that the git hooks judge. The commit's files are those that the job checks.
type HookInput struct {
	Parent Commit `json:"parent"`
	// Message is empty at the baseline. The commit-msg hook is then tried on the repository's latest messages.
	Message string `json:"message,omitempty"`
}

// addHooks adds the commands that stand for git hooks to a job. They come last, because the worker must move the
// workspace's HEAD to input.Parent before it runs them.
func (j *CheckJob) addHooks(commands []string, input HookInput) {
	if len(commands) > 0 {
		otherCommands := except(j.Commands, commands)
		j.Commands = slices.Concat(otherCommands, commands)
		j.Hooks = &input
	}
}

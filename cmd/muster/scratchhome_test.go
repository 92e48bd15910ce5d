package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/muster/muster/runtime/api"
)

// scratchHome is a temporary home folder with a repository, whose provider is the scripted agent. The rules in its
// rules.yaml take precedence over the usual ones, and its config.yaml is added to the user's configuration.
type scratchHome struct{ dir string }

// usualRules make a plan of one task, "a", and have each executor write TASK.txt.
const usualRules = `
- role: planner
  steps:
    - call:
        tool: submit_plan
        args:
          tasks:
            - {id: a, title: Write a, objective: Write a.txt., acceptance_criteria: [It exists], verification_commands: [test -f a.txt]}
- role: reviewer
  steps: [{call: {tool: submit_review, args: {verdict: approve, summary: Fine., criteria: [{met: true, evidence: Seen.}]}}}]
- role: guardian
  steps: [{call: {tool: submit_review, args: {verdict: approve, summary: The whole is fine.}}}]
- steps:
    - say: Writing ${task}.
      write: {path: "${task}.txt", text: "attempt ${attempt}\n"}
      call: {tool: report_to_parent, args: {success: true, summary: "Wrote ${task}."}}
`

// programs are all that is on the PATH, so that no real provider can be found.
var programs = []string{"muster", "git", "sh", "cat", "cp", "mkdir", "rm", "sleep", "touch"}

func (w scratchHome) path(name string) string { return filepath.Join(w.dir, name) }

func (w scratchHome) repo() string { return w.path("repo") }

// env is the whole environment of every command. A test can add or replace variables in the file "env".
func (w scratchHome) env() []string {
	added, _ := os.ReadFile(w.path("env"))
	return append([]string{
		"HOME=" + w.path("home"),
		"PATH=" + w.path("bin"),
		"TMPDIR=" + w.path("tmp"),
		"WORK=" + w.dir,
		"USER=ada",
		"GIT_CONFIG_NOSYSTEM=1",
		"TERM=xterm-256color",
		"LANG=C.UTF-8",
		"GOGC=300", // The daemon's own setting saves memory, at the cost of a third of its CPU time.
		"GORACE=atexit_sleep_ms=0 log_path='" + w.path("race") + "'",
	}, strings.Fields(string(added))...)
}

func (w scratchHome) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = w.repo(), w.env()
	return cmd
}

func (w scratchHome) write(name, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(w.path(name)), 0o755), os.WriteFile(w.path(name), []byte(content), 0o644))
}

func (w scratchHome) build() error {
	rules, _ := os.ReadFile(w.path("rules.yaml"))
	config, _ := os.ReadFile(w.path("config.yaml"))
	if !strings.Contains(string(config), "sandbox:") {
		// Agents and checks talk to the test through files in its folder.
		config = fmt.Appendf(config, "\nsandbox: {write: [%q]}\n", w.dir)
	}
	err := errors.Join(
		w.write("script.yaml", "rules:\n"+string(rules)+usualRules),
		w.write("home/.config/muster/config.yaml", fmt.Sprintf(
			"provider: scripted\nproviders:\n  scripted: {command: [muster, %s, %q]}\n%s",
			scriptedAgent,
			w.path("script.yaml"),
			config,
		)),
		w.write(
			"home/.gitconfig",
			"[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = trunk\n[maintenance]\nauto = false\n",
		),
		w.write("repo/README.md", "hello\n"),
		os.Mkdir(w.path("bin"), 0o755),
		os.Mkdir(w.path("tmp"), 0o755),
	)
	for _, name := range programs {
		path, missing := exec.LookPath(name)
		err = errors.Join(err, missing, os.Symlink(path, w.path("bin/"+name)))
	}
	if output, failed := w.command("sh", "-c", "git init -q && git add . && git commit -qm Start").
		CombinedOutput(); failed != nil {
		return errors.Join(err, fmt.Errorf("%w: %s", failed, output))
	}
	return err
}

// end stops every daemon that keeps its state in this scratch home, and reports any data race in any of its processes.
func (w scratchHome) end() error {
	var states []string
	// Errors are ignored, because workspaces come and go during the walk.
	_ = filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSocket {
			states = append(states, filepath.Dir(path))
		}
		return nil
	})
	var all error
	for _, state := range states {
		_, err := stopDaemon(context.Background(), api.NewClient(api.Paths{State: state}, ""))
		all = errors.Join(all, err)
	}
	races, _ := filepath.Glob(w.path("race.*"))
	for _, path := range races {
		report, err := os.ReadFile(path)
		all = errors.Join(all, err, errors.New(string(report)))
	}
	return all
}

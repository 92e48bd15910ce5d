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

// scratchHome is a temporary home folder with a repository, whose provider is the scripted agent. A test may write two
// files into it before it calls build. The rules in rules.yaml take precedence over usualRules, and config.yaml is
// added to the user's configuration.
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

func (home scratchHome) path(name string) string { return filepath.Join(home.dir, name) }

func (home scratchHome) repo() string { return home.path("repo") }

// env is the whole environment of every command. A test can add or replace variables in the file "env".
func (home scratchHome) env() []string {
	added, _ := os.ReadFile(home.path("env"))
	return append([]string{
		"HOME=" + home.path("home"),
		"PATH=" + home.path("bin"),
		"TMPDIR=" + home.path("tmp"),
		"WORK=" + home.dir,
		"USER=ada",
		"GIT_CONFIG_NOSYSTEM=1",
		"TERM=xterm-256color",
		"LANG=C.UTF-8",
		"GOGC=300", // The daemon's own setting saves memory, at the cost of a third of its CPU time.
		"GORACE=atexit_sleep_ms=0 log_path='" + home.path("race") + "'",
	}, strings.Fields(string(added))...)
}

// command returns a command that runs in the repository, with the scratch home's environment.
func (home scratchHome) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = home.repo(), home.env()
	return cmd
}

// write writes a file below the scratch home, and creates its folders.
func (home scratchHome) write(name, content string) error {
	path := home.path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

// build creates the configuration, the agents' script, the folder on the PATH, and a repository with one commit.
func (home scratchHome) build() error {
	rules, _ := os.ReadFile(home.path("rules.yaml"))
	config, _ := os.ReadFile(home.path("config.yaml"))
	if !strings.Contains(string(config), "sandbox:") {
		// Agents and checks talk to the test through files in its folder.
		config = fmt.Appendf(config, "\nsandbox: {write: [%q]}\n", home.dir)
	}
	err := errors.Join(
		home.write("script.yaml", "rules:\n"+string(rules)+usualRules),
		home.write("home/.config/muster/config.yaml", fmt.Sprintf(
			"provider: scripted\nproviders:\n  scripted: {command: [muster, %s, %q]}\n%s",
			scriptedAgent,
			home.path("script.yaml"),
			config,
		)),
		home.write(
			"home/.gitconfig",
			"[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = trunk\n[maintenance]\nauto = false\n",
		),
		home.write("repo/README.md", "hello\n"),
		os.Mkdir(home.path("bin"), 0o755),
		os.Mkdir(home.path("tmp"), 0o755),
	)
	for _, name := range programs {
		path, lookErr := exec.LookPath(name)
		err = errors.Join(err, lookErr, os.Symlink(path, home.path("bin/"+name)))
	}
	firstCommit := home.command("sh", "-c", "git init -q && git add . && git commit -qm Start")
	if output, gitErr := firstCommit.CombinedOutput(); gitErr != nil {
		return errors.Join(err, fmt.Errorf("%w: %s", gitErr, output))
	}
	return err
}

// shutDown stops every daemon that keeps its state in this scratch home. It also returns an error for each data race
// that one of the scratch home's processes has reported.
func (home scratchHome) shutDown() error {
	var states []string // A daemon's state folder is the folder that holds its socket.
	// Errors are ignored, because workspaces come and go during the walk.
	_ = filepath.WalkDir(home.dir, func(path string, entry fs.DirEntry, err error) error {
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
	races, _ := filepath.Glob(home.path("race.*"))
	for _, path := range races {
		report, err := os.ReadFile(path)
		all = errors.Join(all, err, errors.New(string(report)))
	}
	return all
}

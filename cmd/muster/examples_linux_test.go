package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

// A goal picks how far the run gets, so that an example finds what it speaks of.
const exampleRules = `
- {role: planner, contains: At a question, reason: assignment, steps: [{call: {tool: ask_human, args: {question: How many}}}]}
- {role: executor, contains: At a permission, reason: assignment, steps: [{run: {command: go get x, ask: true}}]}
- {role: executor, contains: At a halt, attempt: 1, steps: [{call: {tool: report_to_parent, args: {success: false, summary: Stuck.}}}]}
- {role: planner, contains: With a survey, steps: [{call: {tool: put_artifact, args: {name: survey.md, text: Routes.}}}, {call: {tool: ask_human, args: {question: More}}}]}
- {role: planner, contains: planning again, steps: [{call: {tool: submit_plan, args: {tasks: []}}}]}
`

// prepareExample starts the run that an example needs, and returns the example with that run's ids.
func (r harness) prepareExample(args []string) []string {
	start := []string{"run", "--yes", "To the end."}
	for words, goal := range map[string]string{
		"approve": "At the plan.", "reply|send planner": "At a question.", "always": "At a permission.", "artifact": "With a survey.",
		"retry|edit|send limiter|pause|resume|cancel|move|write_note": "At a halt.",
	} {
		if regexp.MustCompile(`\b(` + words + `)\b`).MatchString(strings.Join(args, " ")) {
			start = []string{"run", "--yes=" + strconv.FormatBool(words != "approve"), goal}
		}
	}
	_, _ = r.try("muster", start...) // it exits 3 where it stops for a person
	var items []core.InboxEntry
	r.must(json.Unmarshal([]byte(r.run("muster", "inbox", "--json")), &items))
	for i, arg := range args {
		switch {
		case arg == "3f2a":
			args[i] = r.status().Trace.Short()
		case strings.HasPrefix(arg, "3f2a"):
			args[i] = string(items[0].ID)
		case arg == "120":
			args[i] = "20"
		}
	}
	return args
}

// Only ids and addresses are changed. The first run's page is run in order, by its own test.
func TestEveryExampleRuns(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for path, page := range pages(t) {
		for _, e := range examples(t, page, "muster") {
			name := strings.Join(e.args(t, "HOME=~"), " ")
			if e.piped {
				name += " piped"
			}
			if seen[name] || strings.HasSuffix(path, "first-run.md") {
				continue
			}
			seen[name] = true
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				// The rest of the providers' section: a preset that needs no program of its own.
				r := newHarness(
					t,
					"  codex: {command: [sh, -c, exit]}\nlimits: {parallel: 1}\npermissions: {default: ask}",
					exampleRules+planning(task("limiter")),
				)
				r.example(t, e.args(t, "HOME="+r.path("home")), e.piped)
			})
		}
	}
}

func (r harness) example(t *testing.T, args []string, piped bool) {
	if args[0] == "pr" || slices.Contains(args, "--issue") {
		github := r.useGitHub()
		for range 12 {
			github.AddIssue("ada", "Limit requests", "")
		}
	}
	switch {
	case args[0] == "-C":
		r.must(errors.Join(os.MkdirAll(filepath.Dir(args[1]), 0o755), os.Symlink(r.repo(), args[1])))
		r.looksAndLeaves(t, r.prepareExample(args))
	case args[0] == "replay":
		args = r.prepareExample(args)
		if last := args[len(args)-1]; filepath.Ext(last) != "" {
			r.run("muster", "export", "--format", "bundle", "-o", last)
		}
		r.looksAndLeaves(t, args)
	case args[0] == "demo" && !piped:
		r.looksAndLeaves(t, args)
	case args[0] == "a2a":
		r.serveA2A(t, args).stops()
	case args[0] == "worker" || (args[0] == "workers" && !slices.Contains(args, "init")):
		r.poolExample(t, args)
	default:
		r.must(r.write("repo/tasks.yaml", "- {id: logger, title: Move to the new logger}"))
		cmd := r.command(r.path("bin/muster"), r.prepareExample(args)...)
		cmd.Stdin = strings.NewReader("Some text.\n")
		if args[0] == "try" {
			cmd.Stdin = strings.NewReader("cat README.md\n")
		}
		out, err := cmd.CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != int(exitNeedsPerson)) {
			t.Errorf("%v\n%s", err, out)
		}
	}
}

func (r harness) looksAndLeaves(t *testing.T, args []string) {
	term := r.open(t, args...)
	term.shows("Tasks")
	term.press("q")
	term.exits(exitOK)
}

package main

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/runtime/core"
)

// exampleSetup is the state that some of the manual's examples need.
type exampleSetup struct {
	// matches is a regular expression for the start of an example's arguments.
	matches string
	// rules go before the usual ones, and commands are run before the example.
	rules    string
	commands [][]string
	// shared says that the examples do not disturb each other, so that they can have one scratch home.
	shared    bool
	sandboxed bool
}

func firstTurnRule(role, step string) string {
	return "- {role: " + role + ", attempt: 1, reason: assignment, steps: [" + step + "]}\n"
}

const askHowMany = "{call: {tool: ask_human, args: {question: How many}}}"

var approvedRun = [][]string{{"run", "--yes", "Limit requests."}}

// exampleSetups are tried in order. The last one matches every example.
var exampleSetups = []exampleSetup{
	{
		matches:  `answer \S+ approve|ask `,
		rules:    "- {role: planner, contains: Why not, steps: [{say: It has no clock.}]}\n",
		commands: [][]string{{"run", "Limit requests."}},
	},
	{matches: `answer \S+ reply|send planner`, rules: firstTurnRule("planner", askHowMany), commands: approvedRun},
	{
		matches:  `answer \S+ always`,
		rules:    firstTurnRule("executor", "{run: {command: go get x, ask: true}}"),
		commands: approvedRun,
	},
	{
		matches:  `answer|send|pause|resume|cancel|move|tool write_note`,
		rules:    firstTurnRule("executor", "{call: {tool: report_to_parent, args: {success: false, summary: Stuck.}}}"),
		commands: approvedRun,
	},
	{
		matches: `artifact`,
		rules: firstTurnRule(
			"planner",
			"{call: {tool: put_artifact, args: {name: survey.md, text: Routes.}}}, "+askHowMany,
		),
		commands: approvedRun,
		shared:   true,
	},
	{
		matches: `chat --run|submit`,
		rules: `- {role: developer, contains: Write it., steps: [{write: {path: a.txt, text: a}, say: Written.}]}
- {role: developer, contains: Thank you., steps: [{say: Gladly.}]}
- {role: reviewer, steps: [{call: {tool: submit_review, args: {verdict: approve, summary: Fine.}}}]}
`,
		commands: [][]string{{"chat", "Write it."}, {"chat", "--run", "3f2a", "Thank you."}},
	},
	{matches: `sandbox`, sandboxed: true, shared: true},
	{matches: `try`, commands: approvedRun, sandboxed: true, shared: true},
	{
		matches:  `status|stats|diff|log|transcript|export|wait|runs|inbox|tool|replay|gc|doctor|skill|providers|trust`,
		commands: approvedRun,
		shared:   true,
	},
	{matches: `(run|chat|init|daemon|demo|a2a|workers?)( |$)`},
	{commands: approvedRun},
}

// onlyParsed matches the examples that download an agent, or that need one which was downloaded. It also matches the
// piped demo, which testdata/demo.txtar runs.
var onlyParsed = regexp.MustCompile(`^providers (add|login|remove|--refresh)|--provider goose|^demo piped$`)

// TestEveryExampleRuns runs the manual's commands, with only their ids and addresses changed. Of two that differ only
// in naming the run, it takes one. The first run's page is run in order, by a test of its own.
func TestEveryExampleRuns(t *testing.T) {
	t.Parallel()
	bySetup, seen, all := map[int][]example{}, map[string]bool{}, pages(t)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		for _, e := range examples(t, all[path], "muster") {
			name := e.name(t)
			key := regexp.MustCompile(`( --run)? 3f2a( |$)`).ReplaceAllString(name, "$2")
			if onlyParsed.MatchString(name) {
				parse(t, e.words)
			} else if !seen[key] && !strings.HasSuffix(path, "first-run.md") {
				seen[key] = true
				i := slices.IndexFunc(exampleSetups, func(s exampleSetup) bool {
					return regexp.MustCompile("^(" + s.matches + ")").MatchString(name)
				})
				bySetup[i] = append(bySetup[i], e)
			}
		}
	}
	for i, group := range bySetup {
		size := 1
		if exampleSetups[i].shared {
			size = len(group)
		}
		for together := range slices.Chunk(group, size) {
			t.Run(together[0].name(t), func(t *testing.T) {
				t.Parallel()
				r := exampleSetups[i].build(t)
				for _, e := range together {
					r.example(t, e.args(t, "HOME="+r.path("home")), e.piped)
				}
			})
		}
	}
}

func (e example) name(t *testing.T) string {
	name := strings.Join(e.args(t, "HOME=~"), " ")
	if e.piped {
		name += " piped"
	}
	return name
}

func (s exampleSetup) build(t *testing.T) harness {
	// The configuration starts in the providers' section, with a preset that needs no program of its own.
	config := "  codex: {command: [sh, -c, exit]}\nlimits: {parallel: 1}\npermissions: {default: ask}\nproof: off"
	if !s.sandboxed {
		config += "\nsandbox: off"
	}
	const emptyPlan = "- {role: planner, contains: planning again, steps: [{call: {tool: submit_plan, args: {tasks: []}}}]}\n"
	r := newHarness(t, config, s.rules+emptyPlan+planning(task("limiter")))
	for _, program := range []string{"bash", "go", "npm"} {
		r.must(os.WriteFile(r.path("bin/"+program), []byte("#!/bin/sh\n"), 0o755))
	}
	r.must(r.write("repo/tasks.yaml", "- {id: logger, title: Move to the new logger}"))
	r.must(r.write("repo/shot.png", "\x89PNG\r\n\x1a\n"))
	for _, command := range s.commands {
		_, _ = r.try("muster", r.withRealIDs(command)...) // A run exits 3 where it stops for a person.
	}
	return r
}

// withRealIDs replaces an example's made-up ids with those of the newest run.
func (r harness) withRealIDs(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		switch {
		case arg == "3f2a":
			args[i] = r.status().Trace.Short()
		case strings.HasPrefix(arg, "3f2a"):
			var items []core.InboxEntry
			r.must(json.Unmarshal([]byte(r.run("muster", "inbox", "--json")), &items))
			if len(items) == 0 {
				r.tb.Fatalf("%q needs an inbox item, and there is none", args)
			}
			args[i] = string(items[0].ID)
		case arg == "120":
			args[i] = "20"
		}
	}
	return args
}

func (r harness) example(t *testing.T, args []string, piped bool) {
	if args[0] == "pr" || slices.Contains(args, "--issue") {
		github := r.useGitHub()
		for range 12 {
			github.AddIssue("ada", "Limit requests", "")
		}
	}
	args = r.withRealIDs(args)
	switch {
	case args[0] == "-C":
		r.must(errors.Join(os.MkdirAll(filepath.Dir(args[1]), 0o755), os.Symlink(r.repo(), args[1])))
		r.looksAndLeaves(t, args)
	case args[0] == "replay":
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
		cmd := r.command(r.path("bin/muster"), args...)
		cmd.Stdin = strings.NewReader("cat README.md\n") // This serves as a goal, as advice, and as input for a shell.
		out, err := cmd.CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != int(exitNeedsPerson)) {
			t.Errorf("muster %q: %v\n%s", args, err, out)
		}
	}
}

func (r harness) looksAndLeaves(t *testing.T, args []string) {
	term := r.open(t, args...)
	term.shows("Tasks")
	term.press("q")
	term.exits(exitOK)
}

package main

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// exampleSetup is the state that some of the manual's examples need.
type exampleSetup struct {
	// matches is a regular expression for the start of an example's arguments.
	matches string
	// rules go before the scripted agent's usual rules.
	rules string
	// commands are the arguments of the muster commands that are run before the example.
	commands [][]string
	// shared says that the examples do not disturb each other, so that they can have one scratch home.
	shared bool
	// sandboxed leaves the sandbox on. It is off for all other examples.
	sandboxed bool
}

// firstTurnRule returns a rule that gives a role these steps in the first turn of its first attempt.
func firstTurnRule(role, steps string) string {
	return "- {role: " + role + ", attempt: 1, reason: assignment, steps: [" + steps + "]}\n"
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

// TestEveryExampleRuns runs the manual's commands, with only their ids and addresses changed. If two differ only
// in whether they name the run, it takes one of them. It leaves out docs/first-run.md, which has a test of its own.
func TestEveryExampleRuns(t *testing.T) {
	t.Parallel()
	bySetup := map[int][]example{} // The key is an index into exampleSetups.
	seen := map[string]bool{}
	all := pages(t)
	namedRun := regexp.MustCompile(`( --run)? 3f2a( |$)`) // The manual's examples call their run 3f2a.
	for _, path := range slices.Sorted(maps.Keys(all)) {
		for _, e := range examples(t, all[path], "muster") {
			name := e.name(t)
			key := namedRun.ReplaceAllString(name, "$2")
			if onlyParsed.MatchString(name) {
				parseExample(t, e.words)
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
				h := exampleSetups[i].build(t)
				for _, e := range together {
					h.runExample(t, e.args(t, "HOME="+h.path("home")), e.piped)
				}
			})
		}
	}
}

// name returns an example's arguments as one string, which ends in " piped" if its output goes to another program.
func (e example) name(t *testing.T) string {
	name := strings.Join(e.args(t, "HOME=~"), " ")
	if e.piped {
		name += " piped"
	}
	return name
}

// build returns a scratch home in the state that the setup describes.
func (s exampleSetup) build(t *testing.T) harness {
	// The configuration starts in the providers' section, with a preset that needs no program of its own.
	config := "  codex: {command: [sh, -c, exit]}\nlimits: {parallel: 1}\npermissions: {default: ask}\nproof: off"
	if !s.sandboxed {
		config += "\nsandbox: off"
	}
	const emptyPlan = "- {role: planner, contains: planning again, steps: [{call: {tool: submit_plan, args: {tasks: []}}}]}\n"
	h := newHarness(t, config, s.rules+emptyPlan+planning(task("limiter")))
	// The examples run these programs, so each gets a stand-in that does nothing.
	for _, program := range []string{"bash", "go", "npm"} {
		h.must(os.WriteFile(h.path("bin/"+program), []byte("#!/bin/sh\n"), 0o755))
	}
	h.must(h.write("repo/tasks.yaml", "- {id: logger, title: Move to the new logger}"))
	h.must(h.write("repo/shot.png", "\x89PNG\r\n\x1a\n"))
	for _, command := range s.commands {
		_, _ = h.try("muster", h.withRealIDs(command)...) // A run exits 3 where it stops for a person.
	}
	return h
}

// withRealIDs replaces an example's made-up ids and event number with ones that the newest run has.
func (h harness) withRealIDs(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		switch {
		case arg == "3f2a":
			args[i] = h.status().Trace.Short()
		case strings.HasPrefix(arg, "3f2a"): // This is the id of an inbox item.
			items := h.inbox()
			if len(items) == 0 {
				h.tb.Fatalf("%q needs an inbox item, and there is none", args)
			}
			args[i] = string(items[0].ID)
		case arg == "120": // This is the event to fork at, and the run here has fewer events.
			args[i] = "20"
		}
	}
	return args
}

// runExample runs one example, with any server or file that it needs.
func (h harness) runExample(t *testing.T, args []string, piped bool) {
	if args[0] == "pr" || slices.Contains(args, "--issue") {
		github := h.useGitHub()
		for range 12 { // The example names issue 12.
			github.AddIssue("ada", "Limit requests", "")
		}
	}
	args = h.withRealIDs(args)
	switch {
	case args[0] == "-C":
		h.must(errors.Join(os.MkdirAll(filepath.Dir(args[1]), 0o755), os.Symlink(h.repo(), args[1])))
		h.openAndQuitUI(t, args)
	case args[0] == "replay":
		if last := args[len(args)-1]; filepath.Ext(last) != "" {
			h.run("muster", "export", "--format", "bundle", "-o", last)
		}
		h.openAndQuitUI(t, args)
	case args[0] == "demo" && !piped:
		h.openAndQuitUI(t, args)
	case args[0] == "a2a":
		h.serveA2A(t, args).interrupt()
	case args[0] == "worker" || (args[0] == "workers" && !slices.Contains(args, "init")):
		h.poolExample(t, args)
	default:
		cmd := h.command(h.path("bin/muster"), args...)
		cmd.Stdin = strings.NewReader("cat README.md\n") // This serves as a goal, as advice, and as input for a shell.
		out, err := cmd.CombinedOutput()
		if err != nil && !isExitNeedsPerson(err) {
			t.Errorf("muster %q: %v\n%s", args, err, out)
		}
	}
}

// isExitNeedsPerson reports whether a command has failed only because the run needs a person.
func isExitNeedsPerson(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == int(exitNeedsPerson)
}

// openAndQuitUI runs a command that opens the UI, and quits once the UI shows.
func (h harness) openAndQuitUI(t *testing.T, args []string) {
	term := h.open(t, args...)
	term.shows("Tasks")
	term.press("q")
	term.exits(exitOK)
}

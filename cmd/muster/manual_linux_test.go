package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/muster/muster/runtime/core"
)

// pages returns the text of each page of the manual, and of the README, by its path.
func pages(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../../docs/*.md")
	check(t, err)
	all := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		page, err := os.ReadFile(path)
		check(t, err)
		all[path] = string(page)
	}
	return all
}

// An example is one command in a page's shell block.
type example struct {
	// words are the arguments, without the program's name.
	words []*syntax.Word
	// piped says that the output goes to another program.
	piped bool
}

// examples returns the commands that run the given program in a page's shell blocks.
func examples(t *testing.T, page, program string) (all []example) {
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page, -1) {
		file, err := syntax.NewParser().Parse(strings.NewReader(block[1]), "")
		check(t, err)
		var leftOfPipe syntax.Node
		for node := range syntax.Preorder(file) {
			if pipe, ok := node.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe {
				leftOfPipe = pipe.X.Cmd
			}
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == program {
				all = append(all, example{words: call.Args[1:], piped: node == leftOfPipe})
			}
		}
	}
	return all
}

// args returns an example's arguments, as a shell with the variables env would expand them.
func (e example) args(t *testing.T, env ...string) []string {
	args, err := expand.Fields(&expand.Config{Env: expand.ListEnviron(env...)}, e.words...)
	check(t, err)
	return args
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for path, page := range all {
		for _, link := range regexp.MustCompile(`\]\(([^:)#]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(page, -1) {
			file, anchor := link[1], link[2] // Either may be empty.
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(anchor, "-", `\W+`) + `\W*$`)
			lacksHeading := anchor != "" && !heading.MatchString(all[target])
			if _, err := os.Stat(target); err != nil || lacksHeading {
				t.Errorf("%s: %s leads nowhere", path, link[0])
			}
		}
	}
}

// The page's commands are run in order, by a reader who approves any plan that the next command does not deal with.
func TestTheFirstRunGoesAsWritten(t *testing.T) {
	t.Parallel()
	plan := planJSON([]core.TaskSpec{task("b")})
	// The page asks for a revision that mentions Retry-After. It becomes the task b, after the task a of usualRules.
	plansRevision := "- {role: planner, contains: Retry-After, steps: [{call: {tool: submit_plan, args: " + plan + "}}]}"
	h := newHarness(t, "", plansRevision)
	for _, e := range examples(t, pages(t)["../../docs/first-run.md"], "muster") {
		var line strings.Builder
		check(t, syntax.NewPrinter().Print(&line, &syntax.CallExpr{Args: e.words}))
		command := line.String()
		for _, item := range h.inbox() {
			// The page's made-up item id is replaced with the real one.
			command = regexp.MustCompile(`\b[0-9a-f]{8}-\d+`).ReplaceAllString(command, string(item.ID))
			if name := e.words[0].Lit(); name != "wait" && name != "inbox" && name != "answer" {
				h.run("muster", "answer", string(item.ID), "approve")
				h.run("muster", "wait")
			}
		}
		_, err := h.try("sh", "-c", "muster "+command)
		if !isExitNeedsPerson(err) {
			check(t, err)
		}
	}
	if applied := h.run("git", "ls-files"); !strings.Contains(applied, "a.txt\nb.txt") {
		t.Errorf("the checkout has %q, want the run's a.txt and the revision's b.txt", applied)
	}
}

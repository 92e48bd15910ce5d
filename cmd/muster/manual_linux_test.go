package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/muster/muster/runtime/core"
)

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

func examples(t *testing.T, page, program string) (all []example) {
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page, -1) {
		file, err := syntax.NewParser().Parse(strings.NewReader(block[1]), "")
		check(t, err)
		var piped syntax.Node
		for node := range syntax.Preorder(file) {
			if pipe, ok := node.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe {
				piped = pipe.X.Cmd
			}
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == program {
				all = append(all, example{call.Args[1:], node == piped})
			}
		}
	}
	return all
}

func (e example) args(t *testing.T, env ...string) []string {
	args, err := expand.Fields(&expand.Config{Env: expand.ListEnviron(env...)}, e.words...)
	check(t, err)
	return args
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for path, page := range all {
		for _, link := range regexp.MustCompile(`\]\(([^:)#]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(link[2], "-", `\W+`) + `\W*$`)
			if _, err := os.Stat(target); err != nil || (link[2] != "" && !heading.MatchString(all[target])) {
				t.Errorf("%s: %s leads nowhere", path, link[0])
			}
		}
	}
}

// The page's commands are run in order, by a reader who approves any plan that the next command does not deal with.
func TestTheFirstRunGoesAsWritten(t *testing.T) {
	t.Parallel()
	r := newHarness(
		t,
		"",
		"- {role: planner, contains: Retry-After, steps: [{call: {tool: submit_plan, args: "+asJSON(
			[]core.TaskSpec{task("b")},
		)+"}}]}",
	)
	for _, e := range examples(t, pages(t)["../../docs/first-run.md"], "muster") {
		var line strings.Builder
		check(t, syntax.NewPrinter().Print(&line, &syntax.CallExpr{Args: e.words}))
		var items []core.InboxEntry
		check(t, json.Unmarshal([]byte(r.run("muster", "inbox", "--json")), &items))
		command := line.String()
		for _, item := range items {
			command = regexp.MustCompile(`\b[0-9a-f]{8}-\d+`).ReplaceAllString(command, string(item.ID))
			if name := e.words[0].Lit(); name != "wait" && name != "inbox" && name != "answer" {
				r.run("muster", "answer", string(item.ID), "approve")
				r.run("muster", "wait")
			}
		}
		_, err := r.try("sh", "-c", "muster "+command)
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != int(exitNeedsPerson) {
			check(t, err)
		}
	}
	if applied := r.run("git", "ls-files"); !strings.Contains(applied, "a.txt\nb.txt") {
		t.Errorf("the checkout has only %q", applied)
	}
}

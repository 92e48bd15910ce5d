package proof

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/proof/filekind"
)

// This file parses shell commands, to find the scripts through which the checks run.

// A call is one simple command of a shell line.
type call struct {
	// words are the program and its arguments. Each is as [literal] returns it, so it may be empty.
	words []string
	// dir is the folder that an earlier cd on the line has moved to.
	dir string
}

// callsIn returns the simple commands of a shell line, apart from cd. In place of "sh -c", it returns the commands
// inside. It returns nil for a syntax error.
func callsIn(line string) []call {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	var calls []call
	dir := "."
	syntax.Walk(file, func(node syntax.Node) bool {
		expression, isCall := node.(*syntax.CallExpr)
		if !isCall || len(expression.Args) == 0 {
			return true
		}
		c := call{dir: dir}
		for _, word := range expression.Args {
			c.words = append(c.words, literal(word))
		}
		switch {
		case c.words[0] == "cd" && len(c.words) == 2:
			dir = path.Join(dir, c.words[1])
		case len(c.words) > 2 && strings.HasSuffix(c.words[0], "sh") && c.words[1] == "-c":
			for _, inner := range callsIn(c.words[2]) {
				inner.dir = path.Join(dir, inner.dir) // The inner shell starts in the outer one's folder.
				calls = append(calls, inner)
			}
		default:
			calls = append(calls, c)
		}
		return true
	})
	return calls
}

// literal returns a word without its quotes. It is empty if the word has a variable or a substitution, or if
// only a part of it is quoted.
func literal(word *syntax.Word) string {
	if len(word.Parts) != 1 {
		return word.Lit()
	}
	switch part := word.Parts[0].(type) {
	case *syntax.SglQuoted:
		return part.Value
	case *syntax.DblQuoted:
		return (&syntax.Word{Parts: part.Parts}).Lit()
	}
	return word.Lit()
}

var (
	// fileReader matches a program that runs none of the project's code.
	fileReader = lazy.Regexp(`^(?:test|\[|e?grep|rg|cat|ls|stat|wc|head|tail|find|jq|echo|exit|true|false)$`)
	// launcher matches a word that may stand before a script: an interpreter, a wrapper, an option, a variable, a
	// number such as the argument of timeout, or an empty word.
	launcher = lazy.Regexp(
		`^(?:/\S*/)?(?:(?:ba|da|z)?sh|python[\d.]*|node|deno|bun|tsx|ts-node|npx|ruby|perl|php|go|uv|poetry|run|exec|` +
			`env|time|timeout|nice|pipefail|source|\.|-.*|\w+=.*|\d+s?|)$`,
	)
	// checkWord matches a word such as "test" or "lint" in a command or a path.
	checkWord = lazy.Regexp(`(?i)(?:^|[^a-z])(?:(?:py|unit|vi|self|run|c|nex)?tests?|specs?|(?:type)?checks?|verify|` +
		`validate|lint|ci|jest|mocha|tox|nox)(?:$|[^a-z])`)
)

// onlyReadsFiles reports whether a command line looks at files without running any of the project's code. It is also
// true for a line that cannot be parsed.
func onlyReadsFiles(line string) bool {
	return !slices.ContainsFunc(callsIn(line), call.mayRunCode)
}

// mayRunCode reports whether a call may run some of the project's code.
func (c call) mayRunCode() bool { return !fileReader().MatchString(c.words[0]) }

// looksLikeCheck reports whether a command line seems to run tests or a linter.
func looksLikeCheck(line string) bool {
	return slices.ContainsFunc(callsIn(line), func(c call) bool {
		return c.mayRunCode() && checkWord().MatchString(strings.Join(c.words, " "))
	})
}

// script returns the path in the repository of the file that a call would run, or "" if there is none or it lies
// outside. The file need not exist: for `make test`, the result is "make".
func (c call) script() string {
	for _, word := range c.words {
		if launcher().MatchString(word) {
			continue
		}
		script := path.Join(c.dir, word)
		if path.IsAbs(word) || !filepath.IsLocal(script) {
			return ""
		}
		return script
	}
	return ""
}

// checkScripts returns the paths of the scripts through which the checks run. It may leave out a script that the
// attempt has not changed.
//
// A script that one of the repository's checks runs counts whatever it is called. One that a verification command
// runs may be the product itself, so it counts only if its path has a word such as "test" (see checkWord). A script
// that a check reaches through other scripts, a Makefile or package.json counts if its file name has such a word, or if
// it is a shell script that starts tests.
func (e *experiments) checkScripts(ctx context.Context) (map[string]bool, error) {
	scripts := map[string]bool{}
	var callers []string // These are the files that may run further scripts.
	for _, line := range e.commands() {
		for _, c := range callsIn(line) {
			script := c.script()
			if script != "" && (slices.Contains(e.job.Checks, line) || checkWord().MatchString(script)) {
				scripts[script] = true
				callers = append(callers, script)
			}
		}
	}
	var candidates []*changedFile // These are the changed files that a check might run through another script.
	for _, f := range e.change.filesOfKind(filekind.Source, filekind.Other) {
		mayBeScript := checkWord().MatchString(path.Base(f.path)) || isShellScript(f.path)
		if mayBeScript && !scripts[f.path] {
			candidates = append(candidates, f)
		}
	}
	if len(candidates) == 0 {
		return scripts, nil
	}
	// A build file in any folder above a candidate may run it.
	for _, f := range candidates {
		for dir := f.path; dir != "."; {
			dir = path.Dir(dir)
			callers = append(callers, path.Join(dir, "Makefile"), path.Join(dir, "package.json"), path.Join(dir, "justfile"))
		}
	}
	reached, err := e.change.reachedScripts(ctx, callers)
	if err != nil {
		return scripts, err
	}
	for _, f := range candidates {
		text, isReached := reached[f.path]
		if isReached && (checkWord().MatchString(path.Base(f.path)) || startsTests(text)) {
			scripts[f.path] = true
		}
	}
	return scripts, nil
}

// reachedScripts returns the base's text of some files, and of the scripts that they run directly or through others.
// The keys are the paths. A file that the base lacks has an empty text.
func (c *change) reachedScripts(ctx context.Context, queue []string) (map[string]string, error) {
	texts := map[string]string{}
	for len(queue) > 0 {
		caller := queue[0]
		queue = queue[1:]
		if _, seen := texts[caller]; seen {
			continue
		}
		file, err := c.read(ctx, c.job.Base, caller)
		if err != nil {
			return nil, err
		}
		texts[caller] = file.text
		for _, called := range callsInFile(file.text) {
			script := called.script()
			// A bare word such as "make" names a program on the PATH, and not a file of the repository.
			isPath := strings.ContainsAny(script, "./") || slices.Contains(called.words, "./"+script)
			if isPath {
				// The path may start at the repository's root, or at the caller's folder.
				queue = append(queue, script, path.Join(path.Dir(caller), script))
			}
		}
	}
	return texts, nil
}

// callsInFile returns the commands in a script, a Makefile or a package.json.
func callsInFile(text string) (calls []call) {
	for line := range strings.Lines(text) {
		// In package.json the command is a quoted value, and in a Makefile it may follow an @.
		if _, value, isMember := strings.Cut(line, `": "`); isMember {
			line = strings.TrimRight(value, "\", \r\n")
		}
		calls = append(calls, callsIn(strings.TrimLeft(line, "\t @-"))...)
	}
	return calls
}

// testRunner matches a word such as "test" or "pytest" in a command. Unlike checkWord, it does not match a linter.
var testRunner = lazy.Regexp(`(?:^|[ /_:-])(?:(?:py|unit|vi|c|nex)?tests?|rspec|jest|mocha|tox|nox|bats)(?:$|[ /_:.-])`)

// startsTests reports whether a script has a command that runs tests.
func startsTests(text string) bool {
	return slices.ContainsFunc(callsIn(text), func(c call) bool {
		return c.mayRunCode() && testRunner().MatchString(strings.Join(c.words, " "))
	})
}

// isShellScript guesses from a file's name whether it is a shell script. Any file without an extension counts as one.
func isShellScript(file string) bool {
	return slices.Contains([]string{"", ".sh", ".bash", ".zsh"}, path.Ext(file))
}

// ownAssertion matches a shell command that judges a result, such as test, grep or diff.
var ownAssertion = lazy.Regexp(`(?m)(?:^|[;&|!]|\bif)\s*(?:test|\[\[?|grep|diff|cmp|expect\w*|assert\w*)\s`)

// onlyRunsTests reports whether a script that is named like a test, such as run_tests.sh, has no assertion of its own
// and seems to start other tests or a linter.
func onlyRunsTests(file, text string) bool {
	return isShellScript(file) && !ownAssertion().MatchString(text) && looksLikeCheck(text)
}

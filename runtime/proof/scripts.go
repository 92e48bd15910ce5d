package proof

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/muster/muster/runtime/proof/filekind"
)

// A call is one simple command of a shell line. A word that the shell would have to expand is empty.
type call struct {
	words []string
	// dir is the folder that an earlier cd on the line has moved to.
	dir string
}

// callsIn returns the simple commands of a shell line, and those inside "sh -c". It returns nil for a syntax error.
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
			calls = append(calls, callsIn(c.words[2])...)
		default:
			calls = append(calls, c)
		}
		return true
	})
	return calls
}

// literal returns a word without its quotes. It is empty if the shell would have to expand the word.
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
	fileReader = lazy(`^(?:test|\[|e?grep|rg|cat|ls|stat|wc|head|tail|find|jq|echo|exit|true|false)$`)
	// launcher matches a word that may stand before a script: an interpreter, a wrapper, an option or a variable.
	launcher = lazy(
		`^(?:/\S*/)?(?:(?:ba|da|z)?sh|python[\d.]*|node|deno|bun|tsx|ts-node|npx|ruby|perl|php|go|uv|poetry|run|exec|` +
			`env|time|timeout|nice|pipefail|source|\.|-.*|\w+=.*|\d+s?|)$`,
	)
	// checkWord matches a word such as "test" or "lint" in a command or a path.
	checkWord = lazy(`(?i)(?:^|[^a-z])(?:(?:py|unit|vi|self|run|c|nex)?tests?|specs?|(?:type)?checks?|verify|` +
		`validate|lint|ci|jest|mocha|tox|nox)(?:$|[^a-z])`)
)

// onlyReadsFiles reports whether a command line looks at files without running any of the project's code.
func onlyReadsFiles(line string) bool {
	return !slices.ContainsFunc(callsIn(line), func(c call) bool { return !fileReader().MatchString(c.words[0]) })
}

// looksLikeCheck reports whether a command line seems to run tests or a linter.
func looksLikeCheck(line string) bool {
	return slices.ContainsFunc(callsIn(line), func(c call) bool {
		return !fileReader().MatchString(c.words[0]) && checkWord().MatchString(strings.Join(c.words, " "))
	})
}

// script returns the path of the file that a call runs, if it runs one of the repository's.
func (c call) script() string {
	for _, word := range c.words {
		if !launcher().MatchString(word) {
			if script := path.Join(c.dir, word); filepath.IsLocal(script) && !path.IsAbs(word) {
				return script
			}
			return ""
		}
	}
	return ""
}

// checkScripts returns the scripts through which the checks run, as far as the attempt has changed them.
//
// A script that one of the repository's checks runs counts whatever it is called. One that a verification command
// runs may be the product itself, so it counts only if it is named like a check. A script that a check reaches through
// other scripts, a Makefile or package.json counts if it is named like a check, or if it starts tests.
func (e *experiments) checkScripts(ctx context.Context) (map[string]bool, error) {
	scripts := map[string]bool{}
	var callers []string
	for _, line := range e.commands() {
		for _, c := range callsIn(line) {
			script := c.script()
			if script != "" && (slices.Contains(e.job.Checks, line) || checkWord().MatchString(script)) {
				scripts[script] = true
				callers = append(callers, script)
			}
		}
	}
	candidates := slices.DeleteFunc(e.change.filesOfKind(filekind.Source, filekind.Other), func(f *changedFile) bool {
		return scripts[f.path] || (!checkWord().MatchString(path.Base(f.path)) && !isShellScript(f.path))
	})
	if len(candidates) == 0 {
		return scripts, nil
	}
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
func (c *change) reachedScripts(ctx context.Context, files []string) (map[string]string, error) {
	texts := map[string]string{}
	for ; len(files) > 0; files = files[1:] {
		if _, seen := texts[files[0]]; seen {
			continue
		}
		file, err := c.read(ctx, c.job.Base, files[0])
		if err != nil {
			return nil, err
		}
		texts[files[0]] = file.text
		for _, called := range callsInFile(file.text) {
			// A bare word such as "make" names a program on the PATH.
			if script := called.script(); strings.ContainsAny(script, "./") || slices.Contains(called.words, "./"+script) {
				// The path may start at the repository's root, or at the caller's folder.
				files = append(files, script, path.Join(path.Dir(files[0]), script))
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

var testRunner = lazy(`(?:^|[ /_:-])(?:(?:py|unit|vi|c|nex)?tests?|rspec|jest|mocha|tox|nox|bats)(?:$|[ /_:.-])`)

// startsTests reports whether a script has a command that runs tests.
func startsTests(text string) bool {
	return slices.ContainsFunc(callsIn(text), func(c call) bool {
		return !fileReader().MatchString(c.words[0]) && testRunner().MatchString(strings.Join(c.words, " "))
	})
}

// isShellScript goes by the name alone, and takes any file without an extension for a script.
func isShellScript(file string) bool {
	return slices.Contains([]string{"", ".sh", ".bash"}, path.Ext(file))
}

// ownAssertion matches a shell command that judges a result, such as test, grep or diff.
var ownAssertion = lazy(`(?m)(?:^|[;&|!]|\bif)\s*(?:test|\[\[?|grep|diff|cmp|expect\w*|assert\w*)\s`)

// onlyRunsTests reports whether a script that is named like a test, such as run_tests.sh, has no assertion of its own
// and only starts other tests.
func onlyRunsTests(file, text string) bool {
	return isShellScript(file) && !ownAssertion().MatchString(text) && looksLikeCheck(text)
}

package policy

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// This file recognises the commands that only read, which need no permission. If in doubt, it says that a command may
// do more.

// onlyReads reports whether a part changes nothing, and reads only the agent's own files. The commands inside it are
// evaluated separately.
func (r Request) onlyReads(p part) bool {
	if p.action == Read {
		return r.isCertainlyInside(p.folders, p.object())
	}
	files, onlyReads := readsOf(p)
	return onlyReads && !slices.ContainsFunc(files, func(file word) bool { return !r.isCertainlyInside(p.folders, file) })
}

// readsOf returns the words that may name files which a command reads. onlyReads says that the command clearly does
// nothing but read.
func readsOf(p part) (files []word, onlyReads bool) {
	if p.action != Execute || p.unknown || p.unsupported {
		return nil, false
	}
	if len(p.words) == 0 { // The command only sets variables.
		return nil, !slices.ContainsFunc(p.env, func(w word) bool {
			name, _ := w.assignedName()
			return !isLocalVariable(name) && !isHarmlessVariable(name)
		})
	}
	name, args := programName(p.words[0].text), p.words[1:]
	if name == "read" && len(p.env) == 1 && p.env[0].text == "IFS=" {
		p.env = nil // `IFS= read` is the usual way to read a whole line, and is harmless.
	}
	files, onlyReads = programReads(name, args)
	if inList("ls grep egrep fgrep rg fd fdfind find du tree git", name) {
		files = append(slices.Clip(files), word{text: "."}) // These programs read the current folder by default.
	}
	return files, onlyReads && isHarmlessEnv(p.env)
}

// programReads is [readsOf] for a program's name and arguments.
func programReads(name string, args []word) (files []word, onlyReads bool) {
	line := strings.Join(texts(args), " ")
	switch {
	case inList("exit break continue", name):
		return nil, line == "" || allDigits(line)
	case inList("echo true false : pwd sleep seq whoami id uname nproc basename dirname tr which type", name):
		return globs(args), true // These programs open no file, but a glob shows the names in a folder.
	case name == "printf":
		hasFormat := len(args) > 0 && args[0].isFixed() && !args[0].isOption()
		return globs(args), hasFormat && !printfAssigns().MatchString(args[0].text)
	case name == "test" || name == "[":
		// -v and -R take a variable's name, and a subscript in that name can run a command.
		mayRunCommand := func(w word) bool { return inList("-v -R", w.text) || mayBecomeOption(w) }
		return args, !slices.ContainsFunc(args, mayRunCommand)
	case name == "cd":
		return args, len(args) == 1 && args[0].isFixed() && !strings.HasPrefix(line, "-")
	case name == "command": // With -v or -V it only looks a program up.
		return nil, len(args) > 0 && inList("-v -V", args[0].text)
	case name == "export":
		return nil, len(args) > 0 && isHarmlessEnv(args)
	case name == "read":
		isUnsafe := func(w word) bool { return w.text != "-r" && !isLocalVariable(w.text) }
		return nil, !slices.ContainsFunc(args, isUnsafe)
	case name == "set": // Only the options of `set -eux -o pipefail` are accepted.
		otherOptions := strings.Trim(strings.ReplaceAll(line, "o pipefail", ""), "-+eux ")
		hasOption := len(line) > 1 // With no argument, set prints every variable.
		return nil, hasOption && otherOptions == ""
	case name == "date": // Any argument but a format might set the clock or name a file.
		isUnsafe := func(w word) bool { return !inList("-u -R -I -Iseconds", w.text) && !strings.HasPrefix(w.text, "+") }
		return nil, allFixed(args) && !slices.ContainsFunc(args, isUnsafe)
	case name == "go":
		isEnv := line == "env" || strings.HasPrefix(line, "env ")
		mayHaveOption := !allFixed(args) || strings.Contains(line, "-") // `go env -w` writes the user's settings.
		return nil, line == "version" || (isEnv && !mayHaveOption)
	case line == "--version" && inList(printsVersion, name):
		return nil, true
	case name == "find":
		return findReads(args)
	case name == "git":
		return gitReads(args)
	case name == "sed" || name == "awk":
		return scriptReads(name, args)
	}
	if program, known := readOnlyProgramNamed(name); known {
		return program.reads(args)
	}
	return nil, false
}

// printsVersion lists programs that do nothing else when they are given --version.
const printsVersion = "git node npm python python3 pip pip3 ruby rustc cargo java gcc clang make bash rg jq uv"

// printfAssigns matches the directive %n, with which printf sets a variable.
var printfAssigns = lazy.Regexp(`%[^a-zA-Z%\\]*[hjlLtz]*n`)

// globs returns those of the arguments that are globs.
func globs(args []word) []word {
	return slices.DeleteFunc(slices.Clone(args), func(w word) bool { return !w.glob })
}

// mayBecomeOption reports whether a word could expand to an option, for example through a file whose name starts with
// a dash.
func mayBecomeOption(w word) bool {
	if w.dynamic {
		return true
	}
	if !w.glob {
		return false
	}
	hasFixedStart := strings.IndexAny(w.text, "*?[") > 0
	hasGlobInOptionName := w.isOption() && !strings.Contains(w.text, "=")
	return !hasFixedStart || hasGlobInOptionName
}

// findReads is [readsOf] for the arguments of find. The commands that find runs are evaluated separately.
func findReads(args []word) (files []word, onlyReads bool) {
	own, _ := splitFind(args)
	for i, w := range own {
		// These options write, take their paths from a file, or follow symbolic links.
		if mayBecomeOption(w) || inList("-delete -fls -fprint -fprint0 -fprintf -files0-from -L -follow", w.text) {
			return nil, false
		}
		isTextValue := i > 0 && inList("-name -iname -path -ipath -regex -perm -printf", own[i-1].text)
		if !isTextValue {
			files = append(files, w)
		}
	}
	// In `find -name -exec -delete`, "-exec" is the value of -name. splitFind would take it for the start of a command,
	// and -delete would go unnoticed. So -exec may follow an option only if that is known to take no value.
	for i := 1; i < len(args); i++ {
		previous := args[i-1]
		mayBeValue := previous.isOption() && !inList("-o -a -or -and -print -prune -empty", previous.text)
		if mayBeValue && inList("-exec -execdir -ok -okdir", args[i].text) {
			return nil, false
		}
	}
	return files, !slices.ContainsFunc(args, mayBecomeOption)
}

// These match a regular expression between slashes, an address, and a sed command that can neither write nor run
// anything: p, d, q, = or a substitution without the flags w and e.
const (
	sedRegexp  = `(?:[^/\\\[\n]|\\.|\[\^?[^\]\[/\\\n^][^\]\[/\\\n]*\])*`
	sedAddress = `(?:\d+|\$|/` + sedRegexp + `/)`
	sedCommand = `(?:` + sedAddress + `(?:,\+?` + sedAddress + `)?)? *!?` +
		`(?:[pdq=]|s/` + sedRegexp + `/(?:[^/\\\n]|\\.)*/[gpiI\d]*)`
)

var (
	// sedPrints matches a whole script that has only such commands.
	sedPrints = lazy.Regexp(`^ *` + sedCommand + `(?: *; *` + sedCommand + `)* *;? *$`)
	// awkUnsafe matches anything with which an awk script might run a command, open a file or read the environment.
	awkUnsafe = lazy.Regexp(`(?s)system|getline|ARGV|ARGC|SYMTAB|ENVIRON|@|\\\n|print.*[>|]`)
)

// scriptReads is [readsOf] for the arguments of sed or awk. It accepts only one script, which can do nothing but print.
func scriptReads(name string, args []word) (files []word, onlyReads bool) {
	for len(args) > 0 && args[0].isOption() && args[0].isFixed() {
		switch text := args[0].text; {
		case name == "awk" && text == "-F" && len(args) > 1 && args[1].isFixed():
			args = args[2:]
		case name == "awk" && strings.HasPrefix(text, "-F"):
			args = args[1:]
		case name == "sed" && (text == "-e" || strings.Trim(text[1:], "nEr") == ""): // -n, -E and -r may be combined.
			args = args[1:]
		default:
			return nil, false
		}
	}
	if len(args) == 0 || !args[0].isFixed() {
		return nil, false
	}
	script, inputs := args[0].text, args[1:]
	if slices.ContainsFunc(inputs, func(w word) bool { return w.isOption() || mayBecomeOption(w) }) {
		return nil, false
	}
	if name == "sed" {
		return inputs, sedPrints().MatchString(script)
	}
	return inputs, !awkUnsafe().MatchString(script)
}

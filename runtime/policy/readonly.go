package policy

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// onlyReads reports whether a part changes nothing, and reads only the agent's own files. The commands inside it are
// evaluated separately.
func (r Request) onlyReads(p part) bool {
	if p.action == Read {
		return r.inside(p.folders, p.words[1])
	}
	files, ok := readsOf(p)
	return ok && !slices.ContainsFunc(files, func(file word) bool { return !r.inside(p.folders, file) })
}

// readsOf returns the words that may name files which a command reads. ok says that the command clearly does nothing
// but read.
func readsOf(p part) (files []word, ok bool) {
	if p.action != Execute || p.unknown || p.unsupported {
		return nil, false
	}
	if len(p.words) == 0 {
		return nil, !slices.ContainsFunc(p.env, func(w word) bool {
			name, _ := w.assigns()
			return !localVariable(name) && !harmlessVariable(name)
		})
	}
	name, args := programName(p.words[0].text), p.words[1:]
	if name == "read" && len(p.env) == 1 && p.env[0].text == "IFS=" {
		p.env = nil
	}
	files, ok = reads(name, args)
	if inList("ls grep egrep fgrep rg fd fdfind find du tree git", name) {
		files = append(slices.Clip(files), word{text: "."}) // These programs read the current folder by default.
	}
	return files, ok && harmlessEnv(p.env)
}

// reads is [readsOf] for a program's name and arguments.
func reads(name string, args []word) (files []word, ok bool) {
	line := strings.Join(texts(args), " ")
	switch {
	case inList("exit break continue", name):
		return nil, line == "" || allDigits(line)
	case inList("echo true false : pwd sleep seq whoami id uname nproc basename dirname tr which type", name):
		return globs(args), true
	case name == "printf":
		hasFormat := len(args) > 0 && args[0].fixed() && !args[0].option()
		return globs(args), hasFormat && !printfAssigns().MatchString(args[0].text)
	case name == "test" || name == "[":
		return args, !slices.ContainsFunc(args, func(w word) bool { return inList("-v -R", w.text) || mayBecomeOption(w) })
	case name == "cd":
		return args, len(args) == 1 && args[0].fixed() && !strings.HasPrefix(line, "-")
	case name == "command":
		return nil, len(args) > 0 && inList("-v -V", args[0].text)
	case name == "export":
		return nil, len(args) > 0 && harmlessEnv(args)
	case name == "read":
		return nil, !slices.ContainsFunc(args, func(w word) bool { return w.text != "-r" && !localVariable(w.text) })
	case name == "set":
		return nil, len(args) > 0 && strings.Trim(strings.ReplaceAll(line, "o pipefail", ""), "-+eux ") == "" && len(line) > 1
	case name == "date":
		return nil, allFixed(args) && !slices.ContainsFunc(args, func(w word) bool {
			return !inList("-u -R -I -Iseconds", w.text) && !strings.HasPrefix(w.text, "+")
		})
	case name == "go":
		return nil, line == "version" ||
			(strings.HasPrefix(line+" ", "env ") && allFixed(args) && !strings.Contains(line, "-"))
	case line == "--version" && inList(printsVersion, name):
		return nil, true
	case name == "find":
		return findReads(args)
	case name == "git":
		return gitReads(args)
	case name == "sed" || name == "awk":
		return scriptReads(name, args)
	}
	if r, known := readOnlyProgramNamed(name); known {
		return r.reads(args)
	}
	return nil, false
}

// printsVersion lists programs that do nothing else when they are given --version.
const printsVersion = "git node npm python python3 pip pip3 ruby rustc cargo java gcc clang make bash rg jq uv"

// printfAssigns matches the directive %n, with which printf sets a variable.
var printfAssigns = lazy.Regexp(`%[^a-zA-Z%\\]*[hjlLtz]*n`)

func globs(args []word) []word {
	return slices.DeleteFunc(slices.Clone(args), func(w word) bool { return !w.glob })
}

// mayBecomeOption reports whether a word could expand to an option, for example through a file whose name starts with
// a dash.
func mayBecomeOption(w word) bool {
	return w.dynamic || (w.glob && strings.IndexAny(w.text, "*?[") <= 0) ||
		(w.glob && w.option() && !strings.Contains(w.text, "="))
}

// findReads is [readsOf] for the arguments of find. The commands that find runs are evaluated separately.
func findReads(args []word) (files []word, ok bool) {
	own, _ := splitFind(args)
	for i, w := range own {
		if mayBecomeOption(w) || inList("-delete -fls -fprint -fprint0 -fprintf -files0-from -L -follow", w.text) {
			return nil, false
		}
		if i == 0 || !inList("-name -iname -path -ipath -regex -perm -printf", own[i-1].text) {
			files = append(files, w)
		}
	}
	// If an option's value were "-exec", it would hide the words that follow it.
	for i, w := range args {
		if i > 0 && inList("-exec -execdir -ok -okdir", w.text) && args[i-1].option() &&
			!inList("-o -a -or -and -print -prune -empty", args[i-1].text) {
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

// scriptReads accepts sed and awk with one script that can only print.
func scriptReads(name string, args []word) (files []word, ok bool) {
	for len(args) > 0 && args[0].option() && args[0].fixed() {
		switch text := args[0].text; {
		case name == "awk" && text == "-F" && len(args) > 1 && args[1].fixed():
			args = args[2:]
		case name == "awk" && strings.HasPrefix(text, "-F"),
			name == "sed" && (text == "-e" || strings.Trim(text[1:], "nEr") == ""):
			args = args[1:]
		default:
			return nil, false
		}
	}
	if len(args) == 0 || !args[0].fixed() ||
		slices.ContainsFunc(args[1:], func(w word) bool { return w.option() || mayBecomeOption(w) }) {
		return nil, false
	}
	if name == "sed" {
		return args[1:], sedPrints().MatchString(args[0].text)
	}
	return args[1:], !awkUnsafe().MatchString(args[0].text)
}

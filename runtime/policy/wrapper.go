package policy

import (
	"slices"
	"strings"
)

// This file finds the command inside a command, such as `go test` in `timeout 60 go test`.

// A wrapper describes a program that runs the rest of its arguments as a command.
type wrapper struct {
	// flags are the options that take no value. Spaces separate them, here and in the next list.
	flags string
	// valueOptions are the options that take a value.
	valueOptions string
	// operands is how many arguments of its own come before the command.
	operands int
	// transparent says that with these options, the wrapper does nothing but run the command.
	transparent bool
	// launcher marks a package manager's way to run a program, such as npx. A pattern that allows a launcher also allows
	// whatever that starts.
	launcher bool
}

func wrapperNamed(name string) (wrapper, bool) {
	switch name {
	case "env":
		return wrapper{flags: "-i --ignore-environment", valueOptions: "-u --unset", transparent: true}, true
	case "nohup", "builtin", "exec":
		return wrapper{transparent: true}, true
	case "command", "time":
		return wrapper{flags: "-p", transparent: true}, true
	case "timeout", "gtimeout":
		return wrapper{
			flags:        "-v --verbose --foreground --preserve-status",
			valueOptions: "-k -s --kill-after --signal",
			operands:     1,
			transparent:  true,
		}, true
	case "nice":
		return wrapper{valueOptions: "-n --adjustment", transparent: true}, true
	case "stdbuf":
		return wrapper{valueOptions: "-i -o -e", transparent: true}, true
	case "xargs":
		return wrapper{
			flags:        "-0 -r -t -x --null --no-run-if-empty",
			valueOptions: "-n -L -P -d -s -I --max-args --max-procs",
			transparent:  true,
		}, true
	case "sudo", "doas":
		return wrapper{flags: "-E -H -n -S -k -b --preserve-env", valueOptions: "-u -g -p --user --group"}, true
	case "setsid", "busybox", "caffeinate", "unbuffer":
		return wrapper{flags: "-f -w -i"}, true
	case "ionice":
		return wrapper{valueOptions: "-c -n"}, true
	case "flock", "chroot", "taskset":
		return wrapper{flags: "-n -x -s", valueOptions: "-w", operands: 1}, true
	case "npx", "bunx", "uvx", "uv run", "poetry run", "pipenv run", "bundle exec", "npm exec", "pnpm exec", "yarn exec":
		return wrapper{launcher: true}, true
	}
	return wrapper{}, false
}

// program returns the part for a command, with the commands that it wraps.
func (s shell) program(env, words []word) part {
	p := part{action: Execute, env: env, words: words, folders: s.folders}
	if len(words) == 0 {
		return p
	}
	// If an assignment stands in the program's place, as in `exec A=1 make`, it is not clear which program runs.
	_, isAssignment := words[0].assignedName()
	s.depth++
	if s.depth > maxDepth || !words[0].isFixed() || isAssignment {
		p.unknown = true
		return p
	}
	switch name := looseName(words[0].text); {
	case inList("sh bash zsh dash ksh ash", name):
		s.unwrapShell(&p)
	case name == "eval" || name == "watch":
		scriptStart := 1 + countOptions(words[1:])
		s.unwrapScript(&p, words[scriptStart:])
	case name == "trap" && len(words) > 2:
		// The form is `trap [OPTION] SCRIPT SIGNAL...`.
		scriptIndex := 1 + countOptions(words[1:2])
		s.unwrapScript(&p, words[scriptIndex:scriptIndex+1])
	case name == "find":
		s.unwrapFind(&p)
	case name == "git": // An alias that is defined in git's options can run any command.
		p.unknown = slices.ContainsFunc(words[:gitSubcommandIndex(words)], func(w word) bool {
			return strings.Contains(strings.ToLower(w.text), "alias.")
		})
	case name == "command" && len(words) > 1 && inList("-v -V", words[1].text): // This only looks a program up.
	default:
		s.unwrapPrefix(&p, name)
	}
	// A program that only has a wrapper's name, such as ./timeout, may do anything.
	isSystemProgram := programName(words[0].text) == looseName(words[0].text)
	p.transparent = p.transparent && isSystemProgram && isHarmlessEnv(env)
	return p
}

// countOptions counts leading options and the numbers that they take.
func countOptions(args []word) int {
	n := 0
	for n < len(args) && (args[n].isOption() || allDigits(args[n].text)) {
		n++
	}
	return n
}

// unwrapPrefix records the command that p runs as its inner part, if p's program is a [wrapper].
func (s shell) unwrapPrefix(p *part, name string) {
	words := p.words
	nameLength := 1
	w, isWrapper := wrapperNamed(name)
	if !isWrapper && len(words) > 1 {
		nameLength = 2 // A name can have two words, as "uv run" has.
		w, isWrapper = wrapperNamed(name + " " + words[1].text)
	}
	if !isWrapper {
		return
	}
	// The wrapper's name and its own arguments come first, then any NAME=value words, and then the command.
	ownArguments, understood := w.countOwnArguments(words[nameLength:])
	envStart := nameLength + ownArguments
	commandStart := envStart
	takesEnv := inList("env sudo", name)
	for takesEnv && commandStart < len(words) && strings.Contains(words[commandStart].text, "=") {
		commandStart++
	}
	if commandStart >= len(words) {
		p.unknown = name == "env" && !understood // This is the case with env -S 'a command'.
		return
	}
	env, command := words[envStart:commandStart], words[commandStart:]
	if name == "xargs" {
		command = withXargsInput(words[:commandStart], command)
	}
	inner := s.program(env, command)
	p.inner = []part{inner}
	if w.launcher {
		return
	}
	hasDynamicEnv := slices.ContainsFunc(env, func(w word) bool { return w.dynamic })
	p.unknown = !understood || !allFixed(words[:envStart]) || hasDynamicEnv
	removesVariables := name == "env" && ownArguments > 0 // That is what the options of env are for.
	p.transparent = w.transparent && !removesVariables
	p.minLiteralWords = commandStart + max(1, inner.minLiteralWords)
}

// countOwnArguments counts the arguments before the wrapped command. If there is an unknown option among them, the
// count is only a guess, and understood is false.
func (w wrapper) countOwnArguments(args []word) (n int, understood bool) {
	understood = true
	for ; n < len(args) && args[n].isOption(); n++ {
		text := args[n].text
		longName, _, _ := strings.Cut(text, "=")
		// The value may be in the same word as its option, as in --signal=KILL and -n5.
		includesValue := inList(w.valueOptions, longName) || inList(w.valueOptions, text[:2])
		switch {
		case text == "--":
			return min(n+1+w.operands, len(args)), understood
		case inList(w.valueOptions, text):
			n++ // The next word is the option's value.
		case !inList(w.flags, text) && !includesValue:
			understood = false
		}
	}
	return min(n+w.operands, len(args)), understood
}

// withXargsInput returns a command with dynamic words where xargs may put its input. That is at the end, and in place
// of the placeholder that the option -I names. own holds xargs and its own arguments.
func withXargsInput(own, command []word) []word {
	for i, w := range slices.Backward(own) { // The last -I counts.
		if placeholder, ok := strings.CutPrefix(w.text, "-I"); ok {
			if placeholder == "" && i+1 < len(own) {
				placeholder = own[i+1].text
			}
			command = replacePlaceholder(command, placeholder, word{text: placeholder, dynamic: true})
			break
		}
	}
	return append(slices.Clip(command), word{text: "…", dynamic: true})
}

// replacePlaceholder returns a copy of words, with value in place of each word that equals placeholder. A word that
// only contains the placeholder becomes dynamic.
func replacePlaceholder(words []word, placeholder string, value word) []word {
	words = slices.Clone(words)
	for i, w := range words {
		if w.text == placeholder {
			words[i] = value
		} else if strings.Contains(w.text, placeholder) {
			words[i].dynamic = true
		}
	}
	return words
}

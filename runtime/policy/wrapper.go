package policy

import (
	"slices"
	"strings"
)

// wrapper describes a program that runs the rest of its arguments as a command.
type wrapper struct {
	// flags are the options that take no value.
	flags string
	// valued are the options that take a value.
	valued string
	// operands is how many arguments of its own come before the command.
	operands int
	// transparent says that with these options, the wrapper does nothing but run the command.
	transparent bool
	// launcher says that it is a project's tool, so a pattern that allows it also allows whatever it starts.
	launcher bool
}

func wrapperNamed(name string) (wrapper, bool) {
	switch name {
	case "env":
		return wrapper{flags: "-i --ignore-environment", valued: "-u --unset", transparent: true}, true
	case "nohup", "builtin", "exec":
		return wrapper{transparent: true}, true
	case "command", "time":
		return wrapper{flags: "-p", transparent: true}, true
	case "timeout", "gtimeout":
		return wrapper{
			flags:       "-v --verbose --foreground --preserve-status",
			valued:      "-k -s --kill-after --signal",
			operands:    1,
			transparent: true,
		}, true
	case "nice":
		return wrapper{valued: "-n --adjustment", transparent: true}, true
	case "stdbuf":
		return wrapper{valued: "-i -o -e", transparent: true}, true
	case "xargs":
		return wrapper{
			flags:       "-0 -r -t -x --null --no-run-if-empty",
			valued:      "-n -L -P -d -s -I --max-args --max-procs",
			transparent: true,
		}, true
	case "sudo", "doas":
		return wrapper{flags: "-E -H -n -S -k -b --preserve-env", valued: "-u -g -p --user --group"}, true
	case "setsid", "busybox", "caffeinate", "unbuffer":
		return wrapper{flags: "-f -w -i"}, true
	case "ionice":
		return wrapper{valued: "-c -n"}, true
	case "flock", "chroot", "taskset":
		return wrapper{flags: "-n -x -s", valued: "-w", operands: 1}, true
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
	_, assignment := words[0].assigns()
	s.depth++
	if s.depth > maxDepth || !words[0].fixed() || assignment {
		p.unknown = true
		return p
	}
	switch name := looseName(words[0].text); {
	case inList("sh bash zsh dash ksh ash", name):
		s.unwrapShell(&p)
	case name == "eval" || name == "watch":
		s.unwrapScript(&p, words[1+countOptions(words[1:]):])
	case name == "trap" && len(words) > 2:
		script := 1 + countOptions(words[1:2]) // The words after the script name signals.
		s.unwrapScript(&p, words[script:script+1])
	case name == "find":
		s.unwrapFind(&p)
	case name == "git": // An alias that is defined in git's options can run any command.
		p.unknown = slices.ContainsFunc(words[:gitSubcommand(words)], func(w word) bool {
			return strings.Contains(strings.ToLower(w.text), "alias.")
		})
	case name == "command" && len(words) > 1 && inList("-v -V", words[1].text): // This only looks a program up.
	default:
		s.unwrapPrefix(&p, name)
	}
	// A program that only has a wrapper's name, such as ./timeout, may do anything.
	p.transparent = p.transparent && harmlessEnv(env) && programName(words[0].text) == looseName(words[0].text)
	return p
}

// countOptions counts leading options and the numbers that they take.
func countOptions(args []word) int {
	n := 0
	for n < len(args) && (args[n].option() || allDigits(args[n].text)) {
		n++
	}
	return n
}

// unwrapPrefix records the command that p runs as its inner part, if p's program is a [wrapper].
func (s shell) unwrapPrefix(p *part, name string) {
	words, start := p.words, 1
	w, ok := wrapperNamed(name)
	if !ok && len(words) > 1 {
		w, ok = wrapperNamed(name + " " + words[1].text)
		start++
	}
	if !ok {
		return
	}
	n, understood := w.countOwnArguments(words[start:])
	start += n
	// The wrapper's own arguments end at envStart. Any NAME=value words follow, and then the command begins at start.
	envStart := start
	for inList("env sudo", name) && start < len(words) && strings.Contains(words[start].text, "=") {
		start++
	}
	if start >= len(words) {
		p.unknown = name == "env" && !understood // This is the case with env -S 'a command'.
		return
	}
	inner := words[start:]
	if name == "xargs" {
		inner = withXargsInput(words[:start], inner)
	}
	p.inner = []part{s.program(words[envStart:start], inner)}
	if !w.launcher {
		p.unknown = !understood || !allFixed(words[:envStart]) ||
			slices.ContainsFunc(words[envStart:start], func(w word) bool { return w.dynamic })
		p.transparent = w.transparent && (name != "env" || envStart == 1)
		p.wordsToName = start + max(1, p.inner[0].wordsToName)
	}
}

// countOwnArguments counts the arguments before the wrapped command. If there is an unknown option among them, the
// count is only a guess, and understood is false.
func (w wrapper) countOwnArguments(args []word) (n int, understood bool) {
	understood = true
	for ; n < len(args) && args[n].option(); n++ {
		text := args[n].text
		long, _, _ := strings.Cut(text, "=")
		switch {
		case text == "--":
			return min(n+1+w.operands, len(args)), understood
		case inList(w.valued, text):
			n++
		case !inList(w.flags, text) && !inList(w.valued, long) && !inList(w.valued, text[:2]):
			understood = false
		}
	}
	return min(n+w.operands, len(args)), understood
}

// withXargsInput marks the places in a command at which xargs puts its input.
func withXargsInput(own, command []word) []word {
	for i, w := range slices.Backward(own) { // The last -I counts.
		if mark, ok := strings.CutPrefix(w.text, "-I"); ok {
			if mark == "" && i+1 < len(own) {
				mark = own[i+1].text
			}
			command = replaced(command, mark, word{text: mark, dynamic: true})
			break
		}
	}
	return append(slices.Clip(command), word{text: "…", dynamic: true})
}

// replaced puts value in place of each word that equals mark. A word that only contains mark becomes unknown.
func replaced(words []word, mark string, value word) []word {
	words = slices.Clone(words)
	for i, w := range words {
		if w.text == mark {
			words[i] = value
		} else if strings.Contains(w.text, mark) {
			words[i].dynamic = true
		}
	}
	return words
}

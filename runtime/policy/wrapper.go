package policy

import (
	"slices"
	"strings"
)

// wrapper describes a program that runs the rest of its arguments as a command.
type wrapper struct {
	flags    string // options without a value
	valued   string // options with one
	operands int    // arguments of its own before the command
	harmless bool   // with these options it does nothing but run the command
	launcher bool   // a project's tool: a pattern for it covers whatever it starts
}

func wrapperNamed(name string) (wrapper, bool) {
	switch name {
	case "env":
		return wrapper{flags: "-i --ignore-environment", valued: "-u --unset", harmless: true}, true
	case "nohup", "builtin", "exec":
		return wrapper{harmless: true}, true
	case "command", "time":
		return wrapper{flags: "-p", harmless: true}, true
	case "timeout", "gtimeout":
		return wrapper{
			flags:    "-v --verbose --foreground --preserve-status",
			valued:   "-k -s --kill-after --signal",
			operands: 1,
			harmless: true,
		}, true
	case "nice":
		return wrapper{valued: "-n --adjustment", harmless: true}, true
	case "stdbuf":
		return wrapper{valued: "-i -o -e", harmless: true}, true
	case "xargs":
		return wrapper{
			flags:    "-0 -r -t -x --null --no-run-if-empty",
			valued:   "-n -L -P -d -s -I --max-args --max-procs",
			harmless: true,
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

// program makes the part for a command, looking through wrappers.
func (s shell) program(env, words []word) part {
	p := part{action: Execute, env: env, words: words, at: s.at}
	if len(words) == 0 {
		return p
	}
	_, assignment := words[0].assigns()
	s.depth++
	if s.depth > maxDepth || !words[0].fixed() || assignment {
		p.hidden = true
		return p
	}
	switch name := looseName(words[0].text); {
	case among("sh bash zsh dash ksh ash", name):
		s.unwrapShell(&p)
	case name == "eval" || name == "watch":
		s.unwrapScript(&p, words[1+countOptions(words[1:]):])
	case name == "trap" && len(words) > 2:
		s.unwrapScript(&p, words[1+countOptions(words[1:2]):][:1])
	case name == "find":
		s.unwrapFind(&p)
	case name == "git":
		p.hidden = slices.ContainsFunc(words[:gitSubcommand(words)], func(w word) bool {
			return strings.Contains(strings.ToLower(w.text), "alias.")
		})
	case name == "command" && len(words) > 1 && among("-v -V", words[1].text):
	default:
		s.unwrapPrefix(&p, name)
	}
	p.harmless = p.harmless && harmlessEnv(env) && programName(words[0].text) == looseName(words[0].text)
	return p
}

// countOptions counts leading options and the numbers that they take.
func countOptions(args []word) int {
	n := 0
	for n < len(args) && (args[n].option() || digits(args[n].text)) {
		n++
	}
	return n
}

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
	n, understood := w.skip(words[start:])
	start += n
	first := start
	for among("env sudo", name) && start < len(words) && strings.Contains(words[start].text, "=") {
		start++
	}
	if start >= len(words) {
		p.hidden = name == "env" && !understood // env -S 'a command'
		return
	}
	inner := words[start:]
	if name == "xargs" {
		inner = fedByXargs(words[:start], inner)
	}
	p.inner = []part{s.program(words[first:start], inner)}
	if !w.launcher {
		p.hidden = !understood || !allFixed(words[:first]) ||
			slices.ContainsFunc(words[first:start], func(w word) bool { return w.dynamic })
		p.harmless = w.harmless && (name != "env" || first == 1)
		p.names = start + max(1, p.inner[0].names)
	}
}

// skip counts a wrapper's own arguments. Past an option that it does not know,
// the count is only a guess.
func (w wrapper) skip(args []word) (n int, understood bool) {
	understood = true
	for ; n < len(args) && args[n].option(); n++ {
		text := args[n].text
		long, _, _ := strings.Cut(text, "=")
		switch {
		case text == "--":
			return min(n+1+w.operands, len(args)), understood
		case among(w.valued, text):
			n++
		case !among(w.flags, text) && !among(w.valued, long) && !among(w.valued, text[:2]):
			understood = false
		}
	}
	return min(n+w.operands, len(args)), understood
}

// fedByXargs marks where xargs puts its input in a command.
func fedByXargs(own, command []word) []word {
	for i, w := range slices.Backward(own) { // the last -I counts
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

// replaced puts value where a word is mark, and makes unknown any that holds it.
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

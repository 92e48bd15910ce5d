package policy

import (
	"slices"
	"strings"
)

// This file finds the commands that a shell, eval or find is told to run, and records them as the inner parts of that
// command. wrapper.go does the same for programs such as timeout.

// unwrapShell finds what a shell is told to run. It parses an inline script, but does not open a script's file.
func (s shell) unwrapShell(p *part) {
	args := p.words[1:]
	scriptIsArgument := false // The option -c says so.
	scriptIsStdin := false    // The option -s says so.
	optionsAreHarmless := true
	for len(args) > 0 && (args[0].isOption() || strings.HasPrefix(args[0].text, "+")) {
		option := args[0].text
		args = args[1:]
		isShort := !strings.HasPrefix(option, "--")
		if isShort && strings.Contains(option, "c") {
			scriptIsArgument = true
		}
		if isShort && strings.Contains(option, "s") {
			scriptIsStdin = true
		}
		hasOnlyHarmlessLetters := strings.Trim(option[1:], "celuxo") == ""
		if !hasOnlyHarmlessLetters && !inList("--login --norc --noprofile --", option) {
			optionsAreHarmless = false
		}
		takesValue := (isShort && strings.ContainsAny(option, "oO")) || inList("--rcfile --init-file", option)
		if takesValue && len(args) > 0 {
			value := args[0].text
			args = args[1:]
			if !inList("pipefail errexit nounset", value) {
				optionsAreHarmless = false
			}
		}
	}
	shellAndOptions := p.words[:len(p.words)-len(args)]
	switch {
	case len(p.words) == 2 && p.words[1].text == "--version":
		// The shell runs nothing.
	case scriptIsStdin || len(args) == 0 || args[0].text == "-" || isHarmlessDevice(args[0]):
		p.unknown = true // The shell runs whatever its input says.
	case scriptIsArgument:
		s.unwrapScript(p, args[:1])
		p.transparent = optionsAreHarmless && allFixed(shellAndOptions)
		p.minLiteralWords = len(shellAndOptions) + 1 // A pattern must name the script, but not the script's arguments.
	default: // The script is a file, which is treated like any other program.
		p.inner = []part{s.program(nil, args)}
	}
}

// unwrapScript joins some words into a script, and records its commands as the inner parts of p.
func (s shell) unwrapScript(p *part, source []word) {
	p.script = strings.Join(texts(source), " ")
	p.inner = s.readScript(p.script)
	p.unknown = !allFixed(source)
	p.minLiteralWords = len(p.words)
}

// unwrapFind reads the commands that find runs with -exec. In them, "{}" stands for any file that it finds.
func (s shell) unwrapFind(p *part) {
	own, commands := splitFind(p.words[1:])
	for _, command := range commands {
		subshell := s
		if strings.HasSuffix(command[0].text, "dir") {
			subshell.folders = nil // -execdir and -okdir run in the folder of each file that is found.
		}
		anyFile := word{text: "./*", glob: true}
		words := replacePlaceholder(command[1:], "{}", anyFile)
		p.inner = append(p.inner, subshell.program(nil, words))
	}
	if commands != nil {
		p.minLiteralWords = len(p.words)
		p.unknown = slices.ContainsFunc(own, func(w word) bool { return w.dynamic })
	}
}

// splitFind separates find's own arguments from the commands that it runs. Each command starts with its -exec or the
// like.
func splitFind(args []word) (own []word, commands [][]word) {
	for i := 0; i < len(args); i++ {
		if !inList("-exec -execdir -ok -okdir", args[i].text) {
			own = append(own, args[i])
			continue
		}
		start := i
		endsCommand := func(i int) bool { return args[i].text == ";" || (args[i].text == "+" && args[i-1].text == "{}") }
		i++
		for i < len(args) && !endsCommand(i) {
			i++
		}
		commands = append(commands, args[start:i])
	}
	return own, commands
}

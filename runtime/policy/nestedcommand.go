package policy

import (
	"slices"
	"strings"
)

// unwrapShell reads the script that a shell is given, inline or as a file.
func (s shell) unwrapShell(p *part) {
	args := p.words[1:]
	inline := false // The option -c gives the script as an argument.
	piped := false  // The option -s reads the script from stdin.
	plain := true   // Every option is known to be harmless.
	for ; len(args) > 0 && (args[0].option() || strings.HasPrefix(args[0].text, "+")); args = args[1:] {
		text := args[0].text
		short := !strings.HasPrefix(text, "--")
		inline = inline || (short && strings.Contains(text, "c"))
		piped = piped || (short && strings.Contains(text, "s"))
		plain = plain && (inList("--login --norc --noprofile --", text) || strings.Trim(text[1:], "celuxo") == "")
		if len(args) > 1 && ((short && strings.ContainsAny(text, "oO")) || inList("--rcfile --init-file", text)) {
			args = args[1:]
			plain = plain && inList("pipefail errexit nounset", args[0].text)
		}
	}
	plain = plain && allFixed(p.words[:len(p.words)-len(args)])
	switch {
	case len(p.words) == 2 && p.words[1].text == "--version":
	case len(args) == 0 || args[0].text == "-" || isHarmlessDevice(args[0]) || piped:
		p.unknown = true // The shell runs whatever its input says.
	case inline:
		s.unwrapScript(p, args[:1])
		p.transparent = plain
		p.wordsToName -= len(args) - 1
	default:
		p.inner = []part{s.program(nil, args)}
	}
}

// unwrapScript joins some words into a script, and records its commands as the inner parts of p.
func (s shell) unwrapScript(p *part, source []word) {
	p.script = strings.Join(texts(source), " ")
	p.inner = s.script(p.script)
	p.unknown = !allFixed(source)
	p.wordsToName = len(p.words)
}

// unwrapFind reads the commands that find runs with -exec. In them, "{}" stands for any file that it finds.
func (s shell) unwrapFind(p *part) {
	own, commands := splitFind(p.words[1:])
	for _, command := range commands {
		here := s
		if strings.HasSuffix(command[0].text, "dir") {
			here.folders = nil // -execdir and -okdir run in the folder of each file that is found.
		}
		p.inner = append(p.inner, here.program(nil, replaced(command[1:], "{}", word{text: "./*", glob: true})))
	}
	if commands != nil {
		p.wordsToName = len(p.words)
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

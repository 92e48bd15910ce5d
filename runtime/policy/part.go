package policy

import (
	"iter"
	"path"
	"strings"
)

// part is one thing that a request would do: run a program, read or write a
// file, fetch a URL or call a tool. A request is allowed when all its parts are.
type part struct {
	action Action
	env    []word // NAME=value before the program
	words  []word // the program and its arguments; or "read", "edit", "fetch", "scope" or "tool" and its object
	at     dirs

	// obscure is shell that no pattern can vouch for, such as a function.
	obscure bool
	// hidden runs a command that cannot be known, which might be a denied one.
	hidden bool

	// inner is what a wrapper such as timeout or sh -c runs in its turn.
	inner []part
	// script is inner's source, if the wrapper takes it as text.
	script string
	// harmless says that the wrapper needs no permission beyond inner's.
	harmless bool
	// names is how many words a pattern must spell out to vouch for inner too.
	names int
}

func (p part) String() string {
	const most = 200
	text := strings.Join(append(texts(p.env), texts(p.words)...), " ")
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}

// everyPart yields parts and all that they wrap.
func everyPart(parts []part) iter.Seq[part] {
	return func(yield func(part) bool) { visitParts(parts, yield) }
}

func visitParts(parts []part, yield func(part) bool) bool {
	for _, p := range parts {
		if !yield(p) || !visitParts(p.inner, yield) {
			return false
		}
	}
	return true
}

// access is the part for anything but running a program.
func access(action Action, object word, at dirs) part {
	verb := string(action)
	if action == Other {
		verb = "tool"
	}
	object.dynamic = object.dynamic || object.text == ""
	return part{action: action, words: []word{{text: verb}, object}, at: at}
}

// parts breaks a request down.
func (r Request) parts() []part {
	switch r.Action {
	case Execute:
		return r.commandParts()
	case Fetch:
		return []part{access(Fetch, word{text: r.URL}, nil)}
	case Connect:
		return []part{access(Fetch, word{text: r.hostURL()}, nil)}
	case Read, Edit, Scope:
		paths := r.Paths
		if len(paths) == 0 {
			paths = []string{""}
		}
		parts := make([]part, len(paths))
		for i, p := range paths {
			parts[i] = access(r.Action, word{text: p}, dirs{r.Root})
		}
		return parts
	default:
		return []part{access(Other, word{text: r.Tool}, nil)}
	}
}

func (r Request) commandParts() []part {
	parts := r.parse(r.Command)
	if strings.TrimSpace(r.Command) == "" {
		parts = []part{{action: Execute, words: []word{{text: "an unnamed command"}}, hidden: true}}
	}
	if r.Dir != "" && !r.holds(r.start()) {
		// Starting elsewhere needs the same permission as going there.
		parts = append(parts, part{action: Execute, words: []word{{text: "cd"}, {text: r.start()}}})
	}
	return parts
}

// start is the folder in which a command begins.
func (r Request) start() string {
	if path.IsAbs(r.Dir) {
		return path.Clean(r.Dir)
	}
	return path.Join(r.Root, r.Dir)
}

// spellings are the word lists by which a pattern may name a part: a file goes
// by its absolute path and by its path from the workspace's root.
func (r Request) spellings(p part) [][]word {
	if p.action != Read && p.action != Edit {
		return [][]word{p.words}
	}
	var all [][]word
	for _, file := range p.at.resolve(p.words[1]) {
		for _, name := range []string{file, r.short(file), "./" + r.short(file)} {
			all = append(all, []word{p.words[0], {text: name, glob: p.words[1].glob}})
		}
	}
	if all == nil {
		return [][]word{{p.words[0], {dynamic: true}}}
	}
	return all
}

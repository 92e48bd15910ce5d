package policy

import (
	"iter"
	"path"
	"strings"
)

// A part is one thing that a request would do: run a program, read or write a file, fetch a URL or call a tool. A
// request is allowed if all its parts are.
type part struct {
	action Action
	env    []word // env holds the NAME=value words that come before the program.
	// words are the program and its arguments. For other actions they are "read", "edit", "fetch", "scope" or "tool",
	// followed by the object of the action.
	words   []word
	folders dirs // folders are those that a relative path in words may start from.

	// unsupported marks shell syntax that no pattern can allow, such as a function.
	unsupported bool
	// unknown marks a part that runs a command which cannot be known. That command might be a denied one.
	unknown bool

	// inner holds the commands that a wrapper such as timeout or sh -c runs.
	inner []part
	// script is the source of inner, if the wrapper takes it as text.
	script string
	// transparent says that the wrapper needs no permission beyond what inner needs.
	transparent bool
	// minLiteralWords is how many words without a wildcard an allow pattern must start with, for it to allow inner
	// too. For `sudo make install` it is 2, so "sudo make *" allows the inner make, and "sudo *" does not.
	minLiteralWords int
}

// object returns the path, URL or tool that a part acts on. The part's action must not be Execute.
func (p part) object() word { return p.words[1] }

func (p part) String() string {
	const maxLength = 200
	text := strings.Join(append(texts(p.env), texts(p.words)...), " ")
	if len(text) > maxLength {
		return strings.ToValidUTF8(text[:maxLength], "") + "…"
	}
	return text
}

// everyPart yields parts and all that they wrap.
func everyPart(parts []part) iter.Seq[part] {
	return func(yield func(part) bool) { visitParts(parts, yield) }
}

// visitParts does the work of everyPart. It returns false as soon as yield does.
func visitParts(parts []part, yield func(part) bool) bool {
	for _, p := range parts {
		if !yield(p) || !visitParts(p.inner, yield) {
			return false
		}
	}
	return true
}

// accessPart returns the part for any action but running a program.
func accessPart(action Action, object word, folders dirs) part {
	verb := string(action)
	if action == Other {
		verb = "tool"
	}
	if object.text == "" {
		object.dynamic = true // The request does not name its object, so that could be anything.
	}
	return part{action: action, words: []word{{text: verb}, object}, folders: folders}
}

// parts splits a request into its parts.
func (r Request) parts() []part {
	switch r.Action {
	case Execute:
		return r.commandParts()
	case Fetch:
		return []part{accessPart(Fetch, word{text: r.URL}, nil)}
	case Connect:
		return []part{accessPart(Fetch, word{text: r.hostURL()}, nil)}
	case Read, Edit, Scope:
		paths := r.Paths
		if len(paths) == 0 {
			paths = []string{""} // accessPart takes an empty path for one that is not known.
		}
		parts := make([]part, len(paths))
		for i, p := range paths {
			parts[i] = accessPart(r.Action, word{text: p}, dirs{r.Root})
		}
		return parts
	default:
		return []part{accessPart(Other, word{text: r.Tool}, nil)}
	}
}

// commandParts splits an Execute request into its parts.
func (r Request) commandParts() []part {
	parts := r.parse(r.Command)
	if strings.TrimSpace(r.Command) == "" {
		parts = []part{{action: Execute, words: []word{{text: "an unnamed command"}}, unknown: true}}
	}
	if r.Dir != "" && !r.isOwnPath(r.startFolder()) {
		// A command that starts in another folder needs the same permission as a cd to that folder.
		parts = append(parts, part{action: Execute, words: []word{{text: "cd"}, {text: r.startFolder()}}})
	}
	return parts
}

// startFolder returns the folder in which a command begins.
func (r Request) startFolder() string {
	if path.IsAbs(r.Dir) {
		return path.Clean(r.Dir)
	}
	return path.Join(r.Root, r.Dir)
}

// spellings returns each way in which a pattern may name a part. A file can be named by its absolute path, and by its
// path from the workspace's root.
func (r Request) spellings(p part) [][]word {
	if p.action != Read && p.action != Edit {
		return [][]word{p.words}
	}
	verb, object := p.words[0], p.object()
	var all [][]word
	for _, file := range p.folders.resolve(object) {
		for _, name := range []string{file, r.relativePath(file), "./" + r.relativePath(file)} {
			all = append(all, []word{verb, {text: name, glob: object.glob}})
		}
	}
	if all == nil { // The path is not known.
		return [][]word{{verb, {dynamic: true}}}
	}
	return all
}

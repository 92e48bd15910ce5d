package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/text"
)

// Dir returns the folder of the user's own configuration. It is empty if neither XDG_CONFIG_HOME nor
// HOME is an absolute path.
func Dir(env []string) string {
	if base := proc.Getenv(env, "XDG_CONFIG_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "muster")
	}
	if home := proc.Getenv(env, "HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, ".config", "muster")
	}
	return ""
}

// path names a file. A relative path starts at the folder of the configuration file that it is written in.
type path struct {
	form.Pos
	text string
}

func (p *path) Read(n *form.Node) (err error) {
	p.Pos = n.Pos
	p.text, err = n.Scalar()
	return err
}

// resolve returns the absolute path, or "" if the path is not set.
func (p path) resolve(env []string) string {
	name := expandHome(p.text, env)
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(p.File), name)
}

// expandHome expands a leading ~/ to the home folder.
func expandHome(word string, env []string) string {
	if strings.HasPrefix(word, "~/") {
		return proc.Getenv(env, "HOME") + word[1:]
	}
	return word
}

// argv is a program and its arguments. It is run without a shell.
type argv struct {
	form.Pos
	words []string
}

func (a *argv) Read(n *form.Node) (err error) {
	a.Pos = n.Pos
	if n.Kind == form.Scalar {
		a.words, err = shellWords(n.Text)
	} else {
		err = form.Decode(n, &a.words)
	}
	if err == nil && (len(a.words) == 0 || a.words[0] == "") {
		return errors.New("the command is empty: name a program")
	}
	return err
}

func (*argv) Schema() *jsonschema.Schema { return form.Schema[[]string]() }

// resolve expands ~/ in each word, and makes a relative path to the program absolute. That path starts at the folder of
// the configuration file and not at a workspace, where an agent could replace the program. A program's name without a
// slash is left to be found on the PATH.
func (a argv) resolve(env []string) []string {
	words := slices.Clone(a.words)
	for i, word := range words {
		words[i] = expandHome(word, env)
		if i == 0 && strings.Contains(word, "/") {
			words[i] = path{Pos: a.Pos, text: word}.resolve(env)
		}
	}
	return words
}

// shellWords splits a command at spaces and removes its quotes. It refuses operators, variables, substitutions and
// brace expansions. A glob is kept as text.
func shellWords(command string) ([]string, error) {
	errNeedsShell := fmt.Errorf(
		`%s is more than words and quotes: give a list, such as [sh, -c, "COMMAND"]`,
		form.Quote(command),
	)
	// The shell parser recurses at each opening bracket, so too many would overflow the stack.
	const maxBrackets = 1000
	brackets := strings.Count(command, "(") + strings.Count(command, "{") + strings.Count(command, "[")
	if brackets > maxBrackets {
		return nil, errNeedsShell
	}
	var words []*syntax.Word
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(command)) {
		if err != nil || !isLiteral(word.Parts) {
			return nil, errNeedsShell
		}
		if hasBraceExpansion := syntax.SplitBraces(word); hasBraceExpansion {
			return nil, errNeedsShell
		}
		words = append(words, word)
	}
	// With HOME set to ~, a tilde expands to itself. It is left for [argv.resolve].
	return expand.Fields(&expand.Config{Env: expand.ListEnviron("HOME=~")}, words...)
}

// isLiteral reports whether a shell word is only text and quotes, with nothing to expand.
func isLiteral(parts []syntax.WordPart) bool {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
		case *syntax.DblQuoted:
			if !isLiteral(part.Parts) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

// readFile returns the text of a file of up to 1 MiB. It opens only a regular file, and reads no more than the file's
// stated size, so that a pipe or a device cannot make it block.
func readFile(name string) (string, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return "", withoutPath(err)
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > core.MaxText:
		return "", errors.New("it is over the limit of 1 MiB")
	}
	f, err := os.Open(name)
	if err != nil {
		return "", withoutPath(err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, info.Size()))
	return text.Decode(data), withoutPath(err)
}

// withoutPath removes the path from an error, for a caller that names the file itself.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

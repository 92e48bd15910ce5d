package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/core"
)

// sandbox is the key `sandbox`: auto, off, or a mapping of lists.
type sandbox struct {
	off   *bool // off is nil if the key was a mapping, which leaves an earlier layer's choice as it is.
	lists sandboxLists
}

type sandboxLists struct {
	Read  []sandboxPath     `key:"read" merge:"add" doc:"Files, folders and sockets that agents and checks may read."`
	Write []sandboxPath     `key:"write" merge:"add" doc:"Files and folders that they may write."`
	Env   []variablePattern `key:"env" merge:"add" doc:"Secret variables that they get. A name may hold *."`
	Hosts []host            `key:"hosts" merge:"add" doc:"Hosts that they may reach, such as docs.rs or localhost:5432."`
}

func (s *sandbox) Read(n *form.Node) error {
	if n.Kind == form.Mapping {
		return form.DecodeAt(n, &s.lists, "sandbox")
	}
	if strings.EqualFold(n.Text, "auto") {
		s.off = new(false)
		return nil
	}
	on, err := n.Bool()
	if err != nil {
		return n.Want("auto, off, or a mapping with read, write, env and hosts")
	}
	s.off = new(!on)
	return nil
}

// Merge adds up the lists of two layers. If the later layer says auto or off, that replaces the earlier choice.
func (s *sandbox) Merge(later any) {
	override := later.(sandbox)
	s.lists = form.Overlay(s.lists, override.lists)
	if override.off != nil {
		s.off = override.off
	}
}

func (*sandbox) Schema() *jsonschema.Schema {
	modes := &jsonschema.Schema{Enum: []any{"auto", "off", true, false}}
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{modes, form.Schema[sandboxLists]()}}
}

func (s *sandbox) isOff() bool { return orZero(s.off) }

// loosens reports whether the key turns the sandbox off, or adds to any of its lists.
func (s *sandbox) loosens() bool { return s.isOff() || !s.resolve().IsZero() }

func (s *sandbox) resolve() core.Sandbox {
	l := s.lists
	return core.Sandbox{Read: distinct(l.Read), Write: distinct(l.Write), Env: distinct(l.Env), Hosts: distinct(l.Hosts)}
}

// sandboxPath is absolute, starts with ~ or a variable, or is relative to the top of the checkout.
type sandboxPath string

func (p *sandboxPath) Read(n *form.Node) error {
	return readValidText(n, p, func(text string) error {
		switch {
		case text == "" || strings.Contains(text, "\x00"):
			return errors.New("expected a path")
		case strings.Contains(text, ", "):
			return fmt.Errorf("%s reads as one path: write several as [a, b]", form.Quote(text))
		case strings.Contains(text, "*"):
			return fmt.Errorf("%s is a glob: name the folder, which covers all that is in it", form.Quote(text))
		case filepath.Clean(text) == "/":
			return errors.New("the whole file system cannot be opened: name folders, or set `sandbox: off`")
		}
		return nil
	})
}

// variablePattern is the name of an environment variable, in which * stands for any text.
type variablePattern string

var validVariablePattern = regexp.MustCompile(`^[^\s=,$\[\]\\?]+$`)

func (v *variablePattern) Read(n *form.Node) error {
	return readValidText(n, v, func(text string) error {
		if !validVariablePattern.MatchString(text) {
			return fmt.Errorf("%s is not the name of a variable: give the name alone, such as API_KEY", form.Quote(text))
		}
		return nil
	})
}

// host is a host's name or address. It may leave out the port if it is reached by HTTP or HTTPS, unless it is
// localhost, 127.0.0.1 or ::1.
type host string

func (h *host) Read(n *form.Node) error {
	return readValidText(n, h, func(text string) error {
		u, err := url.Parse("//" + text)
		isOnlyHost := err == nil && u.Host == text && u.Hostname() != ""
		afterWildcard := strings.TrimPrefix(text, "*.") // A * may come only at the start, before a domain.
		if !isOnlyHost || strings.ContainsAny(afterWildcard, "*,") || u.Hostname() == "*." {
			return fmt.Errorf("%s is not a host: write docs.rs, *.example.com or localhost:5432", form.Quote(text))
		}
		if u.Port() == "" && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname()) {
			return fmt.Errorf("%s needs a port, such as localhost:5432", form.Quote(text))
		}
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if u.Port() != "" && (err != nil || port == 0) {
			return fmt.Errorf("the port of %s is not from 1 to 65535", form.Quote(text))
		}
		return nil
	})
}

func savedSandboxFile(state string) string { return filepath.Join(state, "sandbox.jsonl") }

// SaveSandbox saves entries that [Load] will add to the sandbox's lists in this repository. state is the repository's
// state folder.
func SaveSandbox(state string, opened core.Sandbox) error {
	line, err := json.Marshal(opened)
	if err != nil {
		return err
	}
	// The text starts with a line break, in case an editor saved the file without one at the end.
	return appendTo(savedSandboxFile(state), "\n"+string(line)+"\n")
}

// savedSandbox returns all that SaveSandbox has saved.
func savedSandbox(state string) (saved core.Sandbox, err error) {
	if state == "" {
		return saved, nil
	}
	text, err := readFile(savedSandboxFile(state))
	if errors.Is(err, fs.ErrNotExist) {
		return saved, nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	for err == nil && decoder.More() {
		var opened core.Sandbox
		err = decoder.Decode(&opened)
		saved = saved.Plus(opened)
	}
	if err != nil {
		return saved, core.Invalidf("cannot read the saved sandbox settings in %s: %v", savedSandboxFile(state), err)
	}
	return saved, nil
}

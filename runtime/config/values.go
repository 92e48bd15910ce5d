package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/policy"
)

// This file has the types of single values. Each has a Read method, with which package form decodes and validates it.

// readValidText stores a scalar in *into, without the spaces around it, and checks it with validate.
func readValidText[T ~string](n *form.Node, into *T, validate func(string) error) error {
	text, err := n.Scalar()
	if err != nil {
		return err
	}
	*into = T(strings.TrimSpace(text))
	// Text pasted from a web page may hold a no-break space, and a rule with one would never match.
	// If a quotation mark comes anywhere before it, it may be part of quoted text, so it is allowed.
	before, _, hasNoBreakSpace := strings.Cut(string(*into), "\u00a0")
	if hasNoBreakSpace && !strings.ContainsAny(before, `'"`) {
		return fmt.Errorf("%s holds a no-break space: type a plain one", form.Quote(text))
	}
	return validate(string(*into))
}

// script is a shell command. It may be empty, to turn off a command of an earlier layer.
type script string

func (s *script) Read(n *form.Node) error {
	return readValidText(n, s, func(string) error { return nil })
}

// check is a shell command that must succeed.
type check struct {
	form.Pos
	command string
}

func (c *check) Read(n *form.Node) error {
	c.Pos = n.Pos
	return readValidText(n, &c.command, func(command string) error {
		if command == "" {
			return errors.New("a check is empty: give a command or leave it out")
		}
		return nil
	})
}

func commands(checks []check) (list []string) {
	for _, c := range checks {
		list = append(list, c.command)
	}
	return list
}

// glob is a path or a glob pattern, relative to the repository's root.
type glob string

func (g *glob) Read(n *form.Node) error {
	return readValidText(n, g, func(text string) error {
		// A comma may be meant if the glob has alternatives, as in {a, b}.
		if strings.Contains(text, ", ") && !strings.Contains(text, "{") {
			return fmt.Errorf("%s reads as one path: write several as [a, b], or a comma in a name as ?", form.Quote(text))
		}
		return policy.ValidScope(text)
	})
}

// pattern is a permission rule.
type pattern string

func (p *pattern) Read(n *form.Node) error {
	return readValidText(n, p, func(text string) error {
		if strings.Contains(text, ", ") && !strings.ContainsAny(text, `'"`) {
			return fmt.Errorf(
				"%s reads as one pattern: write several as [a, b], or quote the word that ends in a comma",
				form.Quote(text),
			)
		}
		return policy.ValidPattern(text)
	})
}

// program is the name of a program, without arguments.
type program string

func (p *program) Read(n *form.Node) error {
	return readValidText(n, p, func(text string) error {
		if text == "" || strings.ContainsAny(text, ", \t\n") {
			return fmt.Errorf(
				"%s is not one program: write several as [go, git], and a rule about arguments under permissions",
				form.Quote(text),
			)
		}
		return nil
	})
}

// address is an HTTP URL.
type address string

func (a *address) Read(n *form.Node) error {
	return readValidText(n, a, func(text string) error {
		switch u, err := url.Parse(text); {
		case err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https"):
			return errors.New("expected a URL that starts with https:// or http://")
		case u.User != nil:
			return errors.New(
				"the URL holds a login, which would be stored with each run: pass it as ${NAME} in env or headers",
			)
		}
		return nil
	})
}

// onOff is the value of a key that is on unless a file turns it off.
type onOff struct{ off bool }

func (s *onOff) Read(n *form.Node) error {
	on, err := n.Bool()
	if err != nil {
		return n.Want("on or off")
	}
	s.off = !on
	return nil
}

func (*onOff) Schema() *jsonschema.Schema {
	return &jsonschema.Schema{Enum: []any{"on", "off", true, false}}
}

// verdict is the value of permissions.default.
type verdict policy.Verdict

func (v *verdict) Read(n *form.Node) error {
	switch word := policy.Verdict(strings.ToLower(n.Text)); word {
	case policy.Auto, policy.Ask, policy.Allow, policy.Deny:
		*v = verdict(word)
		return nil
	}
	return n.Want("auto, ask, allow or deny")
}

func (*verdict) Schema() *jsonschema.Schema {
	return &jsonschema.Schema{Enum: []any{policy.Auto, policy.Ask, policy.Allow, policy.Deny}}
}

// duration is a positive length of time, written as "90s", "1h 30m", "20 minutes" or a number of seconds.
type duration time.Duration

// spelledUnit matches a unit that is spelled out or follows a space, such as " minutes" or " h". One of its groups
// captures the letter that [time.ParseDuration] takes.
var spelledUnit = regexp.MustCompile(`\s*(?:(h)(?:ours?|rs?)|(m)in(?:ute)?s?|(s)ec(?:ond)?s?)\s*|\s+([hms])`)

func (d *duration) Read(n *form.Node) error {
	*d = duration(parseDuration(n.Text))
	if *d == 0 {
		return n.Want("a time above zero, such as 90s, 20m or 1h30m")
	}
	return nil
}

// parseDuration reads any of the forms that [duration] takes. It returns zero for a text that is not valid.
func parseDuration(text string) time.Duration {
	text = strings.ToLower(strings.TrimSpace(text))
	text = spelledUnit.ReplaceAllString(text, "$1$2$3$4")
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	var sum time.Duration
	for part := range strings.FieldsSeq(text) {
		length, err := time.ParseDuration(part)
		if err != nil || length < 0 {
			return 0
		}
		sum += length
		if overflowed := sum < length; overflowed {
			return 0
		}
	}
	return sum
}

func (*duration) Schema() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "number"}}
}

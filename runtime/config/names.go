package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/core"
)

// name is the name of a provider, a tier or the like, in lower case.
type name string

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (s *name) ReadName(text string) error {
	if !plainName.MatchString(text) {
		return fmt.Errorf("the name %s must be 1 to 64 of the letters A to Z, digits, _ and -", form.Quote(text))
	}
	*s = name(strings.ToLower(text))
	return nil
}

// agentName is a name under which a role's other spellings are the role.
type agentName string

func (s *agentName) ReadName(text string) error {
	*s = agentName(core.AgentNamed(text))
	return new(name).ReadName(text)
}

// variable is the name of an environment variable or a header.
type variable string

func (s *variable) ReadName(text string) error {
	if text == "" || strings.ContainsAny(text, "= \t\n\x00") {
		return fmt.Errorf("%s is not a name: write `NAME: value`", form.Quote(text))
	}
	*s = variable(text)
	return nil
}

// ref is a mention of something that is defined elsewhere, in lower case.
type ref struct {
	form.Pos
	text string
}

func mention(at form.Pos, text string) ref { return ref{at, strings.ToLower(strings.TrimSpace(text))} }

func (r *ref) Read(n *form.Node) error {
	text, err := n.Scalar()
	*r = mention(n.Pos, text)
	return err
}

func (r ref) set() bool { return r.text != "" }

func (r ref) differs(other ref) bool { return r.set() && other.set() && r.text != other.text }

func (r ref) unknown(what string, known []string) error {
	return r.Errorf("%s", form.Unknown(what, r.text, known))
}

// namesOf lists a map's keys in order, so that the same files always give the same error.
func namesOf[K ~string, V any](m map[K]V) []string { return texts(slices.Sorted(maps.Keys(m))) }

func texts[T ~string](list []T) (plain []string) {
	for _, text := range list {
		plain = append(plain, string(text))
	}
	return plain
}

func byText[K ~string, V any](m map[K]V) map[string]V {
	if len(m) == 0 {
		return nil
	}
	plain := make(map[string]V, len(m))
	for key, value := range m {
		plain[string(key)] = value
	}
	return plain
}

func orZero[T any](p *T) T { return *cmp.Or(p, new(T)) }

// distinct keeps the first of each text.
func distinct[T ~string](list []T) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(texts(list), func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

package config

import (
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

// agentName is the name of an agent, in lower case. A synonym for a role is read as the role's own name, so "crafter"
// becomes "executor".
type agentName string

func (s *agentName) ReadName(text string) error {
	*s = agentName(core.CanonicalName(text))
	return new(name).ReadName(text) // This only validates the text.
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

// ref is the name, in lower case, of something that is defined elsewhere in the configuration. It keeps its position
// for error messages.
type ref struct {
	form.Pos
	text string
}

func newRef(at form.Pos, text string) ref {
	return ref{Pos: at, text: strings.ToLower(strings.TrimSpace(text))}
}

func (r *ref) Read(n *form.Node) error {
	text, err := n.Scalar()
	*r = newRef(n.Pos, text)
	return err
}

// isSet reports whether the reference was given.
func (r ref) isSet() bool { return r.text != "" }

// differs reports whether both references are set, and name different things.
func (r ref) differs(other ref) bool { return r.isSet() && other.isSet() && r.text != other.text }

// unknown returns the error for a reference that names nothing. It suggests the nearest known name. kind is what the
// reference should name, such as "tier".
func (r ref) unknown(kind string, known []string) error {
	return r.Errorf("%s", form.Unknown(kind, r.text, known))
}

// sortedKeys lists a map's keys in order, so that the same files always give the same error.
func sortedKeys[K ~string, V any](m map[K]V) []string { return toStrings(slices.Sorted(maps.Keys(m))) }

func toStrings[T ~string](list []T) (plain []string) {
	for _, text := range list {
		plain = append(plain, string(text))
	}
	return plain
}

func withStringKeys[K ~string, V any](m map[K]V) map[string]V {
	if len(m) == 0 {
		return nil
	}
	plain := make(map[string]V, len(m))
	for key, value := range m {
		plain[string(key)] = value
	}
	return plain
}

// orZero returns what p points to, or the zero value if p is nil.
func orZero[T any](p *T) T {
	if p == nil {
		var zero T
		return zero
	}
	return *p
}

// distinct removes duplicates, and keeps the order.
func distinct[T ~string](list []T) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(toStrings(list), func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

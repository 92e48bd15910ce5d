package policy

import (
	"errors"
	"io"
)

func Decide(Rules, Request) Ruling                                                      { return Ruling{Ask, "no rule decides it"} }
func Suggest(Rules, Request) []string                                                   { return nil }
func Denied(deny []string, command string) (pattern string, denied bool)                { return "", false }
func ValidPattern(pattern string) error                                                 { return nil }
func IsLockfile(path string) bool                                                       { return false }
func IsManifest(path string) bool                                                       { return false }
func Manifests(lockfile string, files []string, read func(path string) []byte) []string { return nil }

type Rule string

const (
	Secret        Rule = "secret"
	ProtectedPath Rule = "protected"
	TestsRemoved  Rule = "tests"
)

type Finding struct {
	Rule   Rule
	Path   string
	Line   int
	Detail string
	Tests  []string
}

func (f Finding) String() string                               { return f.Detail }
func Inspect(diff io.Reader) ([]Finding, error)                { return nil, errors.ErrUnsupported }
func Foreseen(f Finding, taskText string, scope []string) bool { return false }
func Mask(text string) string                                  { return text }

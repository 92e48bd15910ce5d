package policy

import (
	"errors"
	"io"
)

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

// Package lazy compiles regular expressions when they are first used. Every muster command loads every package, so
// compiling them all at the start would slow down the commands that use none.
package lazy

import (
	"regexp"
	"sync"
)

// A Pattern returns its regular expression, which it compiles on the first call. It is safe for concurrent use.
type Pattern func() *regexp.Regexp

// Regexp returns the Pattern for an expression. If the expression is invalid, calling the Pattern panics.
func Regexp(expression string) Pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

//go:build go1.28

package lazyinit

// Lexers does nothing. The way in which lazyinit.go postpones initialisation relies on the runtime's internals, and has
// not been verified with this version of Go. The libraries are therefore initialised when the program starts.
func Lexers() {}

// Markdown does nothing, for the same reason.
func Markdown() {}

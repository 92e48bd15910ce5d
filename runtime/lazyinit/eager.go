//go:build go1.28

package lazyinit

// Lexers has nothing to do, because with this version of Go the libraries are initialised when the program starts.
func Lexers() {}

// Markdown has nothing to do, for the same reason.
func Markdown() {}

package core

import (
	"fmt"
	"strings"
)

// InvalidError is a refusal of the input itself: something unknown, malformed
// or past a limit. Any other error means that the run's state forbids the command.
type InvalidError string

func (e InvalidError) Error() string { return string(e) }

// Invalidf formats an [InvalidError].
func Invalidf(format string, args ...any) error {
	return InvalidError(fmt.Sprintf(format, args...))
}

// checkText refuses a text that is blank or too long. The error calls it by the name in what.
func checkText(what, text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return Invalidf("%s is empty", what)
	case len(text) > MaxText:
		return Invalidf("%s is over the limit of 1 MiB", what)
	}
	return nil
}

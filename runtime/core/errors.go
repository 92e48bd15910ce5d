package core

import (
	"cmp"
	"fmt"
	"strings"
)

// InvalidError says that a command's input is unknown, malformed or past a limit. Any other error means that the run's
// state forbids the command.
type InvalidError string

func (e InvalidError) Error() string { return string(e) }

// Invalidf formats an [InvalidError].
func Invalidf(format string, args ...any) error {
	return InvalidError(fmt.Sprintf(format, args...))
}

// firstError returns the first of the errors that is not nil, or nil.
func firstError(errs ...error) error { return cmp.Or(errs...) }

// checkText refuses a text that is blank or too long. The label, such as "the goal", names the text in the error.
func checkText(label, text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return Invalidf("%s is empty", label)
	case len(text) > MaxText:
		return Invalidf("%s is over the limit of 1 MiB", label)
	}
	return nil
}

// checkOptionalText is like checkText for a text that may be left out.
func checkOptionalText(label, text string) error {
	if len(text) > MaxText {
		return checkText(label, text)
	}
	return nil
}

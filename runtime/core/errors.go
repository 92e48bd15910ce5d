package core

import "fmt"

// InvalidError is a refusal of the input itself: something unknown, malformed
// or past a limit. Any other error means that the run's state forbids the command.
type InvalidError string

func (e InvalidError) Error() string { return string(e) }

// Invalidf formats an [InvalidError].
func Invalidf(format string, args ...any) error {
	return InvalidError(fmt.Sprintf(format, args...))
}

// Package panics turns a panic into an error. A goroutine that works for one effect uses it, so that a bug there fails
// that effect and does not end the daemon.
package panics

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Report logs the value that recover returned, with the stack, and returns an error for the user.
func Report(cause any) error {
	slog.Error("recovered from a panic", "panic", cause, "stack", string(debug.Stack()))
	return fmt.Errorf("muster met a bug of its own, and its log has the details: %v", cause)
}

// Catch calls work and returns its error. If work panics, Catch returns the panic as an error.
func Catch(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Report(cause)
		}
	}()
	return work()
}

// WithCatch returns a function that calls work with [Catch], as an errgroup needs.
func WithCatch(work func() error) func() error {
	return func() error { return Catch(work) }
}

// Logged returns a function that calls work. If work panics, the function logs the panic and returns normally.
func Logged(work func()) func() {
	return func() {
		_ = Catch(func() error {
			work()
			return nil
		})
	}
}

// Package wait has the sleep that a context can cut short, which the standard library lacks.
package wait

import (
	"context"
	"time"
)

// For returns after a time, or once ctx ends. The error is that of ctx.
func For(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err()
}

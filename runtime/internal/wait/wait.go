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

// clockCheck is how often Until looks at the clock. One long timer would not do, because Go's timers stand still while
// a laptop sleeps.
const clockCheck = time.Minute

// Until returns at a time on the calendar, or once ctx ends. The error is that of ctx.
func Until(ctx context.Context, at time.Time) error {
	for {
		left := time.Until(at.Round(0)) // Round drops the monotonic reading, which would ignore a sleep.
		err := For(ctx, min(left, clockCheck))
		if err != nil || left <= 0 {
			return err
		}
	}
}

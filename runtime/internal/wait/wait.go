// Package wait has functions that sleep until a time has passed or a context has ended.
package wait

import (
	"context"
	"time"
)

// For returns after the duration d, or once ctx ends. It returns ctx.Err().
func For(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err()
}

// clockCheckInterval is how often Until reads the clock. One long timer would fire late, because Go's timers stop while
// a laptop is suspended.
const clockCheckInterval = time.Minute

// Until returns when the wall clock reaches at, or once ctx ends. It returns ctx.Err().
func Until(ctx context.Context, at time.Time) error {
	for {
		left := time.Until(at.Round(0)) // Round drops the monotonic reading, which stops during a suspend.
		err := For(ctx, min(left, clockCheckInterval))
		if err != nil || left <= 0 {
			return err
		}
	}
}

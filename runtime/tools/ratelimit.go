package tools

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"
)

// A model makes at most a few calls a second, so only a program in a loop reaches these limits.
const (
	callBurst      = 2000
	callsPerSecond = 200
	// longestWait is how long a call may wait. It also limits how many calls can be waiting.
	longestWait = 2 * time.Second
)

var errTooFast = fmt.Errorf(
	"you are making more than %d calls a second, so this one was not carried out: wait for the others, then repeat it",
	callsPerSecond,
)

// callLimiter limits the rate of one agent's calls. Closing calls have a limit of their own, so that other calls cannot
// delay the one that hands in the work.
type callLimiter struct{ ordinary, closing *rate.Limiter }

func newCallLimiter() callLimiter {
	return callLimiter{
		ordinary: rate.NewLimiter(callsPerSecond, callBurst),
		closing:  rate.NewLimiter(callsPerSecond, callBurst),
	}
}

// wait returns when a call of the named tool may go ahead. If that would take too long, it returns an error at once.
func (l callLimiter) wait(ctx context.Context, name string) error {
	limiter := l.ordinary
	index := indexOfTool(table(), name)
	if index >= 0 && table()[index].closing {
		limiter = l.closing
	}
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	if limiter.Wait(ctx) != nil {
		return errTooFast
	}
	return nil
}

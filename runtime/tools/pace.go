package tools

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"
)

// A model makes a few calls a second at most, so only a program in a loop meets these.
const (
	callBurst      = 2000
	callsPerSecond = 200
	longestWait    = 2 * time.Second // so at most this many seconds' worth of calls are waiting
)

var errTooFast = fmt.Errorf(
	"you are making more than %d calls a second, so this one was not carried out: wait for the others, then repeat it",
	callsPerSecond,
)

// pace limits one agent's calls. Closing calls are counted apart, so that no
// flood of others can hold up the one that hands in the work.
type pace struct{ usual, closing *rate.Limiter }

func newPace() pace {
	return pace{rate.NewLimiter(callsPerSecond, callBurst), rate.NewLimiter(callsPerSecond, callBurst)}
}

// await returns when a call of the named tool may go ahead, or at once if that is too far off.
func (p pace) await(ctx context.Context, name string) error {
	limiter := p.usual
	if i := index(table(), name); i >= 0 && table()[i].closing {
		limiter = p.closing
	}
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	if limiter.Wait(ctx) != nil {
		return errTooFast
	}
	return nil
}

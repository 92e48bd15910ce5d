package api

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A daemon that is lost this many times running, each within a steady spell, will not get better.
const (
	maxLosses   = 20
	steadySpell = time.Minute
)

// Persist repeats an attempt for as long as it fails because the daemon went
// away, calling mend before each repeat.
func Persist(mend, attempt func() error) error {
	began, err := time.Now(), attempt()
	for losses := 0; errors.Is(err, ErrGone); losses++ {
		if time.Since(began) > steadySpell {
			losses = 0
		}
		if losses == maxLosses {
			return fmt.Errorf("gave up after losing the daemon %d times: %w", maxLosses, err)
		}
		began = time.Now()
		err = mend()
		if err == nil {
			err = attempt()
		}
	}
	return err
}

// Query is Do for a call that changes nothing, and so is made again if the daemon is lost meanwhile.
func (c Call[Req, Reply]) Query(ctx context.Context, client *Client, req Req) (reply Reply, err error) {
	err = Persist(func() error { return client.Connect(ctx) }, func() error {
		reply, err = c.Do(ctx, client, req)
		return err
	})
	return reply, err
}

package api

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A client gives up after it has tried to reconnect maxReconnects times in a row, and lost the daemon again within
// stableTime each time.
const (
	maxReconnects = 20
	stableTime    = time.Minute
)

// RetryWhileGone repeats an attempt while it fails with [ErrGone], within the limit of maxReconnects. It calls
// reconnect before each repeat, and treats an error from reconnect like one from the attempt.
func RetryWhileGone(reconnect, attempt func() error) error {
	began := time.Now()
	err := attempt()
	for reconnects := 0; errors.Is(err, ErrGone); reconnects++ {
		if time.Since(began) > stableTime {
			reconnects = 0
		}
		if reconnects == maxReconnects {
			return fmt.Errorf("gave up after %d tries to reconnect: %w", maxReconnects, err)
		}
		began = time.Now()
		err = reconnect()
		if err == nil {
			err = attempt()
		}
	}
	return err
}

// Query is like Do, but if no daemon answers, it starts one and repeats the call. Use it only for calls that change
// nothing.
func (c Call[Req, Reply]) Query(ctx context.Context, client *Client, req Req) (reply Reply, err error) {
	reconnect := func() error { return client.Connect(ctx) }
	err = RetryWhileGone(reconnect, func() error {
		reply, err = c.Do(ctx, client, req)
		return err
	})
	return reply, err
}

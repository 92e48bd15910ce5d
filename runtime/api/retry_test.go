package api

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestGivingUpSaysHowOftenTheClientReconnected(t *testing.T) {
	reconnects := 0
	reconnect := func() error {
		reconnects++
		return nil
	}
	err := RetryWhileGone(reconnect, func() error { return ErrGone })
	want := fmt.Sprintf("after %d tries to reconnect", reconnects)
	if !errors.Is(err, ErrGone) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want ErrGone %s", err, want)
	}
}

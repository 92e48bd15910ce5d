package acp

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// recorder is a Handler that keeps what it is given.
type recorder struct {
	// decide answers permission requests, and answer answers questions. If one is nil, the recorder refuses.
	decide func(context.Context, Request) bool
	answer func(Question) (string, bool)

	mu       sync.Mutex
	updates  []Update
	requests []Request
}

func (r *recorder) Updates(updates []Update) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.updates = append(r.updates, updates...)
}

func (r *recorder) Permit(ctx context.Context, request Request) bool {
	r.mu.Lock()
	r.requests = append(r.requests, request)
	r.mu.Unlock()
	return r.decide != nil && r.decide(ctx, request)
}

func (r *recorder) Elicit(_ context.Context, q Question) (string, bool) {
	if r.answer == nil {
		return "", false
	}
	return r.answer(q)
}

// takeRequests returns the permission requests since it was last called.
func (r *recorder) takeRequests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := slices.Clone(r.requests)
	r.requests = nil
	return requests
}

func updatesOfType[T Update](r *recorder) []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	var found []T
	for _, u := range r.updates {
		if t, ok := u.(T); ok {
			found = append(found, t)
		}
	}
	return found
}

// said returns the text of all the agent's messages.
func (r *recorder) said() string {
	var text strings.Builder
	for _, m := range updatesOfType[Message](r) {
		text.WriteString(string(m))
	}
	return text.String()
}

func (r *recorder) spent() (usd float64) {
	for _, c := range updatesOfType[Cost](r) {
		usd += c.USD
	}
	return usd
}

func (r *recorder) tokens() (sum Tokens) {
	for _, n := range updatesOfType[Tokens](r) {
		sum.Input += n.Input
		sum.Cached += n.Cached
		sum.Output += n.Output
	}
	return sum
}

// allowAfterCancel is a recorder's decide function. It leaves a request open until the request is cancelled.
func allowAfterCancel(ctx context.Context, _ Request) bool {
	<-ctx.Done()
	return true
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until a condition holds, and fails the test after a minute. what describes the condition.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.After(time.Minute)
	poll := time.Tick(time.Millisecond)
	for !holds() {
		select {
		case <-poll:
		case <-deadline:
			t.Fatal("gave up waiting until", what)
		}
	}
}

func pipeEnds(t testing.TB) (r, w *os.File) {
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() {
		r.Close()
		w.Close()
	})
	return r, w
}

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

// asked returns the requests since it was last called.
func (r *recorder) asked() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := slices.Clone(r.requests)
	r.requests = nil
	return requests
}

func all[T Update](r *recorder) []T {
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

func (r *recorder) said() string {
	var text strings.Builder
	for _, m := range all[Message](r) {
		text.WriteString(string(m))
	}
	return text.String()
}

func (r *recorder) spent() (usd float64) {
	for _, c := range all[Cost](r) {
		usd += c.USD
	}
	return usd
}

func (r *recorder) tokens() (sum Tokens) {
	for _, n := range all[Tokens](r) {
		sum = Tokens{sum.Input + n.Input, sum.Cached + n.Cached, sum.Output + n.Output}
	}
	return sum
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline, poll := time.After(time.Minute), time.Tick(time.Millisecond)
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

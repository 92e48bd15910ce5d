package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"
)

const (
	mailSize  = 1024
	frameTime = 30 * time.Millisecond // between frames that no key asked for
)

// mail is the first of the functions that wait to run in Update.
type mail func()

// finished is what to do once a program that had the terminal has ended.
type finished func()

// post has f run in Update, unless ctx ends first. So a result never reaches a
// view that has moved on. It blocks while the UI is behind.
func (m *model) post(ctx context.Context, f func()) {
	guarded := func() {
		if ctx.Err() == nil {
			f()
		}
	}
	select {
	case m.mail <- guarded:
	case <-ctx.Done():
	}
}

// awaitMail delivers at once after a quiet spell, and otherwise once a frame.
func (m *model) awaitMail(last time.Time) tea.Cmd {
	return func() tea.Msg {
		select {
		case first := <-m.mail:
			time.Sleep(frameTime - time.Since(last))
			return mail(first)
		case <-m.ctx.Done():
			return nil
		}
	}
}

func (m *model) deliver(first mail) {
	first()
	for range len(m.mail) {
		(<-m.mail)()
	}
	m.do(m.awaitMail(time.Now()))
}

// spawn runs work beside Update, where a panic still restores the terminal.
func (m *model) spawn(work func()) {
	m.do(func() tea.Msg {
		work()
		return nil
	})
}

// fetch runs work beside Update, and then done within it.
func fetch[T any](ctx context.Context, m *model, work func() (T, error), done func(T, error)) {
	m.spawn(func() {
		result, err := work()
		m.post(ctx, func() { done(result, err) })
	})
}

// after runs f in Update once a time has passed.
func (m *model) after(ctx context.Context, d time.Duration, f func()) *time.Timer {
	return time.AfterFunc(d, func() { m.post(ctx, f) })
}

// alarm redraws when something on the screen is next due to change.
type alarm struct {
	at    time.Time
	timer *time.Timer
}

func (m *model) setAlarm(at time.Time) {
	if at.Equal(m.alarm.at) {
		return
	}
	if m.alarm.timer != nil {
		m.alarm.timer.Stop()
	}
	m.alarm = (alarm{at: at})
	if !at.IsZero() {
		m.alarm.timer = m.after(m.ctx, at.Sub(m.clock()), func() { m.alarm.at = time.Time{} })
	}
}

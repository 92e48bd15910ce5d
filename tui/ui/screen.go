// Package ui is what screens are built from: the [Screen] interface and its messages, the [Host] that runs
// screens, and the parts that they share, which are lists, pagers and dialogs.
//
// Screens handle one event at a time, under the root's lock. Comments call that being "on the UI's goroutine". The root
// is package tui. After every event it sends a [Layout] to each screen in view, and then draws the screen. A screen
// changes its state and starts work in its key bindings and in Update, never in Draw.
package ui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
)

// Screen is a part of the UI that owns its state.
type Screen interface {
	// Keys lists what the person can do here now. Where bindings share a key, the first enabled one is used.
	Keys() []keys.Binding
	// Update takes a message. A screen ignores the kinds that it has no use for.
	Update(Message)
	// Draw returns rows that fill the area of the latest Layout. It changes nothing but the frame.
	Draw(*Frame) []string
}

// TextScreen is a screen that takes text. Keys that it does not bind come to it as a [Key], and go no further.
type TextScreen interface {
	Screen
	TakesText()
}

// Message is one of the types below.
type Message interface{ message() }

type (
	// Layout comes before every Draw. The screen catches up with its data, and loads what it will show.
	Layout struct {
		Area Rect
		// Focused is false while the keys go elsewhere, such as to a dialog.
		Focused bool
	}
	// Hide says that the screen has gone out of view, so it can stop following what it showed.
	Hide struct{}
	// Move is a key that moves a cursor or scrolls. Negative numbers go up.
	Move struct{ Rows, Pages int }
	// Click is a press of the left mouse button.
	Click struct{ X, Y int }
	// Wheel is a turn of the mouse wheel.
	Wheel struct{ X, Y, Rows int }
	// Key is a key for a [TextScreen].
	Key struct{ tea.KeyPressMsg }
	// Paste is pasted text for a [TextScreen].
	Paste struct{ Text string }
)

func (Layout) message() {}
func (Hide) message()   {}
func (Move) message()   {}
func (Click) message()  {}
func (Wheel) message()  {}
func (Key) message()    {}
func (Paste) message()  {}

// Far is a number of rows that moves to the very start or end.
const Far = 1 << 30

// By returns the move as a number of rows, given the number of rows in a page.
func (m Move) By(page int) int { return m.Rows + m.Pages*max(page, 1) }

// Frame collects what a drawing produces besides its rows.
type Frame struct {
	Now    time.Time   // Now is the moment that the drawing shows. In a replay it lies in the past.
	Cursor *tea.Cursor // Cursor is nil unless a screen wants the terminal's cursor shown.
	// Expires is when something in the drawing, such as an age, will next change. It is zero if nothing will.
	Expires time.Time
}

// ExpireAt asks for another drawing at the time t, or earlier.
func (f *Frame) ExpireAt(t time.Time) {
	if f.Expires.IsZero() || t.Before(f.Expires) {
		f.Expires = t
	}
}

// Age says how long ago something was, and asks for another drawing when that changes.
func (f *Frame) Age(since time.Time) string {
	age := f.Now.Sub(since)
	wholeMinutes := max(age, 0).Truncate(time.Minute)
	f.ExpireAt(since.Add(wholeMinutes + time.Minute))
	return draw.Age(age)
}

// Rect is an area of the terminal.
type Rect struct{ X, Y, W, H int }

// Has reports whether a position lies in the area.
func (r Rect) Has(x, y int) bool { return x >= r.X && x < r.X+r.W && y >= r.Y && y < r.Y+r.H }

// RowInBox converts a row of the terminal to a row inside the box that fills the area. The box's top edge is row -1.
func (r Rect) RowInBox(y int) int { return y - r.Y - 1 }

// CutTop splits off at most the first h rows.
func (r Rect) CutTop(h int) (top, rest Rect) {
	top, rest = r, r
	top.H = min(max(h, 0), r.H)
	rest.Y, rest.H = r.Y+top.H, r.H-top.H
	return top, rest
}

// CutBottom splits off at most the last h rows.
func (r Rect) CutBottom(h int) (rest, bottom Rect) { return r.CutTop(r.H - h) }

// CutLeft splits off at most the first w columns.
func (r Rect) CutLeft(w int) (left, rest Rect) {
	left, rest = r, r
	left.W = min(max(w, 0), r.W)
	rest.X, rest.W = r.X+left.W, r.W-left.W
	return left, rest
}

package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

const wheelRows = 3

// spot is a place for the mouse. A click gets the position within it.
type spot struct {
	rect
	click  func(x, y int)
	scroll func(by int) // nil: the wheel moves whatever has the focus
}

func (f *frame) onClick(r rect, click func(x, y int)) { f.spots = append(f.spots, spot{r, click, nil}) }

func (f *frame) spotAt(at tea.Mouse) spot {
	for _, s := range slices.Backward(f.spots) {
		if s.has(at.X, at.Y) {
			return s
		}
	}
	return spot{}
}

func (m *model) mouseMode() tea.MouseMode {
	switch {
	case !m.mouse:
		return tea.MouseModeNone
	case m.desk != nil:
		return m.desk.mouseMode()
	}
	return tea.MouseModeCellMotion
}

func (m *model) toggleMouse() {
	m.mouse = !m.mouse
	if m.mouse {
		m.tell("The mouse clicks and scrolls.")
	} else {
		m.tell("The mouse selects text.")
	}
}

// point takes what the mouse did, and reports whether that may change the frame.
func (m *model) point(msg tea.MouseMsg) bool {
	if m.desk != nil {
		if m.dialog == nil {
			m.desk.point(msg)
		}
		return false
	}
	switch at := msg.Mouse(); msg.(type) {
	case tea.MouseClickMsg:
		if s := m.frame.spotAt(at); s.click != nil && m.dialog == nil && at.Button == tea.MouseLeft {
			s.click(at.X-s.x, at.Y-s.y)
		}
	case tea.MouseWheelMsg:
		m.wheel(at)
	default:
		return false
	}
	return true
}

// wheel scrolls what is under the pointer, and leaves the focus where it is.
func (m *model) wheel(at tea.Mouse) {
	scroll := m.frame.spotAt(at).scroll
	if scroll == nil {
		scroll = m.move
	}
	switch at.Button {
	case tea.MouseWheelUp:
		scroll(-wheelRows)
	case tea.MouseWheelDown:
		scroll(wheelRows)
	}
}

package term

import (
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// Tracking says which mouse events a program has asked for.
type Tracking int

// Each level includes those before it.
const (
	NoMouse Tracking = iota
	Presses
	Releases
	Drags
	Moves
)

var trackingModes = map[ansi.Mode]Tracking{
	ansi.ModeMouseX10:         Presses,
	ansi.ModeMouseNormal:      Releases,
	ansi.ModeMouseButtonEvent: Drags,
	ansi.ModeMouseAnyEvent:    Moves,
}

// Tracking returns which mouse events the program wants now.
func (s *Shell) Tracking() Tracking {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tracking()
}

// tracking returns the highest level that the program has turned on. The caller holds s.mu.
func (s *Shell) tracking() (highest Tracking) {
	for mode, level := range trackingModes {
		if s.modes[mode] {
			highest = max(highest, level)
		}
	}
	return highest
}

// SendMouse sends a mouse event to the program, if the program has asked for events of that kind. The emulator itself
// would send every event. The event's position is on the real terminal, where the screen's top left corner is at
// origin. A drag that leaves the screen is reported at the screen's edge.
func (s *Shell) SendMouse(event uv.MouseEvent, origin uv.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := event.Mouse()
	at.X, at.Y = at.X-origin.X, at.Y-origin.Y
	inside := uv.Pos(at.X, at.Y).In(s.vt.Bounds())
	at.X = max(min(at.X, s.vt.Width()-1), 0)
	at.Y = max(min(at.Y, s.vt.Height()-1), 0)
	neededLevel := Presses // The program gets the event only if it has asked for at least this level.
	switch event.(type) {
	case uv.MouseReleaseEvent:
		if !s.modes[ansi.ModeMouseExtSgr] {
			at.Button = uv.MouseNone // The old encoding has no other way to report a release.
		}
		event, neededLevel = uv.MouseReleaseEvent(at), Releases
	case uv.MouseMotionEvent:
		event, neededLevel = uv.MouseMotionEvent(at), Drags
		if at.Button == uv.MouseNone {
			neededLevel = Moves
		}
	default: // A turn of the wheel is reported as a press too.
		event = uv.MouseClickEvent(at)
	}
	// A press outside the screen is dropped, but a release or a motion there is not.
	if s.tracking() >= neededLevel && (inside || neededLevel != Presses) {
		s.vt.SendMouse(event)
	}
}

// Package home is the screen that shows the runs and conversations of every repository: what needs the person, what is
// working, and what has ended since they last looked.
package home

import (
	"slices"
	"time"

	"github.com/muster/muster/runtime/catalog"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/ui"
)

// sameVisit is how long the person may be on other screens before their return counts as a new visit. Without it,
// the runs that ended overnight would all become old as soon as the first was opened.
const sameVisit = 15 * time.Minute

// Routes are the functions that the screen calls to open other screens. A repository is given as the top folder of its
// checkout.
type Routes struct {
	// Open shows a repository. If trace is not empty it shows that run, and if item is not empty that inbox item.
	Open    func(repo string, trace core.TraceID, item core.ItemID)
	NewGoal func(repo string)
}

// Screen is the home screen.
type Screen struct {
	host      *ui.Host
	routes    Routes
	stateHome string

	machine catalog.Machine
	loaded  bool // SetMachine has been called.
	filter  string

	lastVisit time.Time // Runs that ended after this are marked as new.
	hiddenAt  time.Time // hiddenAt is when the screen last went out of view.
	visible   bool
	unsaved   bool // The machine has changed since the time of the visit was last saved.

	list    list
	stale   bool // The list must be built again.
	hasKeys bool // The screen gets the keys, because no dialog is open.
}

// New returns the home screen. It keeps the time of the person's last visit in the folder stateHome.
func New(host *ui.Host, stateHome string, routes Routes) *Screen {
	return &Screen{host: host, routes: routes, stateHome: stateHome}
}

// SetMachine gives the screen what [catalog.Watch] yields.
func (s *Screen) SetMachine(machine catalog.Machine) {
	s.machine = machine
	s.loaded = true
	s.stale = true
	s.unsaved = true
}

// Keys implements [ui.Screen].
func (s *Screen) Keys() []keys.Binding {
	selected, hasSelection := s.list.selected()
	open := func() {
		var item core.ItemID
		if len(selected.run.Inbox) > 0 {
			item = selected.run.Inbox[0].ID
		}
		s.routes.Open(selected.repository, selected.run.Trace, item)
	}
	askFilter := func() {
		s.host.AskFilter("Filter", "Words from a repository, a goal, a state or an id", s.filter, s.setFilter)
	}
	return []keys.Binding{
		keys.OpenRun.Does(open).If(hasSelection),
		keys.NewGoal.Does(func() { s.routes.NewGoal(selected.repository) }).If(hasSelection),
		keys.Filter.Does(askFilter).If(len(s.machine.Repositories) > 0),
		keys.Back.Does(func() { s.setFilter("") }).If(s.filter != ""),
	}
}

func (s *Screen) setFilter(words string) {
	s.filter, s.stale = words, true
	s.list.moved = false // The cursor goes back to the first entry.
}

// Update implements [ui.Screen].
func (s *Screen) Update(msg ui.Message) {
	switch msg := msg.(type) {
	case ui.Layout:
		s.noteVisit()
		s.hasKeys = msg.Focused
		if s.stale || msg.Area.W != s.list.area.W {
			s.list.setEntries(buildEntries(s.machine, s.filter, s.lastVisit), msg.Area)
			s.stale = false
		}
		s.list.layout(msg.Area)
	case ui.Hide:
		s.visible, s.hiddenAt = false, s.host.Now()
	default:
		s.list.update(msg)
	}
}

// noteVisit records that the person is looking at the screen. If it has been out of view for longer than sameVisit, a
// new visit starts, and the runs that ended before the saved visit no longer count as new.
func (s *Screen) noteVisit() {
	now := s.host.Now()
	if !s.visible && now.Sub(s.hiddenAt) > sameVisit {
		s.lastVisit = catalog.LastVisit(s.stateHome)
		s.stale = true
		s.list.moved = false
	}
	s.visible = true
	if s.unsaved {
		s.unsaved = false
		s.host.Fail(s.saveVisit(now))
	}
}

// saveVisit writes the time of this visit, unless no run has ended since the saved one.
func (s *Screen) saveVisit(now time.Time) error {
	saved := catalog.LastVisit(s.stateHome)
	for _, repository := range s.machine.Repositories {
		if slices.ContainsFunc(repository.Runs, func(run catalog.Run) bool { return run.Ended.After(saved) }) {
			return catalog.SetLastVisit(s.stateHome, now)
		}
	}
	return nil
}

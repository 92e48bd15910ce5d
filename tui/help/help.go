// Package help has the screen that lists the keys, and the screen that searches all actions and runs one.
package help

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/ui"
)

const (
	// A row has three columns: an action's keys, its help text and its name.
	keysWidth, nameWidth = 18, 18
	minHelpWidth         = 24
	// widestPage keeps the names near the help texts on a wide terminal.
	widestPage = 116
)

// Screen lists the keys: first those that work on the screen beneath, and then all of them.
type Screen struct {
	host          *ui.Host
	beneath       func() []keys.Binding
	leave, search func()
	pager         ui.Pager
}

// New returns the help screen. The function beneath returns the bindings of the screen that the help covers.
func New(host *ui.Host, beneath func() []keys.Binding, leave, search func()) *Screen {
	return &Screen{host: host, beneath: beneath, leave: leave, search: search}
}

// Keys implements [ui.Screen].
func (s *Screen) Keys() []keys.Binding {
	return []keys.Binding{
		keys.Search.Does(s.search).WithRank(keys.Main),
		keys.Help.Does(s.leave).WithRank(keys.Hidden),
		keys.Back.Does(s.leave),
	}
}

// Update implements [ui.Screen].
func (s *Screen) Update(msg ui.Message) {
	if layout, ok := msg.(ui.Layout); ok {
		// The page is written again when the number of actions that work on the screen beneath changes.
		version := len(usable(s.beneath()))
		s.pager.Layout(ui.Document{Name: "keys", Version: version, Write: s.write}, layout.Area)
	}
	s.pager.Update(msg)
}

// Draw implements [ui.Screen].
func (s *Screen) Draw(*ui.Frame) []string {
	note := draw.Faint.Paint("to remap one, give its name under `keys`")
	return s.pager.Draw(draw.Box{Title: draw.Bold.Paint("Keys"), Note: note, Focused: true})
}

func (s *Screen) write(page *draw.Page) {
	page.Width = min(page.Width, widestPage)
	page.Section("Here")
	for _, binding := range usable(s.beneath()) {
		s.writeAction(page, binding.Action)
	}
	writeMarks(page)
	for _, section := range keys.Sections {
		page.Section(section.Title)
		for _, action := range section.Actions {
			s.writeAction(page, action)
		}
	}
}

// usable lists the enabled bindings, one for each action, with those that a newcomer needs first.
func usable(bindings []keys.Binding) []keys.Binding {
	var enabled []keys.Binding
	for _, binding := range bindings {
		same := func(other keys.Binding) bool { return other.Action == binding.Action }
		if binding.Enabled && !slices.ContainsFunc(enabled, same) {
			enabled = append(enabled, binding)
		}
	}
	// The keys for leaving and for help are always in the footer, so here they come late.
	weight := func(binding keys.Binding) int {
		if binding.Rank == keys.Essential {
			return int(keys.Extra)
		}
		return int(binding.Rank)
	}
	slices.SortStableFunc(enabled, func(a, b keys.Binding) int { return weight(b) - weight(a) })
	return enabled
}

func (s *Screen) writeAction(page *draw.Page, action *keys.Action) {
	helpWidth := page.Width - keysWidth - nameWidth
	if helpWidth < minHelpWidth { // A narrow screen leaves out the action's name.
		helpWidth = page.Width - keysWidth
	}
	const columnGap = 1
	keyNames := draw.Line(strings.Join(s.host.Keys.Of(action), " "))
	keyRows := draw.Wrap(" ", draw.Bold.Paint(keyNames), keysWidth-columnGap)
	helpRows := draw.Wrap("", action.Help, helpWidth-columnGap)
	height := max(len(keyRows), len(helpRows))
	page.Rows = append(page.Rows, draw.Beside(
		draw.Fill(keyRows, keysWidth, height),
		draw.Fill(helpRows, helpWidth, height),
		draw.Fill([]string{draw.Faint.Paint(action.Name)}, page.Width-keysWidth-helpWidth, height),
	)...)
}

func writeMarks(page *draw.Page) {
	page.Section("Marks")
	var marks []string
	for _, status := range []core.TaskStatus{
		core.TaskPending, core.TaskRunning, core.TaskChecking, core.TaskReviewing, core.TaskMerging,
		core.TaskBlocked, core.TaskDone, core.TaskFailed, core.TaskSkipped,
	} {
		marks = append(marks, label.TaskMark(status)+" "+string(status))
	}
	marks = append(marks, "▸ a tool call", label.ArtifactMark+" an artifact", "@name the worker that an agent runs on",
		"≥ some agent reported no cost")
	for _, row := range draw.Flow(marks, page.Width-1) {
		page.Add(" ", row)
	}
}

package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/label"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// statusBar is the top row, and the terminal's title.
type statusBar struct {
	repo      *watch.Repository // repo may be nil.
	run       *watch.Run        // run may be nil.
	elsewhere int               // elsewhere counts the inbox items of other runs.
	demo      bool
}

func (a *app) status() statusBar {
	bar := statusBar{repo: a.repo, elsewhere: len(a.itemsElsewhere()), demo: a.demo}
	switch {
	case a.screen == a.machine.home:
		bar.repo, bar.elsewhere = nil, len(a.machine.inbox)
	case a.run != nil:
		bar.run = a.run.Run
	}
	return bar
}

// priority orders the fields of the bar. When room is short, those with the lowest priority are left out first.
type priority int

const (
	timePriority priority = iota
	quotaPriority
	costPriority
	progressPriority
	elsewherePriority
	flagPriority
	statePriority
	waitPriority
	inboxPriority
	linkPriority
)

// field is a part of the status bar.
type field struct {
	text string
	// short replaces the text when the fields do not fit. If it is empty, the text stays.
	short    string
	priority priority
}

func (s statusBar) draw(frame *ui.Frame, width int) string {
	left := " " + draw.Bold.Paint("muster")
	if s.run != nil && !s.run.Live() {
		left += " " + draw.Magenta.Paint(draw.Reverse.Paint(" replay "))
	}
	if s.demo {
		left += " " + draw.Cyan.Paint("demo: scripted agents")
	}
	var subject string
	if s.repo != nil {
		subject = draw.Line(s.repo.Ready.Project)
	}
	fields := s.alerts()
	if s.run != nil {
		project := cmp.Or(draw.Line(s.run.Project), subject)
		subject = draw.Join(" · ", draw.Faint.Paint(project), draw.Line(s.run.Goal))
		fields = append(s.runFields(frame), fields...)
	}
	// The subject keeps up to a sixth of the width. The spaces around the subject and the fields take four columns.
	subjectWidth := min(draw.Width(subject), width/6)
	room := width - draw.Width(left) - subjectWidth - 4
	return draw.Spread(left+"  "+subject, " "+fitFields(fields, room)+" ", width)
}

// fitFields joins the fields. If they do not fit, it uses their short texts, and then leaves out the least important
// until they fit or two are left.
func fitFields(fields []field, room int) string {
	fields = slices.DeleteFunc(fields, func(f field) bool { return f.text == "" })
	join := func() string {
		var parts []string
		for _, f := range fields {
			parts = append(parts, f.text)
		}
		return strings.Join(parts, "   ")
	}
	if row := join(); draw.Width(row) <= room {
		return row
	}
	for i, f := range fields {
		fields[i].text = cmp.Or(f.short, f.text)
	}
	byPriority := func(a, b field) int { return cmp.Compare(a.priority, b.priority) }
	for draw.Width(join()) > room && len(fields) > 2 {
		least := slices.Index(fields, slices.MinFunc(fields, byPriority))
		fields = slices.Delete(fields, least, least+1)
	}
	return join()
}

func (s statusBar) runFields(frame *ui.Frame) []field {
	run := s.run
	fields := []field{{text: phases(run.State), short: label.RunBadge(run.State), priority: statePriority}}
	if run.Talking() {
		fields[0].text = fields[0].short // A conversation has no plan and no review to show.
	} else if run.Total > 0 {
		progress := fmt.Sprintf("%d/%d", run.Merged, run.Total)
		inWords := progress + draw.Faint.Paint(" merged")
		fields = append(fields, field{text: inWords, short: progress, priority: progressPriority})
	}
	elapsed := draw.Took(run.Ended.Sub(run.Started))
	if !run.State.Ended() {
		elapsed = frame.Age(run.Started)
	}
	now := frame.Now.Local()
	for _, wait := range run.Waits {
		waiting := draw.Yellow.Paint(draw.Line(wait.Describe(now)))
		fields = append(fields, field{text: waiting + ", then goes on by itself", short: waiting, priority: waitPriority})
	}
	for _, quota := range run.Quotas {
		fields = append(fields, field{text: draw.Line(quota.Describe(now)), priority: quotaPriority})
	}
	return append(fields,
		field{text: label.Pull(run.Pull), priority: flagPriority},
		field{text: elapsed, priority: timePriority},
		field{text: s.spending(), short: label.Cost(run.Spent), priority: costPriority},
		field{text: label.Flags(run.Flags), priority: flagPriority},
	)
}

// spending says what the run has spent, and of which budget if it has one.
func (s statusBar) spending() string {
	switch run := s.run; {
	case run.Spent.USD != nil && run.BudgetUSD > 0:
		return run.Spent.Cost() + draw.Faint.Paint(fmt.Sprintf(" of $%g", run.BudgetUSD))
	case run.Spent.Tokens != nil && run.BudgetTokens > 0:
		return run.Spent.TokenCount() + draw.Faint.Paint(fmt.Sprintf(" of %d tokens", run.BudgetTokens))
	default:
		return label.Cost(run.Spent)
	}
}

// alerts returns the fields that ask for attention: a missing sandbox, open inbox items and a lost daemon.
func (s statusBar) alerts() []field {
	var fields []field
	// A run in view shows the missing sandbox among its own flags.
	if s.run == nil && s.repo != nil && s.repo.Ready.Confinement == "none" {
		fields = append(fields, field{text: draw.Yellow.Paint(string(core.Unconfined)), priority: flagPriority})
	}
	// The prominent count is that of the run in view. With no run in view, it is that of all runs.
	urgent := s.elsewhere
	if s.run != nil {
		urgent = len(s.run.Inbox)
	}
	if s.run != nil && s.elsewhere > 0 {
		fields = append(fields, field{
			text:     draw.Yellow.Paint(fmt.Sprintf("△ %d waiting elsewhere", s.elsewhere)),
			short:    draw.Yellow.Paint(fmt.Sprintf("△ %d elsewhere", s.elsewhere)),
			priority: elsewherePriority,
		})
	}
	if urgent > 0 {
		fields = append(fields, field{text: draw.Attention.Paint(label.Needs(urgent)), priority: inboxPriority})
	}
	return append(fields, s.link())
}

// link returns the field for a lost connection to the daemon. It is empty while there is a connection.
func (s statusBar) link() field {
	switch {
	case s.repo == nil || s.repo.Link == watch.Connected:
		return field{}
	case s.repo.Link == watch.Reconnecting:
		return field{text: draw.Red.Paint("✗ reconnecting…"), priority: linkPriority}
	}
	return field{
		text:     draw.Red.Paint("✗ daemon stopped: any key starts it"),
		short:    draw.Red.Paint("✗ daemon stopped"),
		priority: linkPriority,
	}
}

// phases shows which phase a run in progress has reached.
func phases(state core.RunState) string {
	at := slices.Index([]core.RunState{core.Planning, core.Executing, core.Reviewing}, state)
	if at < 0 {
		return label.RunBadge(state)
	}
	names := []string{draw.Faint.Paint("plan"), draw.Faint.Paint("execute"), draw.Faint.Paint("review")}
	names[at] = label.RunBadge(state)
	return strings.Join(names, draw.Faint.Paint(" ─ "))
}

// longestGoalInTitle is how many characters of the goal the terminal's title shows.
const longestGoalInTitle = 40

// title returns the terminal's title, which the person can see even when the window is hidden.
func (s statusBar) title() string {
	items := s.elsewhere
	var needs, subject string
	if s.run != nil {
		items += len(s.run.Inbox)
		subject = draw.Line(s.run.State) + ": " + text.Line(draw.Line(s.run.Goal), longestGoalInTitle)
	}
	if items > 0 && (s.run == nil || s.run.Live()) {
		needs = label.Needs(items)
	}
	return draw.Join(" · ", needs, "muster", subject)
}

package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/tui/draw"
)

// field is a part of the status bar. Those of the lowest rank go first when room is short.
type field struct {
	text  string
	short string // in its place, before any is dropped
	rank  int
}

func (m *model) drawStatus(w int) string {
	left := " " + draw.Bold.Paint("muster")
	if m.player != nil {
		left += " " + draw.Magenta.Paint(draw.Reverse.Paint(" replay "))
	}
	if m.demo {
		left += " " + draw.Cyan.Paint("demo: scripted agents")
	}
	what, fields := draw.Line(m.ready.Project), m.alerts()
	if m.run != nil {
		what = draw.Join(
			" · ",
			draw.Faint.Paint(draw.Line(cmp.Or(m.run.Settings.Project, m.ready.Project))),
			draw.Line(m.run.Goal),
		)
		fields = append(m.runFields(), fields...)
	}
	room := w - draw.Width(left) - min(draw.Width(what), w/5) - 4
	return draw.Spread(left+"  "+what, " "+squeeze(fields, room)+" ", w)
}

func squeeze(fields []field, room int) string {
	fields = slices.DeleteFunc(fields, func(f field) bool { return f.text == "" })
	for brief := false; ; brief = true {
		var parts []string
		for _, f := range fields {
			if brief {
				f.text = cmp.Or(f.short, f.text)
			}
			parts = append(parts, f.text)
		}
		if row := strings.Join(parts, "   "); draw.Width(row) <= room || (brief && len(fields) <= 2) {
			return row
		}
		if brief {
			least := slices.Index(fields, slices.MinFunc(fields, func(a, b field) int { return a.rank - b.rank }))
			fields = slices.Delete(fields, least, least+1)
		}
	}
}

func (m *model) runFields() []field {
	run := m.run
	fields := []field{{phases(run), runBadge(run.State), 7}}
	if n := len(run.Tasks); n > 0 {
		fields = append(fields, field{text: fmt.Sprintf("%d/%d", m.digest.merged, n), rank: 4})
	}
	if run.State.Ended() {
		fields = append(fields, field{text: draw.Took(run.Ended.Sub(run.Started)), rank: 1})
	} else {
		fields = append(fields, field{text: m.age(run.Started), rank: 1})
	}
	fields = append(fields, field{m.spending(), cost(m.digest.spent), 2})
	for _, flag := range m.digest.flags {
		fields = append(fields, field{text: draw.Yellow.Paint(string(flag)), rank: 5})
	}
	return fields
}

func (m *model) alerts() (fields []field) {
	if m.run == nil && m.ready.Confinement == "none" {
		fields = append(fields, field{text: draw.Yellow.Paint(string(core.Unconfined)), rank: 5})
	}
	if n := len(m.elsewhere()); n > 0 && m.run == nil {
		fields = append(fields, field{text: draw.Attention.Paint(needs(n)), rank: 8})
	} else if n > 0 {
		fields = append(
			fields,
			field{draw.Yellow.Paint(fmt.Sprintf("△ %d in other runs", n)), draw.Yellow.Paint(fmt.Sprint("△ ", n)), 6},
		)
	}
	if n := len(m.digest.waiting); n > 0 {
		fields = append(fields, field{text: draw.Attention.Paint(needs(n)), rank: 8})
	}
	switch m.link.state {
	case reconnecting:
		fields = append(fields, field{text: draw.Red.Paint("✗ reconnecting…"), rank: 9})
	case resting:
		fields = append(
			fields,
			field{draw.Red.Paint("✗ daemon stopped: any key starts it"), draw.Red.Paint("✗ daemon stopped"), 9},
		)
	}
	return fields
}

func needs(n int) string {
	if n == 1 {
		return "▲ 1 needs you"
	}
	return fmt.Sprintf("▲ %d need you", n)
}

// phases shows where a moving run is on its way.
func phases(run *core.Run) string {
	names := []string{"plan", "execute", "review"}
	at := slices.Index([]core.RunState{core.Planning, core.Executing, core.Reviewing}, run.State)
	if at < 0 {
		return runBadge(run.State)
	}
	for i, name := range names {
		names[i] = draw.Faint.Paint(name)
	}
	names[at] = runBadge(run.State)
	return strings.Join(names, draw.Faint.Paint(" ─ "))
}

func runBadge(state core.RunState) string {
	_, style := runMark(state)
	return draw.Bold.Paint(style.Paint(strings.ToUpper(draw.Line(state))))
}

func runMark(state core.RunState) (string, draw.Style) {
	switch state {
	case core.Blocked:
		return "▲", draw.Yellow
	case core.Paused:
		return "‖", draw.Yellow
	case core.Done:
		return "✓", draw.Green
	case core.Failed:
		return "✗", draw.Red
	case core.Cancelled:
		return "⊘", draw.Plain
	}
	return "●", draw.Blue
}

// cost is dollars, or failing that tokens. What nobody reported is left out.
func cost(s core.Spent) string {
	switch {
	case s.USD != nil:
		return s.Cost()
	case s.Tokens != nil:
		return s.TokenCount() + " tokens"
	}
	return ""
}

func (m *model) spending() string {
	switch s, limits := m.digest.spent, m.run.Settings.Limits; {
	case s.USD != nil && limits.BudgetUSD > 0:
		return s.Cost() + draw.Faint.Paint(fmt.Sprintf(" of %g", limits.BudgetUSD))
	case s.Tokens != nil && limits.BudgetTokens > 0:
		return s.TokenCount() + draw.Faint.Paint(fmt.Sprintf(" of %d tokens", limits.BudgetTokens))
	default:
		return cost(s)
	}
}

// title is the terminal's title, which shows even when its window does not.
func (m *model) title() string {
	var alert, what string
	if n := len(m.digest.waiting) + len(m.elsewhere()); n > 0 && m.player == nil {
		alert = needs(n)
	}
	if m.run != nil {
		what = draw.Line(m.run.State) + ": " + text.Line(draw.Line(m.run.Goal), 40)
	}
	return draw.Join(" · ", alert, "muster", what)
}

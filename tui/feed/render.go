package feed

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/transcript"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/patch"
)

const (
	// Each of these is the number of lines that a folded item shows.
	foldedDiff    = 6
	foldedOutput  = 3
	foldedMessage = 12
	foldedAside   = 6

	// The one row of a folded thought is made from at most this many bytes.
	foldedThoughtBytes = 1000
)

// renderer draws items. An item's rows depend only on the item and on these fields, so cached rows are valid while the
// renderer is equal to the one that drew them.
type renderer struct {
	width        int
	unfolded     bool
	tints        draw.Tints
	root         string // root is the folder that paths are shown relative to.
	conversation bool   // Prompts are hidden, because the person's messages show as asides.
	finished     bool   // The item stands for a whole message. This field serves only to invalidate cached rows.
}

func (r renderer) draw(it *item) []string {
	switch it.kind {
	case transcript.Say:
		return it.fence.Render(draw.Clean(string(it.text)), r.width)
	case transcript.Terminal:
		return draw.Break("", draw.Clean(it.source()), r.width)
	case transcript.Tool:
		return r.tool(it.tool)
	case transcript.Plan:
		return r.steps(it.plan)
	case transcript.Notice:
		return draw.Wrap("", draw.Yellow.Paint(it.trimmed()), r.width)
	case transcript.Thought:
		start := string(it.text[:min(len(it.text), foldedThoughtBytes)])
		return r.block(it, "thinking: ", draw.Italic.Paint(draw.Line(start)))
	case transcript.Prompt:
		if r.conversation && !r.unfolded {
			return nil
		}
		return r.block(it, "prompt: ", promptLabel(string(it.text)))
	}
	return r.aside(it)
}

func (r renderer) aside(it *item) []string {
	page := draw.Page{Width: r.width}
	if it.aside.Who == view.You {
		page.Add(draw.Heading.Paint("› "), draw.Bold.Paint(it.trimmed()))
		return slices.Concat([]string{""}, r.fold(page.Rows, foldedMessage), []string{""})
	}
	page.Add("", draw.Magenta.Paint(draw.Line(it.aside.Who)+":")+" "+it.trimmed())
	for _, point := range it.aside.Points {
		mark := draw.Red.Paint("✗ ")
		if point.Holds {
			mark = draw.Green.Paint("✓ ")
		}
		page.Text(mark, draw.Plain, point.Text)
	}
	return r.fold(page.Rows, foldedAside)
}

func (it *item) trimmed() string { return strings.TrimSpace(draw.Clean(string(it.text))) }

// block draws a thought or a prompt. While the feed is folded, it draws only one row, with the summary.
func (r renderer) block(it *item, lead, summary string) []string {
	if r.unfolded {
		return draw.Wrap("", draw.Faint.Paint(lead+it.trimmed()), r.width)
	}
	return []string{draw.Faint.Paint(draw.Cut(lead+summary, r.width))}
}

// promptLabel sums a prompt up by its reason and its length. muster writes the reason in the prompt's last line.
func promptLabel(prompt string) string {
	var reason string
	if at := strings.LastIndex(prompt, "reason="); at >= 0 {
		reason = text.Line(prompt[at+len("reason="):], 20)
	}
	return draw.Join(", ", reason, text.Count(draw.Lines(strings.TrimSpace(prompt)), "line"))
}

// fold keeps the first few rows, and adds a row that counts the others. It keeps all of them if the feed is unfolded,
// or if only one would be left out.
func (r renderer) fold(rows []string, keep int) []string {
	if r.unfolded || len(rows) <= keep+1 {
		return rows
	}
	return append(rows[:keep], moreRow(len(rows)-keep))
}

func moreRow(n int) string { return draw.Faint.Paint(fmt.Sprintf("  … %d more", n)) }

func (r renderer) steps(plan []transcript.PlanStep) (rows []string) {
	for _, step := range plan {
		mark, style := draw.Faint.Paint("○ "), draw.Plain
		switch step.Status {
		case "completed":
			mark, style = draw.Green.Paint("✓ "), draw.Faint
		case "in_progress":
			mark = draw.Blue.Paint("● ")
		}
		rows = append(rows, draw.Wrap(mark, style.Paint(draw.Line(step.Text)), r.width)...)
	}
	return rows
}

// tool draws a tool call: its title and status, its changes to files, and its output. While the feed is folded, only a
// call that has failed shows output, and only the end of it.
func (r renderer) tool(t *transcript.ToolCall) []string {
	changes, stat := r.diffs(t.Diffs)
	mark := draw.Faint.Paint("…")
	switch t.Status {
	case "completed":
		mark = draw.Green.Paint("✓")
	case "failed":
		mark = draw.Red.Paint("✗")
	case "cancelled":
		mark = draw.Faint.Paint("cancelled")
	}
	rows := []string{draw.Spread(draw.Blue.Paint("▸ ")+r.title(t), draw.Join(" ", stat, mark), r.width)}
	if r.unfolded && t.Command != "" {
		rows = append(rows, draw.Break(draw.Faint.Paint("  $ "), draw.Cyan.Paint(draw.ShowInvisible(t.Command)), r.width)...)
	}
	rows = append(rows, changes...)
	if t.Output == "" || (!r.unfolded && t.Status != "failed") {
		return rows
	}
	printed := draw.Clean(text.RenderTerminal([]byte(t.Output)))
	output := draw.Break("  ", draw.Faint.Paint(strings.TrimSpace(printed)), r.width)
	if !r.unfolded {
		output = output[max(len(output)-foldedOutput, 0):]
	}
	return append(rows, output...)
}

func (r renderer) title(t *transcript.ToolCall) string {
	verb, what := t.Kind, cmp.Or(t.Title, t.Kind)
	switch {
	case t.Command != "":
		verb, what = "run", t.Command
	case (verb == "read" || verb == "edit" || verb == "delete") && len(t.Paths) > 0:
		what = strings.Join(t.Paths, ", ")
	case len(t.Diffs) == 1:
		verb, what = "edit", t.Diffs[0].Path
	default:
		verb = ""
	}
	return draw.Join(" ", draw.Blue.Paint(verb), r.relative(what))
}

// relative makes the paths in a text relative to the root, and returns the text as one safe line.
func (r renderer) relative(s string) string {
	if r.root != "" {
		s = strings.ReplaceAll(s, r.root+"/", "")
	}
	return draw.Line(s)
}

// diffs draws the changes of a tool call, and also returns the counts of added and removed lines as a label.
func (r renderer) diffs(diffs []transcript.Diff) (rows []string, stat string) {
	const indent = "  "
	lineWidth := r.width - len(indent)
	var added, removed, listed, hidden int
	for _, d := range diffs {
		lineRenderer := patch.Renderer{Syntax: draw.SyntaxOf(d.Path), Tints: r.tints}
		if len(diffs) > 1 && r.unfolded {
			rows = append(rows, indent+draw.Bold.Paint(r.relative(d.Path)))
		}
		for _, line := range patch.Parse(udiff.Unified("a", "b", d.Old, d.New)) {
			switch {
			case line.Kind == patch.Added:
				added++
			case line.Kind == patch.Removed:
				removed++
			case !r.unfolded || line.Kind == patch.Remark: // A folded diff shows only the lines that have changed.
				continue
			}
			listed++
			if listed > foldedDiff && !r.unfolded {
				hidden++
				continue
			}
			drawn := lineRenderer.Draw(line, lineWidth)
			if !r.unfolded && len(drawn) > 1 {
				// Joining two rows makes the first too wide, so that Cut ends it with an ellipsis.
				drawn = []string{draw.Cut(drawn[0]+drawn[1], lineWidth)}
			}
			for _, row := range drawn {
				rows = append(rows, indent+row)
			}
		}
	}
	if hidden > 0 {
		rows = append(rows, moreRow(hidden))
	}
	return rows, draw.DiffStat(added, removed)
}

// source returns an item as clean text, for searching and copying.
func (it *item) source() string {
	switch it.kind {
	case transcript.Terminal:
		return text.RenderTerminal(it.text)
	case transcript.Tool:
		parts := append([]string{it.tool.Title, it.tool.Command}, it.tool.Paths...)
		for _, d := range it.tool.Diffs {
			parts = append(parts, udiff.Unified(d.Path, d.Path, d.Old, d.New))
		}
		parts = append(parts, text.RenderTerminal([]byte(it.tool.Output)))
		return text.Clean(draw.Join("\n", parts...))
	case transcript.Plan:
		var steps []string
		for _, step := range it.plan {
			steps = append(steps, step.Text)
		}
		return text.Clean(strings.Join(steps, "\n"))
	case aside:
		lines := []string{it.aside.Who + ": " + it.aside.Text}
		for _, point := range it.aside.Points {
			lines = append(lines, point.Text)
		}
		return text.Clean(strings.Join(lines, "\n"))
	}
	return text.Clean(string(it.text))
}

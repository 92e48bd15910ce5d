package tui

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/patch"
)

const longestRead = 16 << 20 // bytes, of one file's diff or one artifact

// diffView is one change: its files, and the lines of one of them.
type diffView struct {
	changes []change // that the run has to show
	at      moment   // that they were listed at
	change  change
	found   []core.Finding     // in it, by reviewers
	from    core.ItemID        // that it was opened from, if any
	cancel  context.CancelFunc // of what is being loaded

	files   []core.Change
	file    list
	path    string // whose lines are loaded, or are being
	patch   []patch.Line
	lines   list
	look    patch.Look
	loading bool
	problem error

	wide     bool // the lists are hidden
	comments []comment
}

// change is a span, and what people call it.
type change struct {
	task  core.TaskID
	label string
	span  core.Span
}

// findingsOn are what reviewers found wrong with the files as a change leaves them.
func findingsOn(run *core.Run, c change) (findings []core.Finding) {
	for _, a := range cmp.Or(run.Task(c.task), &core.Task{}).Attempts {
		if a.Work != nil && a.Work.Commit == c.span.To {
			for _, review := range a.Reviews {
				findings = append(findings, review.Findings...)
			}
		}
	}
	return findings
}

// listChanges gives the whole run's change, and then each task's from the newest.
func listChanges(run *core.Run) []change {
	all := []change{{"", "the whole run", run.Diff()}}
	for _, t := range run.Tasks {
		if t.Merged != nil {
			all = append(all, change{t.ID, "as merged", *t.Merged})
		}
		for i, a := range slices.Backward(t.Attempts) {
			if a.Work == nil {
				continue
			}
			all = append(all, change{t.ID, fmt.Sprint("attempt ", i+1), core.Span{From: a.Base, To: a.Work.Commit}})
			if i > 0 && t.Attempts[i-1].Work != nil {
				all = append(
					all,
					change{
						t.ID,
						fmt.Sprintf("attempt %d→%d", i, i+1),
						core.Span{From: t.Attempts[i-1].Work.Commit, To: a.Work.Commit},
					},
				)
			}
		}
	}
	return all
}

// showDiff opens the newest change of the task in focus, or else the run's.
func (m *model) showDiff() {
	d, task := &m.diff, m.run.Task(m.topic())
	d.from = cmp.Or(m.item(), &core.Item{}).ID
	d.changes, d.at = listChanges(m.run), m.digest.of
	at := slices.IndexFunc(d.changes, func(c change) bool { return task != nil && c.task == task.ID })
	if at < 0 && task != nil {
		m.tell(string(task.ID) + " has handed nothing in yet, so this is the whole run.")
	}
	m.goTo(onDiff)
	m.loadChange(d.changes[max(at, 0)])
}

func (d *diffView) position() int {
	return slices.IndexFunc(d.changes, func(c change) bool { return c.task == d.change.task && c.label == d.change.label })
}

func (m *model) nextChange(by int) {
	d := &m.diff
	m.loadChange(d.changes[(max(d.position(), 0)+by+len(d.changes))%len(d.changes)])
}

// startLoad drops the load under way.
func (m *model) startLoad() (ctx context.Context) {
	d := &m.diff
	if d.cancel != nil {
		d.cancel()
	}
	ctx, d.cancel = context.WithCancel(m.scope)
	d.patch, d.lines, d.loading, d.problem = nil, list{}, true, nil
	return ctx
}

func (m *model) loadChange(c change) {
	ctx, d, archive := m.startLoad(), &m.diff, m.archive
	d.change, d.found, d.files, d.file, d.path = c, findingsOn(m.run, c), nil, list{}, ""
	d.loading = c.span.From != c.span.To
	if d.loading {
		fetch(
			ctx,
			m,
			func() ([]core.Change, error) { return archive.Changes(ctx, c.span) },
			func(files []core.Change, err error) {
				d.files, d.file.n, d.problem, d.loading = files, len(files), err, false
			},
		)
	}
}

func (m *model) loadFile(path string) {
	ctx, d, archive := m.startLoad(), &m.diff, m.archive
	span := d.change.span
	d.path = path
	fetch(ctx, m, func() ([]patch.Line, error) {
		draw.SyntaxOf(path).Paint("") // the first use of a lexer is slow
		var diff cappedBuffer
		if err := archive.Diff(ctx, span, []string{path}, &diff); err != nil && !diff.full {
			return nil, err
		}
		return diff.lines(), nil
	}, func(lines []patch.Line, err error) {
		most := 0
		for _, line := range lines {
			most = max(most, line.Number)
		}
		d.patch, d.lines.n, d.problem, d.loading = lines, len(lines), err, false
		d.look = patch.Look{Syntax: draw.SyntaxOf(path), Digits: max(len(fmt.Sprint(most)), 3)}
		d.lines.cursor = max(
			slices.IndexFunc(lines, func(l patch.Line) bool { return l.Kind == patch.Added || l.Kind == patch.Removed }),
			0,
		)
	})
}

type cappedBuffer struct {
	data bytes.Buffer
	full bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	n, _ := b.data.Write(p[:min(len(p), longestRead-b.data.Len())])
	b.full = n < len(p)
	if b.full {
		return n, errors.New("it is too long")
	}
	return n, nil
}

func (b *cappedBuffer) lines() []patch.Line {
	lines := patch.Parse(b.data.String())
	if b.full {
		lines = append(lines, patch.Line{Kind: patch.Remark, Text: "This is the first 16 MiB; `muster diff` has the rest."})
	}
	return lines
}

func (d *diffView) nextHunk(by int) {
	for d.lines.move(by); d.lines.cursor > 0 && d.lines.cursor < len(d.patch)-1 && d.patch[d.lines.cursor].Kind != patch.Hunk; {
		d.lines.move(by)
	}
	d.lines.top = d.lines.cursor
}

// tendDiff keeps up with the run. Live, what is being read stays as it is; in replay it follows the moment.
func (m *model) tendDiff() {
	d := &m.diff
	if d.at != m.digest.of {
		d.changes, d.at = listChanges(m.run), m.digest.of
		if now := d.changes[max(d.position(), 0)]; now != d.change &&
			(m.player != nil || d.change.span.From == d.change.span.To) {
			m.loadChange(now)
		}
	}
	if len(d.files) > 0 && d.files[d.file.cursor].Path != d.path {
		m.loadFile(d.files[d.file.cursor].Path)
	}
}

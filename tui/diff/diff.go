// Package diff is the screen that shows a run's changes, file by file, and takes the person's comments on them.
package diff

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
	"github.com/muster/muster/runtime/view"
	"github.com/muster/muster/tui/dialogs"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/patch"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// sideBySideWidth is how many columns the lists and the lines need together.
const sideBySideWidth = 72

// The lists take a quarter of the width, within these limits.
const minListsWidth, maxListsWidth = 26, 48

// change is one diff that the run can show: its own, a task's or an attempt's.
type change struct {
	task  core.TaskID // task is empty for the run's own change.
	label string
	span  core.Span
}

// Screen shows one change at a time.
type Screen struct {
	host   *ui.Host
	run    *watch.Run
	unsent *unsentComments
	// reopened is called when comments have reopened a run that had ended.
	reopened func()

	changes []change
	// version is the run's version when the changes were last listed.
	version    int
	changeList ui.List
	// change is the one in view.
	change change
	// untested are the lines of the change in which no test noticed a fault.
	untested []core.UntestedLine
	// findings are what reviewers found in the change.
	findings []core.Finding

	files    []core.Change // files are the files that the change in view touches.
	fileList ui.List
	file     fileView
	search   search

	cancelLoad  context.CancelFunc
	loading     bool
	problem     error // problem is the error of the latest load.
	listsHidden bool  // The person has hidden the lists.
	showsLists  bool  // The lists fit, and the person has not hidden them.
	hasKeys     bool  // The screen gets the keys, because no dialog is open.
}

// New returns the diff screen of a run.
func New(host *ui.Host, run *watch.Run, reopened func()) *Screen {
	return &Screen{host: host, run: run, unsent: loadComments(host, run.Trace), reopened: reopened, cancelLoad: func() {}}
}

// Enter shows the newest change of a task. If the task is empty, it shows the change of the whole run, or what a
// conversation has changed so far.
func (s *Screen) Enter(task core.TaskID) {
	s.updateChanges()
	if task == "" && s.run.Talking() {
		task = s.run.Chat.Task
	}
	at := slices.IndexFunc(s.changes, func(c change) bool { return c.task == task })
	if at < 0 && task != "" {
		s.host.ShowNotice(string(task) + " has handed nothing in yet, so this is the whole run.")
	}
	s.loadChange(s.changes[max(at, 0)])
}

func (s *Screen) updateChanges() {
	s.changes = listChanges(s.run.Run)
	s.version = s.run.Version
}

// listChanges returns the whole run's change, and then the changes of each task, with the newest first. For a
// conversation, it returns the result of conversationChanges, and then any work that was merged earlier. The list is
// never empty.
func listChanges(run *view.Run) []change {
	if run.Talking() {
		all := conversationChanges(run.Chat)
		if run.Diff.From != run.Diff.To {
			all = append(all, change{label: "merged earlier", span: run.Diff})
		}
		return all
	}
	all := []change{{label: "the whole run", span: run.Diff}}
	for _, task := range run.Tasks {
		if task.Merged != nil {
			all = append(all, change{task: task.ID, label: "as merged", span: *task.Merged})
		}
		for i, attempt := range slices.Backward(task.Attempts) {
			if attempt.Diff == nil {
				continue
			}
			all = append(all, change{task: task.ID, label: fmt.Sprint("attempt ", i+1), span: *attempt.Diff})
			if i > 0 && task.Attempts[i-1].Diff != nil {
				between := core.Span{From: task.Attempts[i-1].Diff.To, To: attempt.Diff.To}
				all = append(all, change{task: task.ID, label: fmt.Sprintf("attempt %d→%d", i, i+1), span: between})
			}
		}
	}
	return all
}

// conversationChanges returns all that a conversation has changed so far, and then each turn's change, newest first.
func conversationChanges(chat *view.Chat) []change {
	all := []change{{task: chat.Task, label: "so far"}}
	for _, turn := range slices.Backward(chat.Turns) {
		if turn.N == chat.Current {
			all[0].span = turn.Diff
		}
		if turn.Own.From != turn.Own.To {
			all = append(all, change{task: chat.Task, label: fmt.Sprint("turn ", turn.N), span: turn.Own})
		}
	}
	return all
}

// findingsIn returns what reviewers found wrong in the attempt at which a change ends.
func findingsIn(run *view.Run, c change) []core.Finding {
	task := run.Task(c.task)
	if task == nil {
		return nil
	}
	var findings []core.Finding
	for _, attempt := range task.Attempts {
		if attempt.Diff != nil && attempt.Diff.To == c.span.To {
			for _, review := range attempt.Reviews {
				findings = append(findings, review.Findings...)
			}
		}
	}
	return findings
}

// untestedIn returns the lines of a change in which no test noticed a fault.
func untestedIn(run *view.Run, c change) []core.UntestedLine {
	if c.span == run.Diff && len(run.Evidence.Untested) > 0 {
		return run.Evidence.Untested
	}
	task := run.Task(c.task)
	if task == nil {
		return nil
	}
	// The merged change has a commit of its own. Its lines are those of the last attempt that was handed in.
	merged := task.Merged != nil && *task.Merged == c.span
	for _, attempt := range slices.Backward(task.Attempts) {
		if attempt.Diff != nil && (attempt.Diff.To == c.span.To || merged) {
			return attempt.Untested
		}
	}
	return nil
}

// position returns the index in s.changes of the change in view. It returns 0 if that change is no longer listed.
func (s *Screen) position() int {
	same := func(c change) bool { return c.task == s.change.task && c.label == s.change.label }
	return max(slices.IndexFunc(s.changes, same), 0)
}

// Keys implements [ui.Screen].
func (s *Screen) Keys() []keys.Binding {
	stepFile := func(by int) func() {
		return func() { s.fileList.Cursor = ui.Cycle(s.fileList.Cursor, by, len(s.files)) }
	}
	stepChange := func(by int) func() {
		return func() { s.loadChange(s.changes[ui.Cycle(s.position(), by, len(s.changes))]) }
	}
	searching := s.search.query != ""
	canEditResult := s.run.Live() && s.run.Allowed.Try && !s.run.Talking()
	return append(s.commentKeys(),
		keys.EditFile.Does(s.edit).If(canEditResult && len(s.file.lines) > 0),
		keys.NextFile.Does(stepFile(1)).If(len(s.files) > 1),
		keys.PreviousFile.Does(stepFile(-1)).If(len(s.files) > 1),
		keys.NextChange.Does(stepChange(1)).If(len(s.changes) > 1),
		keys.PreviousChange.Does(stepChange(-1)).If(len(s.changes) > 1),
		keys.NextHunk.Does(func() { s.file.nextHunk(1) }),
		keys.PreviousHunk.Does(func() { s.file.nextHunk(-1) }),
		keys.Search.Does(s.askSearch).If(len(s.files) > 0).WithRank(keys.Common),
		keys.NextMatch.Does(func() { s.find(1) }).If(searching),
		keys.PreviousMatch.Does(func() { s.find(-1) }).If(searching),
		keys.Back.Does(func() { s.search = search{} }).If(searching),
		keys.Widen.Does(func() { s.listsHidden = !s.listsHidden }).HintIf(s.listsHidden, "unzoom"),
	)
}

// edit opens the run's version of the file in the person's editor, at the cursor's line. If that line was removed, the
// editor starts at the nearest line above it.
func (s *Screen) edit() {
	line := 1
	for _, shown := range s.file.lines[:s.file.cursor+1] {
		if shown.Kind != patch.Removed && shown.Number > 0 {
			line = shown.Number
		}
	}
	dialogs.EditResult(s.host, s.run, s.file.path, line)
}

// Update implements [ui.Screen].
func (s *Screen) Update(msg ui.Message) {
	switch msg := msg.(type) {
	case ui.Layout:
		s.refresh()
		s.layout(msg)
	case ui.Move:
		s.file.move(msg.By(s.file.area.H - draw.EdgeRows - ui.PageOverlap))
	case ui.Wheel:
		s.file.move(msg.Rows)
	case ui.Click:
		s.file.click(msg)
		s.fileList.Update(msg)
		s.changeList.Update(msg)
		if s.changeList.Area().Has(msg.X, msg.Y) {
			s.loadChange(s.changes[s.changeList.Cursor])
		}
	}
}

// refresh updates the screen when the run has changed. In a live run, the diff that the person is reading stays as it
// is, unless it is empty. In a replay, the diff follows the moment in view. refresh also loads the selected file, if
// it is not in view yet.
func (s *Screen) refresh() {
	if s.version != s.run.Version {
		s.updateChanges()
		current := s.changes[s.position()]
		wasEmpty := s.change.span.From == s.change.span.To
		if current != s.change && (wasEmpty || !s.run.Live()) {
			s.loadChange(current)
		}
	}
	if len(s.files) > 0 && s.files[s.fileList.Cursor].Path != s.file.path {
		s.loadFile(s.files[s.fileList.Cursor].Path)
	}
}

// startLoad cancels the load that is under way, and returns the context for the next. It empties the file in view, and
// gives it the path. The path is empty while a list of files is loaded.
func (s *Screen) startLoad(path string) context.Context {
	s.cancelLoad()
	ctx, cancel := context.WithCancel(s.run.Context)
	s.cancelLoad = cancel
	s.file = fileView{path: path}
	s.loading = true
	s.problem = nil
	return ctx
}

// loadChange brings a change into view, and loads the list of its files. The next layout then loads the first file.
func (s *Screen) loadChange(c change) {
	ctx := s.startLoad("")
	archive := s.run.Archive
	s.change = c
	s.findings = findingsIn(s.run.Run, c)
	s.untested = untestedIn(s.run.Run, c)
	s.files, s.fileList = nil, ui.List{}
	s.search.filesLeft = 0 // This stops a search that is under way.
	if c.span.From == c.span.To {
		s.loading = false
		return
	}
	load := func() ([]core.Change, error) { return archive.Changes(ctx, c.span) }
	ui.Fetch(ctx, s.host, load, func(files []core.Change, err error) {
		s.files, s.problem = files, err
		s.loading = false
	})
}

func (s *Screen) loadFile(path string) {
	ctx := s.startLoad(path)
	archive, span := s.run.Archive, s.change.span
	load := func() ([]patch.Line, error) {
		draw.SyntaxOf(path).Paint("") // A lexer is slow at its first use, which should not be on the UI's goroutine.
		text, cut, err := watch.ReadStart(func(w io.Writer) error { return archive.Diff(ctx, span, []string{path}, w) })
		lines := patch.Parse(text)
		if cut {
			remark := fmt.Sprintf("This is the first %d MiB; `muster diff` has the rest.", watch.MaxRead>>20)
			lines = append(lines, patch.Line{Kind: patch.Remark, Text: remark})
		}
		return lines, err
	}
	ui.Fetch(ctx, s.host, load, func(lines []patch.Line, err error) {
		s.problem, s.loading = err, false
		s.file.setLines(lines)
		s.continueSearch()
	})
}

func (s *Screen) layout(msg ui.Layout) {
	s.hasKeys = msg.Focused
	s.showsLists = msg.Area.W >= sideBySideWidth && !s.listsHidden
	listsWidth := 0
	if s.showsLists {
		listsWidth = min(max(msg.Area.W/4, minListsWidth), maxListsWidth)
	}
	listsArea, linesArea := msg.Area.CutLeft(listsWidth)
	changesArea, filesArea := listsArea.CutTop(min(len(s.changes), listsArea.H/3) + draw.EdgeRows)
	s.changeList.Cursor = s.position()
	s.changeList.Layout(len(s.changes), changesArea)
	s.fileList.Layout(len(s.files), filesArea)
	s.file.layout(linesArea, s.drawLine)
}

// drawLine draws a line of the file with what has been said about it.
func (s *Screen) drawLine(line patch.Line, width int) []string {
	renderer := patch.Renderer{Syntax: draw.SyntaxOf(s.file.path), Tints: s.host.Tints, Digits: s.file.digits}
	page := draw.Page{Width: width, Rows: renderer.Draw(line, width)}
	for i, row := range page.Rows {
		page.Rows[i] = draw.Highlight(row, s.search.query)
	}
	indent := draw.Spaces(s.file.digits + 1)
	inNewFile := line.Kind == patch.Added || line.Kind == patch.Context
	for _, finding := range s.findings {
		if inNewFile && finding.Path == s.file.path && finding.Line == line.Number {
			page.Text(indent+draw.Red.Paint("╰ ✗ "), draw.Red, finding.Problem)
		}
	}
	for _, untested := range s.untested {
		if line.Kind == patch.Added && untested.Path == s.file.path && untested.Line == line.Number {
			page.Text(indent+draw.Yellow.Paint("╰ ▲ "), draw.Yellow, "No test notices "+untested.Fault+".")
		}
	}
	for _, comment := range s.unsent.list {
		if s.isOn(comment, line) {
			page.Text(indent+draw.Magenta.Paint("╰ "), draw.Magenta, comment.Text)
		}
	}
	return page.Rows
}

// Draw implements [ui.Screen].
func (s *Screen) Draw(*ui.Frame) []string {
	if !s.showsLists {
		return s.drawFile()
	}
	lists := append(s.drawChangeList(), s.drawFileList()...)
	return draw.Beside(lists, s.drawFile())
}

func (s *Screen) drawChangeList() []string {
	return s.changeList.Draw(draw.Box{Title: draw.Bold.Paint("Changes")}, s.host.Tints, func(i, width int) string {
		task := draw.Bold.Paint(draw.Cut(draw.Line(s.changes[i].task), width/2))
		return markCurrent(i == s.changeList.Cursor, draw.Join(" ", task, s.changes[i].label))
	})
}

func (s *Screen) drawFileList() []string {
	var added, removed int
	for _, file := range s.files {
		added, removed = added+file.Added, removed+file.Removed
	}
	box := draw.Box{Title: draw.Bold.Paint(text.Count(len(s.files), "file")), Note: draw.DiffStat(added, removed)}
	return s.fileList.Draw(box, s.host.Tints, func(i, width int) string {
		stat := draw.DiffStat(s.files[i].Added, s.files[i].Removed)
		if slices.ContainsFunc(s.untested, func(line core.UntestedLine) bool { return line.Path == s.files[i].Path }) {
			stat = draw.Yellow.Paint("▲ ") + stat
		}
		// The mark before the path takes two columns, and the space after it takes one.
		path := draw.CutStart(draw.Line(s.files[i].Path), width-draw.Width(stat)-3)
		return draw.Spread(markCurrent(i == s.fileList.Cursor, path), stat, width)
	})
}

func markCurrent(current bool, text string) string {
	if current {
		return draw.Heading.Paint("› " + text)
	}
	return "  " + text
}

func (s *Screen) drawFile() []string {
	area := s.file.area
	box := draw.Box{
		Title:   draw.Bold.Paint(draw.Line(s.file.path)),
		Note:    draw.Faint.Paint(draw.Join(" · ", draw.Line(s.change.task), s.change.label)),
		Focused: s.hasKeys,
		List:    true,
	}
	if !s.showsLists && len(s.files) > 1 {
		box.BottomLeft = draw.Faint.Paint(fmt.Sprintf("file %d of %d", s.fileList.Cursor+1, len(s.files)))
	}
	if len(s.unsent.list) > 0 {
		box.BottomRight = draw.Magenta.Paint(text.Count(len(s.unsent.list), "comment") + " unsent")
	}
	if s.search.query != "" {
		box.BottomRight = draw.Join("  ", box.BottomRight, draw.Cyan.Paint("/"+draw.Line(s.search.query)))
	}
	box.BottomRight = draw.Join("  ", box.BottomRight, s.file.position())
	width, _ := box.Inside(area.W, area.H)
	page := draw.Page{Width: width}
	switch {
	case s.problem != nil:
		page.Text(draw.Red.Paint(" ✗ "), draw.Plain, s.problem.Error())
	case len(s.files) == 0 && !s.loading:
		page.Text(" ", draw.Faint, "No change.")
	default:
		page.Rows = s.file.rows
	}
	return box.Draw(page.Rows, area.W, area.H)
}

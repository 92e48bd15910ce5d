package pulls

import (
	"context"
	"regexp"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/forge"
	"github.com/muster/muster/runtime/text"
)

// These invisible lines enclose the part of a description that muster keeps up to date.
const (
	reportStart = "<!-- muster report start -->"
	reportEnd   = "<!-- muster report end -->"
)

// maxBody keeps a description below the 65,536 characters that GitHub allows. A report alone always fits.
const maxBody = 65000

// truncationNotice ends a report that has been shortened.
const truncationNotice = "\n\nThe rest of the report does not fit here."

// templatePaths are where the forges look for a pull request template, in order.
var templatePaths = []string{
	".forgejo/pull_request_template.md",
	".gitea/pull_request_template.md",
	".github/pull_request_template.md",
	".github/pull_request_template.txt",
	".gitlab/merge_request_templates/default.md",
	"pull_request_template.md",
	"docs/pull_request_template.md",
}

// Description is the text of a pull request.
type Description struct {
	Title    string
	Report   string
	Template string // Template is the repository's template, as it is in the run's base commit.
}

// describe writes the text of a run's pull request. issue is the address of the issue that the run resolves, or empty.
func (w *Worker) describe(
	ctx context.Context, trace core.TraceID, env []string, base core.Commit, issue string,
) (Description, error) {
	title, report, err := w.Report(ctx, trace, env)
	if err != nil {
		return Description{}, err
	}
	if issue != "" { // Anyone may have written the issue, and the title may repeat its words.
		title = quoteReferences(title)
	}
	template, err := w.Repo.ReadFirst(ctx, base, templatePaths)
	return Description{
		Title:    title,
		Report:   strings.TrimSpace(forge.ClosingLine(issue) + "\n\n" + report),
		Template: withoutFrontMatter(text.Clean(template)),
	}, err
}

// withoutFrontMatter drops the block of settings that a Gitea template may start with.
func withoutFrontMatter(template string) string {
	if afterOpening, ok := strings.CutPrefix(template, "---\n"); ok {
		if _, body, ok := strings.Cut(afterOpening, "\n---\n"); ok {
			template = body
		}
	}
	return strings.TrimSpace(template)
}

// markedReport puts the report between its markers. Text that the report quotes cannot imitate them.
func (d Description) markedReport() string {
	report := strings.ReplaceAll(d.Report, "<!-- muster ", "<!-- (quoted) muster ")
	return reportStart + "\n" + report + "\n\n" + reportEnd
}

// body returns the description of a new pull request.
func (d Description) body() string {
	return text.Head(strings.TrimSpace(d.markedReport()+"\n\n"+d.Template), maxBody)
}

// update replaces the report in a description, and keeps whatever people have written around it. It returns old
// unchanged if even a shortened report does not fit.
func (d Description) update(old string) string {
	// The last start counts. An earlier one is left over from a report whose end someone has deleted.
	start := strings.LastIndex(old, reportStart)
	_, after, hasEnd := strings.Cut(old[max(start, 0):], reportEnd)
	// before and after are the text on each side of the new report.
	var before string
	if start >= 0 && hasEnd {
		before = old[:start]
	} else { // The old description has no whole report, so the new one goes at its end.
		before = strings.TrimLeft(strings.TrimSpace(old)+"\n\n", "\n")
		after = ""
	}
	// What people have written is never cut, so the report gets the room that they have left.
	if excess := len(before) + len(d.markedReport()) + len(after) - maxBody; excess > 0 {
		room := max(len(d.Report)-excess-len(truncationNotice), 0)
		head := text.Head(d.Report, room)
		wholeLines := head[:max(strings.LastIndex(head, "\n"), 0)]
		d.Report = wholeLines + truncationNotice
	}
	if updated := before + d.markedReport() + after; len(updated) <= maxBody {
		return updated
	}
	return old
}

// reference matches a word with which a forge would notify someone, or link to an issue and perhaps close it.
var reference = regexp.MustCompile(`(?i)[\w./-]*(@\w|[#!]\d|\bGH-\d|://)[\w./#-]*`)

// quoteReferences puts the references in a title into code spans, where the forges ignore them.
func quoteReferences(title string) string {
	title = strings.ReplaceAll(title, "`", "'") // A backtick in the title could end a code span early.
	return reference.ReplaceAllString(title, "`$0`")
}

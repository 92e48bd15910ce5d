package pulls

import (
	"context"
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
	Template string // the repository's, as it is in the run's base
}

func (w *Worker) describe(
	ctx context.Context, trace core.TraceID, env []string, base core.Commit, issue string,
) (Description, error) {
	title, report, err := w.Report(ctx, trace, env)
	if err != nil {
		return Description{}, err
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
	if rest, ok := strings.CutPrefix(template, "---\n"); ok {
		if _, body, ok := strings.Cut(rest, "\n---\n"); ok {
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

// body is the description of a new pull request.
func (d Description) body() string {
	return text.Head(strings.TrimSpace(d.markedReport()+"\n\n"+d.Template), maxBody)
}

// update replaces the report in a description, and keeps whatever people have written around it.
func (d Description) update(old string) string {
	// The last start counts. An earlier one is left over from a report whose end someone has deleted.
	start := strings.LastIndex(old, reportStart)
	_, after, hasEnd := strings.Cut(old[max(start, 0):], reportEnd)
	if start < 0 || !hasEnd {
		return strings.TrimSpace(old + "\n\n" + d.markedReport())
	}
	return old[:start] + d.markedReport() + after
}

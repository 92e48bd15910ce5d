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

// Together these stay below the 65,536 characters that GitHub allows in a description.
const (
	maxReport   = 48 << 10
	maxTemplate = 12 << 10
	maxTitle    = 200
)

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
	report, err := w.Report(ctx, trace, env)
	if err != nil {
		return Description{}, err
	}
	heading, report, _ := strings.Cut(report, "\n")
	template, err := w.Repo.ReadFirst(ctx, base, templatePaths)
	description := Description{
		Title:    text.Line(plainHeading(heading), maxTitle),
		Report:   fitReport(report),
		Template: text.Head(withoutFrontMatter(text.Clean(template)), maxTemplate),
	}
	description.Report = strings.TrimSpace(forge.ClosingLine(issue) + "\n\n" + description.Report)
	return description, err
}

// plainHeading removes the Markdown from a heading, since a title is plain text.
func plainHeading(heading string) string {
	var plain strings.Builder
	escaped := false
	for _, r := range strings.TrimPrefix(heading, "# ") {
		escaped = r == '\\' && !escaped
		if !escaped {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// fitReport shortens a report to what a description can hold. It also keeps quoted text from imitating muster's
// markers.
func fitReport(report string) string {
	report = strings.TrimSpace(strings.ReplaceAll(report, "<!-- muster ", "<!-- (quoted) muster "))
	if len(report) <= maxReport {
		return report
	}
	report = text.Head(report, maxReport)
	// The cut is made before a heading if there is one, so that it leaves no code block open.
	if cut := strings.LastIndex(report, "\n\n#"); cut > 0 {
		report = report[:cut]
	}
	return report + "\n\nThe rest of the report is too long for this page. " +
		"`muster export --format markdown` has all of it."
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

func (d Description) markedReport() string { return reportStart + "\n" + d.Report + "\n\n" + reportEnd }

// body is the description of a new pull request.
func (d Description) body() string { return strings.TrimSpace(d.markedReport() + "\n\n" + d.Template) }

// update replaces the report in a description, and keeps whatever people have written around it.
func (d Description) update(old string) string {
	before, rest, _ := strings.Cut(old, reportStart)
	_, after, hasReport := strings.Cut(rest, reportEnd)
	if !hasReport {
		return strings.TrimSpace(old + "\n\n" + d.markedReport())
	}
	return before + d.markedReport() + after
}

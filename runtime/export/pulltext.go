package export

import (
	"context"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// PullText returns a run's title as plain text, and its Markdown report without that title.
func PullText(ctx context.Context, from Source) (title, report string, err error) {
	ex := newExporter(from)
	var markdown strings.Builder
	if err := ex.markdown(ctx, &markdown); err != nil {
		return "", "", err
	}
	_, report, _ = strings.Cut(markdown.String(), "\n") // The first line is the title.
	return core.TitleOf(ex.run), strings.TrimSpace(report), nil
}

package core

import (
	"strings"

	"github.com/muster/muster/runtime/text"
)

// Headline sums the evidence up in one line, so that a reader knows whether there are warnings below. It is empty
// if there is no evidence.
func (e Evidence) Headline() string {
	sections := e.Sections()
	if len(sections) == 0 {
		return ""
	}
	warnings := 0
	for _, section := range sections {
		if section.Warning {
			warnings += len(section.Items)
		}
	}
	parts := []string{text.Count(len(e.Files)+e.MoreFiles, "file") + " changed"}
	if len(e.NowPassing) > 0 {
		parts = append(parts, text.Count(len(e.NowPassing), "check")+" went from failing to passing")
	}
	summary := strings.Join(parts, ", and ") + "."
	if warnings == 0 {
		return summary
	}
	return summary + " See " + text.Count(warnings, "warning") + " below."
}
